//! Tables that choose their columns by the room there is.
//!
//! The short view drops columns and elides cells. The full view continues in a further table and
//! wraps cells.

use std::mem::take;

use super::Page;
use crate::document::{Column, Elide, SPARE, Style, Table, Text};
use crate::slices::{pick, sort_by};

/// In the short view, no column is wider, but for the first and those of source paths.
const WIDEST_CELL: usize = 18;

/// A column's place on the line.
#[derive(Clone, Copy)]
struct Slot<'a> {
    column: &'a Column,
    position: usize,
    gap: usize,
    width: usize,
}

impl<'a> Slot<'a> {
    fn new(column: &'a Column, position: usize, gap: usize, widest: usize) -> Self {
        let mut width = Text::plain(&*column.header).width();
        for cell in &column.cells {
            width = width.max(cell.width());
        }
        Self { column, position, gap, width: width.min(widest) }
    }
}

pub(super) fn write(table: &Table, page: &mut Page) {
    let width = page.view.width;
    if !page.view.full {
        return write_rows(table, &choose_columns(table, width), false, page);
    }
    const GAP: usize = 2;
    let key = Slot::new(&table.key, 0, 0, width / 5 * 3);
    let mut slots = vec![key];
    let mut used = key.width;
    let mut continues = false;
    for column in &table.columns {
        let slot = Slot::new(column, 0, GAP, width - key.width - GAP);
        if used + GAP + slot.width > width {
            write_rows(table, &slots, continues, page);
            continues = true;
            page.line(Text::default());
            slots.truncate(1);
            used = key.width;
        }
        slots.push(slot);
        used += GAP + slot.width;
    }
    write_rows(table, &slots, continues, page);
}

fn choose_columns(table: &Table, width: usize) -> Vec<Slot<'_>> {
    let mut candidates = Vec::new();
    for column in &table.columns {
        let widest = if column.cells.iter().any(Text::has_whole_span) { usize::MAX } else { WIDEST_CELL };
        candidates.push(Slot::new(column, candidates.len(), 1, widest));
    }
    sort_by(&mut candidates, |one, other| one.column.rank.cmp(&other.column.rank));
    let mut key = Slot::new(&table.key, 0, 0, usize::MAX);
    let key_needs = key.width.min(table.key_needs).min(width / 2);
    let mut slots = Vec::new();
    let mut used = 0;
    for &slot in &candidates {
        let reserved = if slot.column.rank == SPARE { key.width + slots.len() + 1 } else { key_needs };
        if reserved + used + slot.gap + slot.width <= width {
            used += slot.gap + slot.width;
            slots.push(slot);
        }
    }
    sort_by(&mut slots, |one, other| one.position.cmp(&other.position));

    key.width = key.width.min(width - used);
    let mut slack = width - used - key.width;
    // Text that starts right after a number needs the wider gap most.
    for right_aligned in [false, true] {
        for slot in &mut slots {
            if slot.column.right_aligned == right_aligned && slack > 0 {
                slot.gap += 1;
                slack -= 1;
            }
        }
    }
    slots.insert(0, key);
    slots
}

/// A table that `continues` another leaves out the rows that have nothing in its columns.
fn write_rows(table: &Table, slots: &[Slot], continues: bool, page: &mut Page) {
    write_row(slots, &|column| Text::styled(Style::Faint, &*column.header).elide(Elide::Middle), page);
    let mut banners = &table.banners[..];
    for row in 0..table.key.cells.len() {
        if continues && slots[1..].iter().all(|slot| slot.column.cells[row].width() == 0) {
            continue;
        }
        let (due, later) = banners.split_at(banners.partition_point(|&(above, _)| above <= row));
        banners = later;
        for (above, banner) in due {
            // All rows below an earlier banner were left out.
            if *above < due[due.len() - 1].0 {
                continue;
            }
            if page.view.full { page.paragraph(banner.clone()) } else { page.line(banner.clone()) }
        }
        write_row(slots, &|column| column.cells[row].clone(), page);
    }
}

fn write_row(slots: &[Slot], cell_in: &dyn Fn(&Column) -> Text, page: &mut Page) {
    let mut height = 0;
    let mut below = Vec::new();
    let mut cells = pick(slots, |slot| {
        let mut cell = cell_in(slot.column);
        if cell.has_whole_span() && cell.width() > slot.width {
            below.push(take(&mut cell));
        }
        let lines = if page.view.full { cell.wrap(slot.width) } else { vec![cell.fit(slot.width)] };
        height = height.max(lines.len());
        Some(lines)
    });
    for number in 0..height {
        let mut line = Text::default();
        let mut owed = 0;
        for (position, slot) in slots.iter().enumerate() {
            let cell = cells[position].get_mut(number).map(take).unwrap_or_default();
            let padding = slot.width.saturating_sub(cell.width());
            let before = if slot.column.right_aligned { padding } else { 0 };
            line = line.then(Style::Plain, " ".repeat(owed + slot.gap + before)).join(cell);
            owed = padding - before;
        }
        page.line(line);
    }
    for path in below {
        page.item(Text::plain("    "), path);
    }
}
