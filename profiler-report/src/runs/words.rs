//! Figures and their changes, as people read them.

use crate::units;

pub(super) fn time(ns: f64) -> String {
    units::time(ns.round() as u64)
}

/// Such as `+1.20ms`.
pub(super) fn signed(value: f64, unit: impl Fn(f64) -> String) -> String {
    let size = unit(value.abs());
    match value {
        _ if size == unit(0.0) => size,
        0.0.. => format!("+{size}"),
        _ => format!("-{size}"),
    }
}

/// Such as `+12%`, or `3.20×` past a doubling.
pub(super) fn change(ratio: f64) -> String {
    match ratio {
        _ if !ratio.is_finite() => String::new(),
        2.0.. => format!("{}×", units::amount(ratio)),
        _ => signed(ratio - 1.0, units::percent),
    }
}

/// Such as `1.00ms → 1.30ms`, or the one figure where both read the same.
pub(super) fn from_to<T>(base: Option<T>, new: Option<T>, unit: impl Fn(T) -> String) -> String {
    match (base.map(&unit), new.map(&unit)) {
        (base, new) if base == new => base.unwrap_or_default(),
        (base, new) => format!("{} → {}", base.as_deref().unwrap_or("–"), new.as_deref().unwrap_or("–")),
    }
}

/// A relative error, such as `4.9e-4` or `0.31`.
pub(super) fn error(error: f64) -> String {
    match error {
        0.0 => "0".into(),
        0.1.. => format!("{error:.2}"),
        _ => format!("{error:.1e}"),
    }
}

pub(super) fn shapes(shapes: &[Vec<u64>]) -> String {
    if shapes.is_empty() {
        return "none".into();
    }
    shapes.iter().map(|shape| units::shape(shape)).collect::<Vec<_>>().join(", ")
}

pub(super) fn row_name(name: &str, backward: bool) -> String {
    if backward { format!("{name} (backward)") } else { name.into() }
}
