//! Text as editors and shells save it.

/// Decodes UTF-8 or UTF-16, and drops byte-order marks and the padding that old tools append.
pub(in crate::runs) fn decode(bytes: Vec<u8>) -> Result<String, String> {
    let mut text = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err("the text is UTF-32; save it as UTF-8".into()),
        // Without a mark, the zero half of a first character in ASCII gives the order away.
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(&bytes, u16::from_be_bytes),
        _ => utf8(bytes),
    }?;
    text.truncate(text.trim_end_matches(['\0', '\u{1a}']).len());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}

fn utf8(bytes: Vec<u8>) -> Result<String, String> {
    String::from_utf8(bytes).map_err(|error| {
        if error.utf8_error().error_len().is_none() {
            return super::CUT_OFF.into();
        }
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8 or UTF-16 text; if an editor saved the file, save it as UTF-8")
    })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (units, []) = bytes.as_chunks() else { return Err(super::CUT_OFF.into()) };
    char::decode_utf16(units.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|_| "the file starts as UTF-16 text, but is damaged further on".into())
}
