//! Text as editors and shells save it.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

pub(super) const CUT_OFF: &str = "the file is cut off; copy or save it again";

/// Decodes UTF-8 or UTF-16.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, String> {
    // A byte-order mark overrides this.
    let unmarked = match bytes {
        [_, 0, ..] => UTF_16LE,
        [0, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, _, is_malformed) = unmarked.decode(bytes);
    match text.split_once(char::REPLACEMENT_CHARACTER).filter(|_| is_malformed) {
        None => Ok(text),
        Some((_, "")) => Err(CUT_OFF.into()),
        Some((valid, _)) => {
            let line = 1 + valid.matches('\n').count();
            Err(format!(
                "line {line} is not UTF-8 or UTF-16 text; if an editor saved the file, save it as UTF-8"
            ))
        }
    }
}

/// Without repeated byte-order marks, and the padding that old tools append.
pub(super) fn trim(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim_end_matches(['\0', '\u{1a}'])
}
