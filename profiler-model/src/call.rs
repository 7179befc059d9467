//! What the callback of `on_call` is told.

/// One call that has just finished.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FinishedCall<'a> {
    /// What sort of row the call belongs to.
    pub row_kind: RowKind,
    /// A layer's path, or the name of an operation or a scope.
    pub name: &'a str,
    /// The path of the layer itself, or of the innermost one around an operation or a scope.
    pub layer: Option<&'a str>,
    /// Whether that layer is in its backward pass.
    pub backward: bool,
    /// The call's time, with children included.
    pub total_ns: u64,
    /// The call's time, less children.
    pub self_ns: u64,
}

/// The three sorts of row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RowKind {
    /// A function under `#[profile_layer]`, or a child that it calls.
    #[default]
    Layer,
    /// A function under `#[profile_op]`, or a tensor operation in a layer's body.
    Op,
    /// A region marked with `scope`.
    Scope,
}
