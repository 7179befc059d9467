//! Names a run by its time. One date a run is not worth a calendar crate in users' builds.

/// The last millisecond of the year 9999. Later names would not sort.
const LATEST_MS: u64 = 253_402_300_799_999;
const MS_PER_DAY: u64 = 86_400_000;

/// Such as `2026-03-01T14-05-09.042Z`: ISO 8601 without the colons, which Windows forbids.
pub(crate) fn folder_name(unix_ms: u64) -> String {
    let unix_ms = unix_ms.min(LATEST_MS);
    let (year, month, day) = date(unix_ms / MS_PER_DAY);
    let (seconds, ms) = (unix_ms % MS_PER_DAY / 1000, unix_ms % 1000);
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    format!("{year}-{month:02}-{day:02}T{hour:02}-{minute:02}-{second:02}.{ms:03}Z")
}

/// Whether this is a [`folder_name`], alone or with the number that tells equal times apart.
pub(crate) fn is_folder_name(name: &str) -> bool {
    let shape: String = name.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    let is_number = |number: &str| number.starts_with("-0000") && number[1..].bytes().all(|c| c == b'0');
    shape.strip_prefix("0000-00-00T00-00-00.000Z").is_some_and(|rest| rest.is_empty() || is_number(rest))
}

fn date(mut days: u64) -> (u64, u64, u64) {
    let (mut year, mut month) = (1970, 1);
    while days >= days_in(year, month) {
        days -= days_in(year, month);
        (year, month) = if month == 12 { (year + 1, 1) } else { (year, month + 1) };
    }
    (year, month, days + 1)
}

fn days_in(year: u64, month: u64) -> u64 {
    let leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    match month {
        2 => 28 + u64::from(leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
