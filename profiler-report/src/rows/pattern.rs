//! Patterns for names, in which `*` stands for any text.

/// Whether the pattern covers the whole name.
#[cfg(feature = "runs")]
pub(crate) fn matches(pattern: &str, name: &str) -> bool {
    fits(pattern, name, |before| before.is_empty(), |after| after.is_empty())
}

/// Whether the pattern covers a part of the name. The part splits no number, so `layers.1` is not in
/// `layers.12`.
pub(crate) fn occurs_in(pattern: &str, name: &str) -> bool {
    let is_digit = |character: char| character.is_ascii_digit();
    fits(
        pattern,
        name,
        |before| !(before.ends_with(is_digit) && pattern.starts_with(is_digit)),
        |after| !(after.starts_with(is_digit) && pattern.ends_with(is_digit)),
    )
}

/// The two tests are given what the name has before and after the match.
fn fits(pattern: &str, name: &str, may_start: impl Fn(&str) -> bool, may_end: impl Fn(&str) -> bool) -> bool {
    let last = pattern.matches('*').count();
    let mut from = 0;
    for (position, piece) in pattern.split('*').enumerate() {
        let is_at = |&start: &usize| {
            let after = name.get(start..).and_then(|rest| rest.strip_prefix(piece));
            after.is_some_and(|after| {
                (position > 0 || may_start(&name[..start])) && (position < last || may_end(after))
            })
        };
        let Some(start) = (from..=name.len()).find(is_at) else { return false };
        from = start + piece.len();
    }
    true
}
