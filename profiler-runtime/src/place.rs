//! A position in the call tree that any thread can name.

use crate::site::{FunctionSite, Line, OpSite};
use once_cell::race::OnceBox;
use profiler_model::RowKind;

/// What tells a call from its siblings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    /// The address of the site's static, or one of the small constants below.
    pub site: usize,
    /// The indexes of a child, or a hash of a type and a name.
    pub detail: u64,
}

impl Key {
    pub const SCOPE: usize = 1;
    pub const OTHER: usize = 2;
    pub const SAME_LAYER: usize = 3;
    pub const PHASE: usize = 4;
    pub const SUPPLIED: usize = 5;
    pub const AUTOGRAD: usize = 7;
    /// The detail of a function's row on a thread that runs only its closures.
    pub const STAND_IN: u64 = 1;

    #[inline(always)]
    pub fn new<S>(site: &'static S, detail: u64) -> Self {
        Self { site: std::ptr::from_ref(site).addr(), detail }
    }
}

/// What sort of thing a place is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Role {
    Layer,
    Op,
    Scope,
    Phase,
}

impl Role {
    /// A phase is no row: it splits the others.
    pub fn row_kind(self) -> Option<RowKind> {
        match self {
            Self::Layer => Some(RowKind::Layer),
            Self::Op => Some(RowKind::Op),
            Self::Scope => Some(RowKind::Scope),
            Self::Phase => None,
        }
    }
}

/// One step of a call path. Places are leaked; the limit on paths bounds them.
#[derive(Debug)]
pub(crate) struct Place {
    pub parent: Option<&'static Place>,
    pub key: Key,
    pub label: Label,
    layer_path: OnceBox<String>,
}

/// What a place adds to its parent's path.
#[derive(Debug, Clone)]
pub(crate) struct Label {
    pub role: Role,
    /// Empty for a layer that is its parent's instance again, in the other direction.
    pub name: Box<str>,
    pub backward: bool,
    pub line: Option<Line>,
    /// The site of a tensor operation that was found in a body.
    pub op: Option<&'static OpSite>,
    /// The name of the method or function that a site calls.
    pub method: &'static str,
    /// It is named by a variable, which may hold several instances.
    pub is_pooled: bool,
    /// It takes the calls past a limit.
    pub is_other: bool,
}

impl Label {
    pub fn new(role: Role, name: impl Into<Box<str>>) -> Self {
        let name = name.into();
        Self {
            role,
            name,
            backward: false,
            line: None,
            op: None,
            method: "",
            is_pooled: false,
            is_other: false,
        }
    }

    pub fn of_function(site: &FunctionSite, name: impl Into<Box<str>>) -> Self {
        let role = if site.info.is_op { Role::Op } else { Role::Layer };
        Self { backward: site.info.backward, line: Some(site.line()), ..Self::new(role, name) }
    }
}

impl Place {
    pub fn leak(parent: Option<&'static Self>, key: Key, label: Label) -> &'static Self {
        Box::leak(Box::new(Self { parent, key, label, layer_path: OnceBox::new() }))
    }

    /// This place, then each one above it.
    pub fn ancestry(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::successors(Some(self), |place| place.parent)
    }

    /// The innermost layer, which may be this place. Operations and scopes are no part of a path.
    pub fn layer(&'static self) -> Option<&'static Self> {
        self.ancestry().find(|place| place.label.role == Role::Layer)
    }

    /// A layer's path, or the name of anything else.
    pub fn row_name(&'static self) -> &'static str {
        self.layer_path().filter(|_| self.label.role == Role::Layer).unwrap_or(&self.label.name)
    }

    /// The path of the innermost layer.
    pub fn layer_path(&'static self) -> Option<&'static str> {
        let join = || {
            let layers = self.ancestry().filter(|place| place.label.role == Role::Layer);
            let mut names: Vec<_> =
                layers.map(|place| &*place.label.name).filter(|name| !name.is_empty()).collect();
            names.reverse();
            Box::new(names.join("."))
        };
        Some(self.layer()?.layer_path.get_or_init(join))
    }
}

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
