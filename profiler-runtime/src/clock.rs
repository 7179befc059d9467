//! Nanoseconds since the first recorded call, and the steps that have ended.
//!
//! The cycle counter is read in half the time of `Instant`, but its rate has to be measured, and a
//! suspend can reset it or leave it running. So a clock starts out on `Instant`, and later trusts the
//! counter only for a short reach beyond the last time that it read both.

use once_cell::sync::Lazy;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use std::time::Instant;

/// Each end of the comparison is off by some 20 ns, so the rate is right to 2 parts in a million. A
/// longer one would be more likely to span a suspend.
const CALIBRATION_NS: std::ops::Range<u64> = 20_000_000..200_000_000;
/// Half a second, in which the counter drifts from `Instant` by a microsecond at most.
const REACH_NS: u64 = 1 << 29;
const MOST_DRIFT_NS: u64 = 1_000_000;

static ORIGIN: Lazy<Origin> =
    Lazy::new(|| Origin { instant: Instant::now(), has_counter: counter::has_constant_rate() });
/// Nanoseconds a tick, with 32 fractional bits. 0 until it has been measured.
static RATE: AtomicU64 = AtomicU64::new(0);
static INJECTED: RwLock<Option<fn() -> u64>> = RwLock::new(None);
static STEPS: AtomicU64 = AtomicU64::new(0);

struct Origin {
    instant: Instant,
    has_counter: bool,
}

/// The counter and `Instant`, read at nearly the same moment.
#[derive(Debug, Clone, Copy, Default)]
struct Reading {
    ticks: u64,
    ns: u64,
}

/// One thread's view of the clock.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Clock {
    anchor: Reading,
    rate: u64,
    /// The ticks after the anchor that the counter is trusted for. 0 while it is not in use.
    reach: u64,
    injected: Option<fn() -> u64>,
}

impl Clock {
    /// Takes up or drops the injected clock, and says whether that was a change.
    pub fn follow_injected(&mut self) -> bool {
        let injected = injected();
        let changes = injected.is_some() != self.injected.is_some();
        *self = Self { injected, ..if changes { Self::default() } else { *self } };
        changes
    }

    /// The time now. It can step back by nanoseconds between cores, so differences must saturate.
    #[inline]
    pub fn now(&mut self) -> u64 {
        match self.within_reach(counter::read()) {
            Some(ns) => ns,
            None => self.read_slowly(),
        }
    }

    /// A counter that has gone back is far out of reach too, since the difference wraps.
    #[inline]
    fn within_reach(&self, ticks: u64) -> Option<u64> {
        let since = ticks.wrapping_sub(self.anchor.ticks);
        (since < self.reach).then(|| self.anchor.ns.wrapping_add(since.wrapping_mul(self.rate) >> 32))
    }

    #[cold]
    fn read_slowly(&mut self) -> u64 {
        if let Some(injected) = self.injected {
            return injected();
        }
        let ns = ns_since(ORIGIN.instant);
        if !ORIGIN.has_counter {
            return ns;
        }
        if RATE.load(Relaxed) == 0 && !self.calibrate(ns) {
            return ns;
        }
        self.anchor_at(Reading::take(), RATE.load(Relaxed))
    }

    /// Says whether the rate is known now.
    fn calibrate(&mut self, ns: u64) -> bool {
        let has_begun = self.anchor.ticks != 0;
        let waited = ns.saturating_sub(self.anchor.ns);
        if has_begun && waited < CALIBRATION_NS.start {
            return false;
        }
        let first = std::mem::replace(&mut self.anchor, Reading::take());
        let rate = first.rate_until(self.anchor).filter(|_| has_begun && waited < CALIBRATION_NS.end);
        rate.inspect(|&rate| RATE.store(rate, Relaxed)).is_some()
    }

    fn anchor_at(&mut self, reading: Reading, rate: u64) -> u64 {
        // The counter may have run a little ahead of `Instant`, and time must not go back.
        let horizon = self.within_reach(self.anchor.ticks.wrapping_add(self.reach).wrapping_sub(1));
        let ahead = horizon.filter(|horizon| horizon.wrapping_sub(reading.ns) < MOST_DRIFT_NS);
        self.anchor = Reading { ns: ahead.unwrap_or(reading.ns), ..reading };
        self.rate = rate;
        self.reach = (REACH_NS << 32) / rate;
        self.anchor.ns
    }
}

