//! Numbers as people read them: three digits and a unit. Prefixes are decimal.

use crate::slices::pick;

const PREFIXES: [&str; 7] = ["", "k", "M", "G", "T", "P", "E"];

#[inline(never)]
pub(crate) fn time(ns: u64) -> String {
    const UNITS: [(&str, f64); 4] = [("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 60e9)];
    if ns < 1000 {
        return format!("{ns}ns");
    }
    let ns = ns as f64;
    let (unit, size) = UNITS.into_iter().find(|(_, size)| ns / size < 999.5).unwrap_or(("h", 3600e9));
    format!("{}{unit}", three_digits(ns / size))
}

/// A time that is a mean or an estimate.
pub(crate) fn rounded_time(ns: f64) -> String {
    time(ns.round() as u64)
}

/// Such as `22.6M`.
pub(crate) fn amount(value: f64) -> String {
    if value.abs() < 999.5 && value.fract() == 0.0 {
        return format!("{value}");
    }
    let mut scaled = value;
    for prefix in PREFIXES {
        if scaled.abs() < 999.5 {
            return format!("{}{prefix}", three_digits(scaled));
        }
        scaled /= 1000.0;
    }
    format!("{value:.1e}")
}

#[inline(never)]
pub(crate) fn bytes(value: f64) -> String {
    amount(value) + "B"
}

pub(crate) fn signed_bytes(value: i64) -> String {
    format!("{}{}", if value > 0 { "+" } else { "" }, bytes(value as f64))
}

/// Marks a figure that what was not counted would raise.
pub(crate) fn at_least(figure: String, is_partial: bool) -> String {
    if is_partial { format!("≥{figure}") } else { figure }
}

/// Such as `22,565,376`.
pub(crate) fn exact(count: u64) -> String {
    let digits = count.to_string();
    let mut grouped = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// Such as `1 layer` or `1,200 layers`.
#[inline(never)]
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", exact(count), if count == 1 { "" } else { "s" })
}

/// Only nothing rounds to 0%, and only everything to 100%.
pub(crate) fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".into(),
        ..0.095 => "<.1%".into(),
        percent @ ..9.95 => format!("{percent:.1}%"),
        99.0..99.95 => "99%".into(),
        percent @ ..999.5 => format!("{percent:.0}%"),
        _ => format!("{}×", amount(share)),
    }
}

/// A number of the user's, whose unit is unknown.
pub(crate) fn number(value: f64) -> String {
    match value.abs() {
        size if size < 1e12 && size.fract() == 0.0 => {
            format!("{}{}", if value < 0.0 { "-" } else { "" }, exact(size as u64))
        }
        size @ 1e-3..1e6 => format!("{value:.*}", (3.0 - size.log10().floor()).max(0.0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// Such as `2×16×384`.
pub(crate) fn shape(dimensions: &[u64]) -> String {
    if dimensions.is_empty() {
        return "scalar".into();
    }
    list("×", dimensions, u64::to_string)
}

/// What covers all of these shapes, such as `1×1–40×576`. `None` unless they have one rank.
pub(crate) fn shapes(all: &[&[u64]]) -> Option<String> {
    let mut ranges = pick(all.first()?, |&length| Some((length, length)));
    for shape in all {
        if shape.len() != ranges.len() {
            return None;
        }
        for (range, &length) in ranges.iter_mut().zip(*shape) {
            *range = (range.0.min(length), range.1.max(length));
        }
    }
    let range = |&(least, most): &(u64, u64)| {
        if least == most { least.to_string() } else { format!("{least}–{most}") }
    };
    Some(if ranges.is_empty() { shape(&[]) } else { list("×", &ranges, range) })
}

pub(crate) fn list<T>(separator: &str, items: &[T], write: impl Fn(&T) -> String) -> String {
    joined(separator, &pick(items, |item| Some(Some(write(item))))).unwrap_or_default()
}

/// The parts that are there. `None` where none is.
#[inline(never)]
pub(crate) fn joined(separator: &str, parts: &[Option<String>]) -> Option<String> {
    let mut all: Option<String> = None;
    for part in parts {
        let Some(part) = part else { continue };
        all = Some(all.map_or_else(String::new, |so_far| so_far + separator) + part);
    }
    all
}

pub(crate) fn bar(share: f64, columns: usize) -> String {
    const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (share.clamp(0.0, 1.0) * 8.0 * columns as f64).round() as usize;
    "█".repeat(eighths / 8) + EIGHTHS[eighths % 8]
}

fn three_digits(value: f64) -> String {
    match value.abs() {
        ..9.995 => format!("{value:.2}"),
        ..99.95 => format!("{value:.1}"),
        _ => format!("{value:.0}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_carries_into_the_next_unit() {
        let times = [0, 999, 1_000, 9_996, 999_499, 999_500, 59_000_000_000, 1_200_000_000_000].map(time);
        assert_eq!(times, ["0ns", "999ns", "1.00µs", "10.0µs", "999µs", "1.00ms", "59.0s", "20.0min"]);
        let amounts = [0.0, 0.25, 768.0, 999.7, 22_565_376.0, 999_600_000.0, 3e38].map(amount);
        assert_eq!(amounts, ["0", "0.25", "768", "1.00k", "22.6M", "1.00G", "3.0e38"]);
    }

    #[test]
    fn a_share_is_0_or_100_percent_only_when_it_is() {
        let shares = [0.0, 0.0001, 0.0123, 0.0999, 0.997, 1.0, 2.5, 12.0].map(percent);
        assert_eq!(shares, ["0%", "<.1%", "1.2%", "10%", "99%", "100%", "250%", "12×"]);
    }

    #[test]
    fn a_users_number_keeps_four_digits() {
        let numbers = [0.0, -1_234_567.0, 0.012_345_6, 2.302_1, 1e-7, 1e300].map(number);
        assert_eq!(numbers, ["0", "-1,234,567", "0.01235", "2.302", "1.000e-7", "1.000e300"]);
    }
}
