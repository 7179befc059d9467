//! What a budget can limit, and how its value is written.

use profiler_model::profile::Pass;

use crate::runs::halves::outer_calls;
use crate::runs::words::time;
use crate::units;

#[derive(Debug)]
pub(super) struct Quantity {
    pub(super) key: &'static str,
    pub(super) unit: Unit,
    /// Its value for one call of a row.
    pub(super) measure: fn(&Pass) -> Option<f64>,
}

/// The one quantity that is of the process, and of no row.
pub(super) const PEAK_HEAP: &str = "peak_heap";
/// The one quantity that does not add up over the calls of a pass.
pub(super) const PEAK_MEMORY: &str = "peak_memory";

pub(super) static QUANTITIES: &[Quantity] = &[
    quantity("latency", Unit::Time, |pass| Some(pass.latency.as_ref()?.p50_ns as f64)),
    quantity("latency_mean", Unit::Time, |pass| Some(pass.total_ns as f64 / outer_calls(pass))),
    quantity("latency_p95", Unit::Time, |pass| Some(pass.latency.as_ref()?.p95_ns as f64)),
    quantity("latency_p99", Unit::Time, |pass| Some(pass.latency.as_ref()?.p99_ns as f64)),
    quantity(PEAK_MEMORY, Unit::Bytes, |pass| Some(pass.peak_bytes? as f64)),
    quantity("allocated", Unit::Bytes, |pass| Some(pass.allocated_bytes? as f64 / outer_calls(pass))),
    quantity("allocations", Unit::Count, |pass| Some(pass.allocations? as f64 / outer_calls(pass))),
    quantity(PEAK_HEAP, Unit::Bytes, |_| None),
];

const fn quantity(key: &'static str, unit: Unit, measure: fn(&Pass) -> Option<f64>) -> Quantity {
    Quantity { key, unit, measure }
}

pub(super) fn named(key: &str) -> Option<&'static Quantity> {
    QUANTITIES.iter().find(|quantity| quantity.key == key)
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Unit {
    Time,
    Bytes,
    Count,
}

const TIMES: &[(&str, f64)] =
    &[("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 60e9)];
const SIZES: &[(&str, f64)] = &[
    ("", 1.0),
    ("b", 1.0),
    ("kb", 1e3),
    ("mb", 1e6),
    ("gb", 1e9),
    ("tb", 1e12),
    ("kib", (1_u64 << 10) as f64),
    ("mib", (1_u64 << 20) as f64),
    ("gib", (1_u64 << 30) as f64),
    ("tib", (1_u64 << 40) as f64),
];

impl Unit {
    /// On failure, says what was expected.
    pub(super) fn parse(self, text: &str) -> Result<f64, &'static str> {
        let (suffixes, expected) = match self {
            Self::Time => (TIMES, "a time with its unit, such as \"2.5ms\""),
            Self::Bytes => (SIZES, "a size such as \"64MB\", \"1.5GiB\" or 4096"),
            Self::Count => (&[("", 1.0)][..], "a number of blocks such as 2000"),
        };
        let text = text.trim().to_lowercase();
        let number = text.trim_end_matches(char::is_alphabetic);
        let (_, scale) =
            suffixes.iter().find(|(suffix, _)| *suffix == &text[number.len()..]).ok_or(expected)?;
        let value = number.trim_end().parse::<f64>().map_err(|_| expected)? * scale;
        if value.is_finite() && value >= 0.0 { Ok(value.round()) } else { Err(expected) }
    }

    pub(super) fn format(self, value: f64) -> String {
        match self {
            Self::Time => time(value),
            Self::Bytes => units::bytes(value),
            Self::Count => units::number(value),
        }
    }
}
