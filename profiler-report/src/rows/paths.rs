//! The parts of a layer's path. A second entry point ends in its method, as in `Net.blocks.3::prefill`,
//! and its children go on from the field: `Net.blocks.3.query`.

/// What a child's path adds to its parent's.
pub(crate) fn below<'a>(parent: &str, path: &'a str) -> Option<&'a str> {
    let after = |start: &str| {
        let rest = path.strip_prefix(start)?;
        rest.strip_prefix('.').or(rest.starts_with("::").then_some(rest))
    };
    after(parent).or_else(|| after(parent.rsplit_once("::").filter(|(_, method)| !method.contains('.'))?.0))
}

/// The index that one segment of a path starts with: `3` of `3` and of `3::prefill`.
pub(crate) fn index_in(segment: &str) -> Option<&str> {
    let field = segment.split_once("::").map_or(segment, |(field, _)| field);
    (!field.is_empty() && field.bytes().all(|byte| byte.is_ascii_digit())).then_some(field)
}

/// The pattern for a path at any index, such as `Net.blocks.*.query`.
pub(crate) fn without_indexes(path: &str) -> String {
    let mut pattern = String::with_capacity(path.len() + 1);
    for segment in path.split('.') {
        match index_in(segment) {
            Some(index) => pattern.extend(["*", &segment[index.len()..]]),
            None => pattern += segment,
        }
        pattern.push('.');
    }
    pattern.pop();
    pattern
}
