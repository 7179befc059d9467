//! The native functions that sampling has found: in all rows, and in the groups of rows that use most CPU time.

use profiler_model::profile::{NativeFunction, OTHER};

use super::{Context, cells};
use crate::document::{Document, Style, Table, Text};
use crate::rows::native;
use crate::slices::{pick, sort_falling};
use crate::units;

const IN_ALL: usize = 6;
const GROUPS: usize = 3;
const IN_A_GROUP: usize = 3;
const NAME_COLUMNS: usize = 70;

pub(super) fn write(context: &Context, out: &mut Document) {
    let all = &context.profile.totals.functions;
    let samples = context.profile.cpu_samples.as_ref();
    if all.is_empty() && samples.is_none() {
        return;
    }
    let limit = |ample| if context.view.full { usize::MAX } else { context.limit(ample) };
    let whole_ns = NativeFunction::total_ns(all);
    let mut table = Table::new("function", NAME_COLUMNS);
    // Whoever has asked for samples wants these, however short room is.
    write_list(Text::styled(Style::Strong, "All rows"), all, limit(IN_ALL).max(IN_ALL), &mut table);
    for (name, functions) in groups(context).iter().take(limit(GROUPS)) {
        let cpu_ns = NativeFunction::total_ns(functions);
        // A single group would only repeat all rows.
        if cpu_ns < whole_ns {
            let share = format!(" ({} of all)", units::percent(cpu_ns as f64 / whole_ns as f64));
            write_list(name.clone().then(Style::Faint, share), functions, limit(IN_A_GROUP), &mut table);
        }
    }
    let mut caption = String::from("by CPU time on all threads");
    if let Some(samples) = samples {
        caption += &format!(", from {}", units::counted(samples.count as usize, "sample"));
        for (name, functions) in [("Ambiguous", &samples.ambiguous), ("Outside every row", &samples.outside)]
        {
            // Beside the rows' own time, a little is no news.
            if context.view.full || NativeFunction::total_ns(functions) > whole_ns / 10 {
                write_list(Text::styled(Style::Strong, name), functions, limit(IN_A_GROUP), &mut table);
            }
        }
    }
    out.heading("Native functions", caption);
    out.add(table);
    if all.is_empty() {
        out.paragraph(
            Style::Plain,
            "No sample fell in a row. There is one for every 1 to 10 ms of CPU time.",
        );
    }
}

/// Layers by kind and direction, and operations and scopes by name, by falling CPU time.
fn groups(context: &Context) -> Vec<(Text, Vec<NativeFunction>)> {
    let mut kinds = context.rows.kinds();
    kinds.append(&mut pick(&context.rows.all, |row| context.rows.is_whole_backward(row).then(|| vec![*row])));
    let mut groups = pick(&kinds, |rows| {
        let first = rows.iter().find(|row| !row.pass.functions.is_empty())?;
        let label = cells::kind(first);
        let lists = pick(rows, |row| Some(&row.pass.functions[..]));
        Some((label, native::together(&lists, NativeFunction::MOST_LISTED)))
    });
    sort_falling(&mut groups, |(_, functions)| NativeFunction::total_ns(functions) as f64);
    groups
}

/// A row for the list as a whole, and one below it for each of its first functions.
fn write_list(title: Text, functions: &[NativeFunction], limit: usize, table: &mut Table) {
    let whole_ns = NativeFunction::total_ns(functions);
    if whole_ns == 0 {
        return;
    }
    table.row(title);
    table.right("CPU", units::time(whole_ns));
    table.right("share", "");
    for function in functions.iter().take(limit) {
        let name = if function.name == OTHER { Text::plain(OTHER) } else { Text::name(&function.name) };
        table.row(cells::indented(name));
        table.right("CPU", units::time(function.cpu_ns));
        table.right("share", units::percent(function.cpu_ns as f64 / whole_ns as f64));
    }
}
