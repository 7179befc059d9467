//! A table, written row by row. Every row gives the same columns in the same order, and may stop early.

use super::Text;

/// The rank of a column that shows only where it crowds nothing.
pub(crate) const SPARE: u8 = u8::MAX;

pub(crate) struct Table {
    /// The column that names the rows.
    pub key: Column,
    /// The key gives up what it has beyond this width before another column is dropped.
    pub key_needs: usize,
    pub columns: Vec<Column>,
    /// Lines across the whole table, each with the row that it stands above.
    pub banners: Vec<(usize, Text)>,
    next_column: usize,
}

pub(crate) struct Column {
    pub header: String,
    pub cells: Vec<Text>,
    pub right_aligned: bool,
    pub rank: u8,
}

impl Table {
    pub fn new(header: &str, key_needs: usize) -> Self {
        let key = Column { header: header.into(), cells: Vec::new(), right_aligned: false, rank: 0 };
        Self { key, key_needs, columns: Vec::new(), banners: Vec::new(), next_column: 0 }
    }

    #[inline(never)]
    pub fn banner(&mut self, text: Text) {
        self.banners.push((self.key.cells.len(), text));
    }

    /// Begins a row.
    #[inline(never)]
    pub fn row(&mut self, key: Text) {
        self.key.cells.push(key);
        self.next_column = 0;
        for column in &mut self.columns {
            column.cells.push(Text::default());
        }
    }

    /// Adds a cell of text to the row.
    #[inline(never)]
    pub fn left(&mut self, header: &str, cell: impl Into<Text>) -> &mut Column {
        self.cell(header, cell.into(), false)
    }

    /// Adds a figure to the row.
    #[inline(never)]
    pub fn right(&mut self, header: &str, cell: impl Into<Text>) -> &mut Column {
        self.cell(header, cell.into(), true)
    }

    #[inline(never)]
    fn cell(&mut self, header: &str, cell: Text, right_aligned: bool) -> &mut Column {
        if self.next_column == self.columns.len() {
            let cells = vec![Text::default(); self.key.cells.len()];
            self.columns.push(Column { header: header.into(), cells, right_aligned, rank: 0 });
        }
        let column = &mut self.columns[self.next_column];
        self.next_column += 1;
        if let Some(last) = column.cells.last_mut() {
            *last = cell;
        }
        column
    }
}

impl Column {
    /// Where room is short, columns get it by rising rank.
    pub fn rank(&mut self, rank: u8) {
        self.rank = rank;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.cells.iter().all(Text::is_empty)
    }
}