impl Reading {
    /// The tightest of several tries, since an interrupt can fall between the two reads.
    fn take() -> Self {
        let attempt = |_| {
            let before = ns_since(ORIGIN.instant);
            let ticks = counter::read();
            let after = ns_since(ORIGIN.instant);
            (after.saturating_sub(before), Self { ticks, ns: before.midpoint(after) })
        };
        (0..4).map(attempt).min_by_key(|&(gap, _)| gap).unwrap_or_default().1
    }

    /// `None` unless both have moved forward.
    fn rate_until(self, later: Self) -> Option<u64> {
        let ns = u128::from(later.ns.checked_sub(self.ns)?);
        let rate = (ns << 32).checked_div(later.ticks.checked_sub(self.ticks)?.into())?;
        u64::try_from(rate).ok().filter(|&rate| rate > 0)
    }
}

fn ns_since(origin: Instant) -> u64 {
    origin.elapsed().as_nanos() as u64
}

fn injected() -> Option<fn() -> u64> {
    INJECTED.try_read().ok().and_then(|injected| *injected)
}

pub(crate) fn is_injected() -> bool {
    injected().is_some()
}

pub(crate) fn inject(clock: Option<fn() -> u64>) {
    *INJECTED.write().unwrap_or_else(PoisonError::into_inner) = clock;
}

/// The time on the clock that calls are recorded by. The first reading is 0.
pub fn now_ns() -> u64 {
    Lazy::force(&ORIGIN);
    peek_ns()
}

/// The same for the allocator: it sets nothing up, and so never waits.
pub(crate) fn peek_ns() -> u64 {
    injected().map_or_else(real_ns, |injected| injected())
}

/// 0 before the first reading.
pub(crate) fn real_ns() -> u64 {
    Lazy::get(&ORIGIN).map_or(0, |origin| ns_since(origin.instant))
}

/// What one reading of a thread's clock takes: the fastest of some bursts, measured once.
pub(crate) fn reading_ns() -> f64 {
    const READINGS: u32 = 64;
    static FASTEST: Lazy<u64> = Lazy::new(|| {
        let read = || if ORIGIN.has_counter { counter::read() } else { real_ns() };
        let burst = |_| {
            let start = Instant::now();
            (0..READINGS).for_each(|_| _ = std::hint::black_box(read()));
            ns_since(start)
        };
        (0..8).map(burst).min().unwrap_or(0)
    });
    *FASTEST as f64 / f64::from(READINGS)
}

/// How many steps have ended since the program started.
pub(crate) fn steps_ended() -> u64 {
    STEPS.load(Relaxed)
}

/// Gives the number of the step that ends, counted from 1.
pub(crate) fn end_step() -> u64 {
    STEPS.fetch_add(1, Relaxed) + 1
}

#[cfg(all(target_arch = "x86_64", not(miri)))]
mod counter {
    use std::arch::x86_64::{__cpuid, _rdtsc};

    #[inline]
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

    const TICKS: u64 = 9_000_000_000_000_000;

    /// Four ticks to a nanosecond.
    fn clock() -> Clock {
        let anchor = Reading { ticks: TICKS, ns: 1_100 };
        let mut clock = Clock::default();
        clock.anchor_at(anchor, Reading { ticks: TICKS - 4_000, ns: 100 }.rate_until(anchor).unwrap());
        clock
    }

    #[test]
    fn the_counter_continues_where_instant_left_off() {
        assert_eq!(clock().within_reach(TICKS), Some(1_100));
        assert_eq!(clock().within_reach(TICKS + 2_000_000_000), Some(500_001_100));
    }

    #[test]
    fn a_counter_that_stands_still_or_goes_back_is_not_used() {
        let first = Reading { ticks: 7, ns: 0 };
        assert_eq!([7, 3].map(|ticks| first.rate_until(Reading { ticks, ns: 50 })), [None, None]);
    }

    #[test]
    fn after_a_suspend_the_time_is_instants_whether_the_counter_was_reset_or_ran_on() {
        for ticks in [5_000, TICKS + 4 * 3_600_000_000_000] {
            let mut clock = clock();
            assert_eq!(clock.within_reach(ticks), None);
            assert_eq!(clock.anchor_at(Reading { ticks, ns: 9_000 }, clock.rate), 9_000);
            assert_eq!(clock.within_reach(ticks + 400), Some(9_100));
        }
    }

    #[test]
    fn a_counter_that_ran_ahead_does_not_make_time_go_back() {
        let mut clock = clock();
        let last = clock.within_reach(TICKS + 4 * REACH_NS - 1).unwrap();
        let reading = Reading { ticks: TICKS + 4 * REACH_NS, ns: last - 900 };
        assert_eq!(clock.anchor_at(reading, clock.rate), last);
    }
}
