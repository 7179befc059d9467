//! The histograms of a buffer's rows, one doubling at a time, so that memory follows the doublings in use.

use profiler_model::distribution::Distribution;
use profiler_model::histogram::STEPS;

const CHAINS: usize = 4;
const WAITING: usize = 13;
const END: u32 = u32::MAX;

/// One row's part of them.
pub(super) struct Chains {
    /// The first octave of each. Neighbours are in different chains, so those in use are usually first in theirs.
    first: [u32; CHAINS],
    /// The buckets of the latest calls, which are counted together: an octave is seldom in the processor's caches.
    waiting: [u16; WAITING],
    waiting_count: u16,
}

impl Default for Chains {
    fn default() -> Self {
        Self { first: [END; CHAINS], waiting: [0; WAITING], waiting_count: 0 }
    }
}

#[derive(Default)]
pub(super) struct Octaves(Vec<Octave>);

/// One 16-bit digit of each count in a doubling.
struct Octave {
    counts: [u16; STEPS],
    doubling: u16,
    digit: u16,
    next: u32,
}

impl Octaves {
    /// Spares an unusually slow call an allocation.
    pub fn reserve_for(&mut self, rows: usize) {
        self.0.reserve((3 * rows + 64).saturating_sub(self.0.len()));
    }

    #[inline(always)]
    pub fn add(&mut self, chains: &mut Chains, bucket: usize) {
        chains.waiting[usize::from(chains.waiting_count)] = bucket as u16;
        chains.waiting_count += 1;
        if usize::from(chains.waiting_count) == WAITING {
            self.count_waiting(chains);
        }
    }

    #[inline(never)]
    fn count_waiting(&mut self, chains: &mut Chains) {
        chains.waiting_count = 0;
        for &bucket in &chains.waiting {
            self.count(&mut chains.first, bucket.into());
        }
    }

    #[inline(always)]
    fn count(&mut self, first: &mut [u32; CHAINS], bucket: usize) {
        let doubling = (bucket / STEPS) as u16;
        let first = &mut first[bucket / STEPS % CHAINS];
        let octave =
            self.0.get_mut(*first as usize).filter(|known| (known.doubling, known.digit) == (doubling, 0));
        match octave.map(|octave| &mut octave.counts[bucket % STEPS]) {
            Some(count) if *count < u16::MAX => *count += 1,
            _ => self.carry(first, doubling, 0, bucket % STEPS),
        }
    }

    #[cold]
    fn carry(&mut self, first: &mut u32, doubling: u16, digit: u16, step: usize) {
        let count = &mut self.bring_forward(first, doubling, digit).counts[step];
        *count = count.wrapping_add(1);
        if *count == 0 {
            self.carry(first, doubling, digit + 1, step);
        }
    }

    /// Makes an octave the first of its chain.
    fn bring_forward(&mut self, first: &mut u32, doubling: u16, digit: u16) -> &mut Octave {
        let mut before = END;
        let mut position = *first;
        while let Some(other) =
            self.0.get(position as usize).filter(|at| (at.doubling, at.digit) != (doubling, digit))
        {
            before = std::mem::replace(&mut position, other.next);
        }
        if position == END {
            position = self.0.len() as u32;
            self.0.push(Octave { counts: [0; STEPS], doubling, digit, next: *first });
        } else if before != END {
            self.0[before as usize].next = std::mem::replace(&mut self.0[position as usize].next, *first);
        }
        *first = position;
        &mut self.0[position as usize]
    }

    pub fn read(&self, chains: &Chains, times: &mut Distribution) {
        let chain =
            |first: u32| std::iter::successors(self.0.get(first as usize), |at| self.0.get(at.next as usize));
        for &bucket in &chains.waiting[..chains.waiting_count.into()] {
            times.add_to_bucket(bucket.into(), 1);
        }
        for octave in chains.first.into_iter().flat_map(chain) {
            let buckets = (usize::from(octave.doubling) * STEPS..).zip(octave.counts);
            for (bucket, count) in buckets.filter(|&(_, count)| count > 0) {
                times.add_to_bucket(bucket, u64::from(count) << (u16::BITS * u32::from(octave.digit)));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_exact_past_one_digit_and_in_shared_chains() {
        let expected = [(3, 200_000), (3 + CHAINS * STEPS, 65_536), (5 + 2 * CHAINS * STEPS, 7)];
        let (mut octaves, mut chains) = (Octaves::default(), Chains::default());
        for round in 0..200_000 {
            for &(bucket, _) in expected.iter().filter(|&&(_, calls)| round < calls) {
                octaves.add(&mut chains, bucket);
            }
        }
        let mut times = Distribution::default();
        octaves.read(&chains, &mut times);
        assert_eq!(times.buckets, expected.map(|(bucket, calls)| (bucket as u64, calls)));
        assert_eq!(octaves.0.len(), 5);
    }
}
