//! Peak bandwidth of main memory.
//!
//! Copying and comparing bytes are calls into the C library, which is optimised in every build.

use std::hint::black_box;
use std::time::Duration;

use super::machine::Machine;
use super::{CalibrationError, round};

const MIB: usize = 1 << 20;
const ROUNDS: usize = 4;
const ROUND_LENGTH: Duration = Duration::from_millis(15);

/// The best of several rounds of copying, and of only reading, on every core.
pub fn peak(machine: &Machine) -> Result<f64, CalibrationError> {
    let bytes = buffer_size(machine.cache_bytes);
    // A system that overcommits grants any allocation, and later kills the program that touches it.
    if machine.free_bytes.is_some_and(|free| bytes > free / 2) {
        return Err(CalibrationError::NotEnoughMemory { bytes });
    }
    let mut buffers = reserve(bytes, machine.cores)?;
    let mut round = |step: fn(&mut Buffer) -> usize| {
        round::run(&mut buffers, ROUND_LENGTH, step).map_err(CalibrationError::Threads)
    };
    let mut best = 0.0_f64;
    for _ in 0..ROUNDS {
        best = best.max(round(Buffer::copy)?.per_second).max(round(Buffer::read)?.per_second);
    }
    Ok(best)
}

/// Four times the caches leaves too little in them to matter.
fn buffer_size(cache_bytes: Option<usize>) -> usize {
    cache_bytes.map_or(256 * MIB, |bytes| bytes.saturating_mul(4).clamp(128 * MIB, 2047 * MIB))
}

fn reserve(bytes: usize, cores: usize) -> Result<Vec<Buffer>, CalibrationError> {
    let buffer = |_| Buffer::reserve(bytes / cores).ok_or(CalibrationError::NotEnoughMemory { bytes });
    (0..cores).map(buffer).collect()
}

/// One thread's share of the memory. All its bytes are equal, so a comparison reads to the end.
struct Buffer {
    bytes: Vec<u8>,
    half: usize,
}

impl Buffer {
    fn reserve(size: usize) -> Option<Self> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).ok()?;
        Some(Self { bytes, half: size / 2 })
    }

    /// The thread that uses the pages touches them first, so that they lie in its own memory node.
    fn halves(&mut self) -> (&mut [u8], &mut [u8]) {
        if self.bytes.is_empty() {
            self.bytes.push(1);
        }
        // `resize` would write byte by byte in a debug build.
        while self.bytes.len() < 2 * self.half {
            self.bytes.extend_from_within(..self.bytes.len().min(2 * self.half - self.bytes.len()));
        }
        black_box(self.bytes.split_at_mut(self.half))
    }

    fn copy(&mut self) -> usize {
        let (source, target) = self.halves();
        target.copy_from_slice(source);
        2 * black_box(target).len()
    }

    fn read(&mut self) -> usize {
        let (left, right) = self.halves();
        if left == right { 2 * left.len() } else { 0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pass_covers_the_whole_buffer_without_growing_it() {
        let mut buffer = Buffer::reserve(1001).unwrap();
        let capacity = buffer.bytes.capacity();
        assert_eq!((buffer.read(), buffer.copy(), buffer.read()), (1000, 1000, 1000));
        assert_eq!((buffer.bytes.len(), buffer.bytes.capacity()), (1000, capacity));
    }

    #[test]
    fn a_refused_allocation_is_an_error() {
        assert!(matches!(reserve(usize::MAX, 1), Err(CalibrationError::NotEnoughMemory { .. })));
    }

    #[test]
    fn a_machine_short_of_memory_is_left_alone() {
        let machine =
            Machine { model: None, cores: 2, cache_bytes: Some(48 * MIB), free_bytes: Some(200 * MIB) };
        let error = peak(&machine).unwrap_err();
        assert_eq!(error.to_string(), "there is not enough free memory for calibration's 192 MiB buffer");
    }
}
