//! Times cases in turn, round after round, so that a noisy moment falls on all of them alike.

use std::time::Instant;

/// Gives the nanoseconds that one unit of its work took in one burst.
pub type Burst<'a> = Box<dyn FnMut() -> f64 + 'a>;

/// The time of each of `units` things that `work` does.
#[inline(always)]
pub fn time_each(units: usize, work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_nanos() as f64 / units as f64
}

/// A burst that calls `once` as often as `calls`.
#[inline(always)]
pub fn repeat<'a>(calls: usize, mut once: impl FnMut() + 'a) -> Burst<'a> {
    Box::new(move || time_each(calls, || (0..calls).for_each(|_| once())))
}

/// Each case's times, round by round, after a tenth as many rounds to warm up.
pub fn rounds(count: usize, cases: &mut [Burst<'_>]) -> Vec<Vec<f64>> {
    let mut times = vec![Vec::with_capacity(count); cases.len()];
    for round in 0..count + count.div_ceil(10) {
        for turn in 0..cases.len() {
            let case = (round + turn) % cases.len();
            times[case].push(cases[case]());
        }
    }
    times.into_iter().map(|mut times| times.split_off(count.div_ceil(10))).collect()
}

pub fn median(values: &[f64]) -> f64 {
    quantile(values, 0.5)
}

fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() as f64 * share) as usize]
}

pub fn print_heading(title: &str, base: &str) {
    println!("\n{title:<40}{:>12}{base:>12}{:>10}  target", "time", "at best");
}

/// Prints the median time, and the median of the ratios within each round, which the target is for.
/// "At best" compares the 5th percentiles, in which no other guest of the host was in the way.
pub fn print_row(name: &str, times: &[f64], base: &[f64], target: Option<f64>) {
    let ratios: Vec<_> = times.iter().zip(base).map(|(time, base)| time / base).collect();
    let (ns, ratio, best) = (median(times), median(&ratios), quantile(times, 0.05) / quantile(base, 0.05));
    let time = if ns < 1e5 { format!("{ns:.1} ns") } else { format!("{:.2} ms", ns / 1e6) };
    let verdict = |most: f64| format!("  {most:.2}× {}", if ratio <= most { "met" } else { "MISSED" });
    println!("{name:<40}{time:>12}{ratio:>11.3}×{best:>9.3}×{}", target.map(verdict).unwrap_or_default());
}
