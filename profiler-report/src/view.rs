use crate::choice::choice;

const NARROWEST: usize = 20;

/// How [`Report::render`](crate::Report::render) lays a report out.
///
/// The default is what `Display` prints: the short report, without colour, in 100 columns.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct View {
    pub(crate) full: bool,
    pub(crate) unfold: bool,
    pub(crate) color: bool,
    pub(crate) width: usize,
    pub(crate) sort: Option<Sort>,
    pub(crate) depth: Option<usize>,
    pub(crate) top: Option<usize>,
    pub(crate) filter: Option<String>,
    pub(crate) group: Option<Group>,
    pub(crate) phase: Option<String>,
}

impl View {
    /// The default view.
    pub const fn new() -> Self {
        Self {
            full: false,
            unfold: false,
            color: false,
            width: 100,
            sort: None,
            depth: None,
            top: None,
            filter: None,
            group: None,
            phase: None,
        }
    }

    /// Shows every row and every figure, with nothing cut. Twins stay [folded](Self::unfold).
    pub const fn full(mut self, full: bool) -> Self {
        self.full = full;
        self
    }

    /// Gives each twin rows of its own, however many the tree then takes.
    pub const fn unfold(mut self, unfold: bool) -> Self {
        self.unfold = unfold;
        self
    }

    /// Colours the text with ANSI escape sequences.
    pub const fn color(mut self, color: bool) -> Self {
        self.color = color;
        self
    }

    /// Sets the most columns that a line may take, 20 or more. Tables drop their least useful columns
    /// to fit. A source path that is wider stays whole, so that it can be clicked.
    pub const fn width(mut self, width: usize) -> Self {
        self.width = if width < NARROWEST { NARROWEST } else { width };
        self
    }

    /// Orders siblings in the tree, the rows of [`top`](Self::top) and [`group`](Self::group), and
    /// operations.
    pub const fn sort(mut self, sort: Sort) -> Self {
        self.sort = Some(sort);
        self
    }

    /// Shows this many levels of layers, however many rows they take. 1, the least, shows the roots.
    pub const fn depth(mut self, levels: usize) -> Self {
        self.depth = Some(if levels == 0 { 1 } else { levels });
        self
    }

    /// Lists this many layers in place of the tree, by own time unless [sorted](Self::sort) otherwise,
    /// and as many operations. With [`group`](Self::group) it limits the groups. The least is 1.
    pub const fn top(mut self, rows: usize) -> Self {
        self.top = Some(if rows == 0 { 1 } else { rows });
        self
    }

    /// Keeps the layers whose path contains `pattern`, with the layers and operations below them.
    ///
    /// `*` stands for any text, and `layers.1` does not match `layers.12`. Shares stay those of the
    /// whole run.
    pub fn filter(mut self, pattern: impl Into<String>) -> Self {
        self.filter = Some(pattern.into());
        self
    }

    /// Shows only the calls of one phase, as [`Report::phase`](crate::Report::phase) gives them.
    pub fn phase(mut self, name: impl Into<String>) -> Self {
        self.phase = Some(name.into());
        self
    }

    /// Sums layers into groups in place of the tree.
    pub const fn group(mut self, group: Group) -> Self {
        self.group = Some(group);
        self
    }
}

impl Default for View {
    fn default() -> Self {
        Self::new()
    }
}

choice! {
    /// The order of a [`View`]'s rows. Figures fall, and names rise.
    pub enum Sort: "sort order" {
        /// `order`: layers as they first ran.
        Order = "order",
        /// `time`: with children included.
        Time = "time" | "total",
        /// `own`: self time plus that of the operations and scopes in the layer's body.
        Own = "own",
        /// `self`: time less child layers, operations and scopes.
        SelfTime = "self",
        /// `calls`.
        Calls = "calls",
        /// `alloc`: heap bytes allocated.
        Allocated = "alloc" | "memory",
        /// `peak`: the highest rise of the heap within a call.
        Peak = "peak",
        /// `flops`.
        Flops = "flops",
        /// `params`: with children included.
        Params = "params",
        /// `name`.
        Name = "name" | "path",
    }
}

choice! {
    /// What the layers of one row of a [`View`] have in common.
    pub enum Group: "grouping" {
        /// `kind`: their type, such as `Linear`.
        Kind = "kind",
        /// `shape`: their kind and the tensors of a call. Operations are split by shape too.
        Shape = "shape",
    }
}
