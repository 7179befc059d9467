//! The name that a row takes from a type.

/// `Linear` for `&mut candle_nn::Linear<f32>`.
pub(crate) fn short_type_name(full: &str) -> &str {
    let name = full.trim_start_matches(['&', '[', '(']).trim_start_matches("mut ");
    let name = name.strip_prefix("dyn ").unwrap_or(name);
    if name.ends_with("{{closure}}") {
        return "closure";
    }
    // A type declared in a generic function has `<…>` in its path as well as after its name.
    let (mut depth, mut start, mut end) = (0usize, 0, None);
    for (at, letter) in name.char_indices() {
        match letter {
            '<' | '(' if depth == 0 => (depth, end) = (1, end.or(Some(at))),
            '<' | '(' => depth += 1,
            '>' | ')' if depth > 0 && !name[..at].ends_with('-') => depth -= 1,
            ':' if depth == 0 => (start, end) = (at + 1, None),
            ' ' | ',' | ';' | ']' | ')' if depth == 0 => {
                end = end.or(Some(at));
                break;
            }
            _ => {}
        }
    }
    let short = &name[start..end.unwrap_or(name.len())];
    if short.is_empty() { full } else { short }
}

#[cfg(test)]
mod tests {
    use super::short_type_name;

    #[test]
    fn type_names_lose_their_module_and_generics() {
        for (full, short) in [
            ("candle_nn::linear::Linear", "Linear"),
            ("&mut app::Net<f32, alloc::vec::Vec<u8>>", "Net"),
            ("<app::Outer<u8> as app::Build>::build::Inner<i8>", "Inner"),
            ("app::Wrap<fn(u8) -> app::Out>", "Wrap"),
            ("dyn candle_core::Module + core::marker::Send", "Module"),
            ("[app::Block; 3]", "Block"),
            ("app::main::{{closure}}", "closure"),
            ("u32", "u32"),
            ("()", "()"),
        ] {
            assert_eq!(short_type_name(full), short);
        }
    }
}
