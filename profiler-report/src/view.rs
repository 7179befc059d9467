const NARROWEST: usize = 20;

/// How [`Report::render`](crate::Report::render) lays a report out.
///
/// The default is what `Display` prints: the short report, without colour, in 100 columns.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct View {
    pub(crate) full: bool,
    pub(crate) color: bool,
    pub(crate) width: usize,
}

impl View {
    /// The default view.
    pub const fn new() -> Self {
        Self { full: false, color: false, width: 100 }
    }

    /// Shows every row and every figure, with nothing folded or cut.
    pub const fn full(mut self, full: bool) -> Self {
        self.full = full;
        self
    }

    /// Colours the text with ANSI escape sequences.
    pub const fn color(mut self, color: bool) -> Self {
        self.color = color;
        self
    }

    /// Sets the most columns that a line may take, 20 or more. Tables drop their least useful columns
    /// to fit.
    pub const fn width(mut self, width: usize) -> Self {
        self.width = if width < NARROWEST { NARROWEST } else { width };
        self
    }
}

impl Default for View {
    fn default() -> Self {
        Self::new()
    }
}
