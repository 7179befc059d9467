//! Nanoseconds since the first recorded call.
//!
//! The cycle counter is read in half the time of `Instant`, but its rate has to be measured. So as
//! not to make the program wait for that, a clock starts out on `Instant` and moves to the counter
//! once enough time has gone by to compare the two.

use once_cell::sync::{Lazy, OnceCell};
use std::time::Instant;

/// Each end of the comparison is off by some 20 ns, so the rate is right to 2 parts in a million.
const CALIBRATION_NS: u64 = 20_000_000;

static ORIGIN: Lazy<Origin> = Lazy::new(Origin::now);
static SCALE: OnceCell<Scale> = OnceCell::new();

struct Origin {
    instant: Instant,
    /// `None` where there is no counter of constant rate.
    reading: Option<Reading>,
}

/// The counter and `Instant`, read at nearly the same moment.
#[derive(Clone, Copy)]
struct Reading {
    ticks: u64,
    ns: u64,
}

#[derive(Debug, Clone, Copy, Default)]
struct Scale {
    /// Nanoseconds a tick, with 32 fractional bits. 0 until the counter is in use.
    factor: u64,
    offset: u64,
}

/// One thread's view of the clock.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clock {
    scale: Scale,
    injected: Option<fn() -> u64>,
}

impl Clock {
    /// The real clock, or `injected` in its place.
    pub fn new(injected: Option<fn() -> u64>) -> Self {
        Lazy::force(&ORIGIN);
        let scale = SCALE.get().filter(|_| injected.is_none()).copied().unwrap_or_default();
        Self { scale, injected }
    }

    pub fn is_injected(&self) -> bool {
        self.injected.is_some()
    }

    /// The time now. It can step back by nanoseconds between cores, so differences must saturate.
    #[inline(always)]
    pub fn now(&mut self) -> u64 {
        if self.scale.factor == 0 { self.now_without_counter() } else { self.scale.to_ns(counter::read()) }
    }

    /// Whether it has moved to the counter, which it never leaves.
    pub fn reads_counter(&self) -> bool {
        self.scale.factor != 0
    }

    /// The counter itself, or else the time.
    #[inline(always)]
    pub fn read<const COUNTER: bool>(&mut self) -> u64 {
        if COUNTER { counter::read() } else { self.now() }
    }

    /// The length of a difference between two such readings.
    #[inline(always)]
    pub fn length_ns<const COUNTER: bool>(&self, elapsed: u64) -> u64 {
        // The upper half of a product needs no shift across two words. 2^56 ticks are most of a year.
        let product = u128::from(elapsed << 8) * u128::from(self.scale.factor << 24);
        if COUNTER { (product >> 64) as u64 } else { elapsed }
    }

    pub fn counter_to_ns(&self, ticks: u64) -> u64 {
        self.scale.to_ns(ticks)
    }

    /// The same for the allocator: it sets nothing up, and so never waits.
    pub fn peek(&self) -> u64 {
        self.injected.map_or_else(real_ns, |injected| injected())
    }

    #[inline(never)]
    fn now_without_counter(&mut self) -> u64 {
        if let Some(injected) = self.injected {
            return injected();
        }
        let ns = ns_since(ORIGIN.instant);
        if let Some(first) = ORIGIN.reading.filter(|_| ns >= CALIBRATION_NS) {
            // Not `get_or_init`, which would wait for another thread that is measuring.
            if SCALE.get().is_none() {
                let _ = SCALE.set(Scale::between(first, Reading::take(ORIGIN.instant)));
            }
            self.scale = SCALE.get().copied().unwrap_or_default();
        }
        ns
    }
}

/// 0 before any clock has been made.
pub(crate) fn real_ns() -> u64 {
    Lazy::get(&ORIGIN).map_or(0, |origin| ns_since(origin.instant))
}

fn ns_since(origin: Instant) -> u64 {
    origin.elapsed().as_nanos() as u64
}

impl Origin {
    fn now() -> Self {
        let instant = Instant::now();
        Self { instant, reading: counter::has_constant_rate().then(|| Reading::take(instant)) }
    }
}

impl Reading {
    /// The tightest of several tries, since an interrupt can fall between the two reads.
    fn take(origin: Instant) -> Self {
        let attempt = |_| {
            let (before, ticks, after) = (ns_since(origin), counter::read(), ns_since(origin));
            (after.saturating_sub(before), Self { ticks, ns: before.midpoint(after) })
        };
        (1..8).map(attempt).fold(attempt(0), |best, next| if next.0 < best.0 { next } else { best }).1
    }
}

impl Scale {
    /// The default, which leaves the counter unused, if the counter did not move forward.
    fn between(first: Reading, last: Reading) -> Self {
        let ns = u128::from(last.ns.saturating_sub(first.ns));
        let factor = (ns << 32).checked_div(last.ticks.saturating_sub(first.ticks).into());
        let scale = Self { factor: factor.unwrap_or(0) as u64, offset: 0 };
        Self { offset: last.ns.wrapping_sub(scale.to_ns(last.ticks)), ..scale }
    }

    #[inline(always)]
    fn to_ns(self, ticks: u64) -> u64 {
        (((u128::from(ticks) * u128::from(self.factor)) >> 32) as u64).wrapping_add(self.offset)
    }
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
        unsafe { _rdtsc() }
    }

    #[allow(unsafe_code, unused_unsafe, reason = "`__cpuid` is unsafe in Rust 1.91")]
    pub fn has_constant_rate() -> bool {
        const POWER_MANAGEMENT: u32 = 0x8000_0007;
        const INVARIANT_COUNTER: u32 = 1 << 8;
        // SAFETY: every x86-64 processor has the instruction.
        let cpuid = |leaf| unsafe { __cpuid(leaf) };
        cpuid(0x8000_0000).eax >= POWER_MANAGEMENT && cpuid(POWER_MANAGEMENT).edx & INVARIANT_COUNTER != 0
    }
}

#[cfg(not(all(target_arch = "x86_64", not(miri))))]
mod counter {
    pub fn read() -> u64 {
        0
    }

    pub fn has_constant_rate() -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_continues_where_instant_left_off() {
        let ticks = 9_000_000_000_000_000;
        let scale = Scale::between(Reading { ticks, ns: 100 }, Reading { ticks: ticks + 4_000, ns: 1_100 });
        assert_eq!(scale.to_ns(ticks + 4_000), 1_100);
        assert_eq!(scale.to_ns(ticks + 4_000_004_000), 1_000_001_100);
    }

    #[test]
    fn a_counter_that_stands_still_is_not_used() {
        assert_eq!(Scale::between(Reading { ticks: 7, ns: 0 }, Reading { ticks: 7, ns: 50 }).factor, 0);
    }
}
