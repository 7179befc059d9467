//! What a device ran for the costliest rows, and where it waited.

use profiler_model::profile::{DeviceWork, OTHER};

use super::{Context, MATTERS, cells};
use crate::document::{Document, Style, Table, Text};
use crate::rows::Row;
use crate::slices::{pick, sort_falling};
use crate::units;

const ROWS: usize = 4;
const KERNELS_IN_A_ROW: usize = 2;
const NAME_COLUMNS: usize = 70;

pub(super) fn write(context: &Context, out: &mut Document) {
    let rows = pick(&context.joined.all, |row| Some((row, row.pass.device.as_deref()?)));
    write_kernels(context, &rows, out);
    write_idle(context, &rows, out);
}

fn limit(context: &Context, ample: usize) -> usize {
    if context.view.full { usize::MAX } else { context.limit(ample) }
}

fn write_kernels(context: &Context, rows: &[(&Row, &DeviceWork)], out: &mut Document) {
    // A row's kernels include those of its children.
    let launches_itself = |row: &Row| row.pass.self_ns >= row.pass.total_ns / 2;
    let mut rows =
        pick(rows, |&(row, work)| (!work.kernels.is_empty() && launches_itself(row)).then_some((row, work)));
    sort_falling(&mut rows, |(row, _)| row.pass.self_ns as f64);
    let mut table = Table::new("row, and its kernels", NAME_COLUMNS);
    for &(row, work) in rows.iter().take(limit(context, ROWS)) {
        let sums = row.sums();
        table.row(cells::label(row));
        table.right("launches", work.launches.map(|launches| cells::calls(context, launches)));
        table.right("time", cells::time(sums.total_ns, &sums));
        table.right("copied", cells::bytes(work.copied_bytes.filter(|&bytes| bytes > 0))).rank(1);
        table.right("alloc", cells::bytes(work.allocated_bytes.filter(|&bytes| bytes > 0))).rank(2);
        for kernel in work.kernels.iter().take(limit(context, KERNELS_IN_A_ROW)) {
            table.row(cells::indented(if kernel.name == OTHER {
                Text::plain(OTHER)
            } else {
                Text::name(&kernel.name)
            }));
            table.right("launches", cells::calls(context, kernel.launches));
            table.right("time", cells::time(kernel.total_ns, &sums));
        }
    }
    out.section("Kernels", "of the rows that cost the device most", table);
}

fn write_idle(context: &Context, rows: &[(&Row, &DeviceWork)], out: &mut Document) {
    let Some(span_ns) = context.profile.device_time.as_ref().map(|whole| whole.span_ns.max(1)) else {
        return;
    };
    let share = |ns: u64| ns as f64 / span_ns as f64;
    let mut rows =
        pick(rows, |&(row, work)| (share(work.self_idle_ns) >= MATTERS).then_some((row, work.self_idle_ns)));
    sort_falling(&mut rows, |&(_, ns)| ns as f64);
    let mut table = Table::new("before the work of", NAME_COLUMNS);
    for &(row, ns) in rows.iter().take(limit(context, ROWS)) {
        table.row(cells::label(row));
        table.right("idle", units::time(ns));
        table.right("share", Text::styled(Style::Plain, units::percent(share(ns))));
        table.right("a call", ns.checked_div(row.pass.calls).map(units::time)).rank(1);
    }
    out.section("Idle device", "where it waited for the host", table);
}
