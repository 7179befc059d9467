//! Tables that choose their columns by the room there is.
//!
//! The short view drops columns and elides cells. The full view continues in a further table and
//! wraps cells.

use std::mem::take;

use super::{Page, Style, Text};

/// In the short view, no column but the first is wider.
const WIDEST_CELL: usize = 18;
const SPARE: u8 = u8::MAX;

pub(crate) struct Column {
    header: &'static str,
    cells: Vec<Text>,
    right_aligned: bool,
    rank: u8,
    /// The width of the widest cell or the header; 0 if every cell is empty.
    width: usize,
}

impl Column {
    pub(crate) fn left(header: &'static str, cells: impl IntoIterator<Item = Text>) -> Self {
        let cells: Vec<_> = cells.into_iter().collect();
        let widest = cells.iter().map(Text::width).max().unwrap_or(0);
        let width = if widest == 0 { 0 } else { widest.max(Text::plain(header).width()) };
        Self { header, cells, right_aligned: false, rank: 0, width }
    }

    pub(crate) fn right(header: &'static str, cells: impl IntoIterator<Item = Text>) -> Self {
        Self { right_aligned: true, ..Self::left(header, cells) }
    }

    /// Columns get room by rising rank.
    pub(crate) fn rank(self, rank: u8) -> Self {
        Self { rank, ..self }
    }

    /// Shows the column only where it crowds nothing.
    pub(crate) fn spare(self) -> Self {
        self.rank(SPARE)
    }
}

pub(crate) struct Table {
    key: Column,
    /// The first column gives up what it has beyond this width before another column is dropped.
    key_needs: usize,
    columns: Vec<Column>,
    /// Lines across the whole table, each with the row that it stands above.
    banners: Vec<(usize, Text)>,
}

/// A column's place on the line.
struct Slot {
    column: usize,
    gap: usize,
    width: usize,
}

impl Table {
    pub(crate) fn new(key: Column, key_needs: usize) -> Self {
        Self { key, key_needs, columns: Vec::new(), banners: Vec::new() }
    }

    /// Adds the columns that have something to show.
    pub(crate) fn with(mut self, columns: impl IntoIterator<Item = Column>) -> Self {
        self.columns.extend(columns.into_iter().filter(|column| column.width > 0));
        self
    }

    pub(crate) fn banners(self, banners: Vec<(usize, Text)>) -> Self {
        Self { banners, ..self }
    }

    pub(crate) fn has_figures(&self) -> bool {
        !self.columns.is_empty()
    }

    pub(crate) fn write(mut self, page: &mut Page) {
        let width = page.view().width;
        if !page.view().full {
            let (key_width, slots) = self.choose_columns(width);
            return self.write_rows(page, key_width, &slots);
        }
        let key_width = self.key.width.min(width / 5 * 3);
        for (part, slots) in self.split_columns(width - key_width).iter().enumerate() {
            if part > 0 {
                page.line(Text::default());
            }
            self.write_rows(page, key_width, slots);
        }
    }

    fn choose_columns(&self, width: usize) -> (usize, Vec<Slot>) {
        let mut by_rank: Vec<usize> = (0..self.columns.len()).collect();
        by_rank.sort_by_key(|&column| self.columns[column].rank);
        let key_needs = self.key.width.min(self.key_needs).min(width / 2);
        let (mut slots, mut used) = (Vec::new(), 0);
        for column in by_rank {
            let slot = Slot { column, gap: 1, width: self.columns[column].width.min(WIDEST_CELL) };
            let reserved = match self.columns[column].rank {
                SPARE => self.key.width + slots.len() + 1,
                _ => key_needs,
            };
            if reserved + used + slot.gap + slot.width <= width {
                used += slot.gap + slot.width;
                slots.push(slot);
            }
        }
        slots.sort_by_key(|slot| slot.column);

        let key_width = self.key.width.min(width - used);
        let mut slack = width - used - key_width;
        // Text that starts right after a number needs the wider gap most.
        for right_aligned in [false, true] {
            for slot in
                slots.iter_mut().filter(|slot| self.columns[slot.column].right_aligned == right_aligned)
            {
                slot.gap += slack.min(1);
                slack = slack.saturating_sub(1);
            }
        }
        (key_width, slots)
    }

    fn split_columns(&self, room: usize) -> Vec<Vec<Slot>> {
        const GAP: usize = 2;
        let (mut parts, mut slots, mut used) = (Vec::new(), Vec::new(), 0);
        for (position, column) in self.columns.iter().enumerate() {
            let width = column.width.min(room - GAP);
            if used + GAP + width > room {
                parts.push(take(&mut slots));
                used = 0;
            }
            slots.push(Slot { column: position, gap: GAP, width });
            used += GAP + width;
        }
        parts.push(slots);
        parts
    }

    fn write_rows(&mut self, page: &mut Page, key_width: usize, slots: &[Slot]) {
        let header = |column: &Column| Text::styled(Style::Faint, column.header);
        let headers = slots.iter().map(|slot| header(&self.columns[slot.column])).collect();
        self.write_row(page, (header(&self.key), key_width), headers, slots);

        let mut next_banner = 0;
        for row in 0..self.key.cells.len() {
            while let Some((_, banner)) = self.banners.get(next_banner).filter(|(above, _)| *above == row) {
                if page.view().full {
                    page.paragraph(banner.clone())
                } else {
                    page.line(banner.clone())
                }
                next_banner += 1;
            }
            let cells = slots.iter().map(|slot| take(&mut self.columns[slot.column].cells[row])).collect();
            self.write_row(page, (self.key.cells[row].clone(), key_width), cells, slots);
        }
    }

    fn write_row(&self, page: &mut Page, (key, key_width): (Text, usize), cells: Vec<Text>, slots: &[Slot]) {
        let full = page.view().full;
        let lines_of =
            |cell: Text, width| if full { cell.wrap(width) } else { vec![cell.fit(width)] }.into_iter();
        let mut key = lines_of(key, key_width);
        let mut cells: Vec<_> =
            cells.into_iter().zip(slots).map(|(cell, slot)| lines_of(cell, slot.width)).collect();
        let height = cells.iter().map(ExactSizeIterator::len).fold(key.len(), usize::max);
        for _ in 0..height {
            let mut line = key.next().unwrap_or_default();
            let mut owed = key_width.saturating_sub(line.width());
            for (lines, slot) in cells.iter_mut().zip(slots) {
                let cell = lines.next().unwrap_or_default();
                let padding = slot.width.saturating_sub(cell.width());
                let before = if self.columns[slot.column].right_aligned { padding } else { 0 };
                line = line.then(Style::Plain, " ".repeat(owed + slot.gap + before)).join(cell);
                owed = padding - before;
            }
            page.line(line);
        }
    }
}
