//! GitHub-flavoured Markdown. Names are code spans, so that none becomes a link, a mention or HTML.

mod findings;

use std::io::{self, Write};

use profiler_model::profile::{Phase, Profile, Steps};

use super::rows::{self, Row};
use crate::document::printable;
use crate::redact::Redacted;
use crate::terminal::layout::Text;
use crate::terminal::{cells, memory, phases, steps, summary_lines, units, whole_ns};

/// A header, whether the column holds figures, and a cell from a row and the whole run's time.
type Column = (&'static str, bool, fn(&Row, u64) -> Option<String>);

const COLUMNS: &[Column] = &[
    ("Name", false, |row, _| Some(code(row.of.name()))),
    ("Kind", false, |row, _| Some(code(&row.kind()?))),
    ("Pass", false, |row, _| Some(row.direction()?.into())),
    ("Calls", true, |row, _| Some(units::exact(row.pass.calls))),
    ("Time", true, |row, _| Some(units::time(row.pass.total_ns))),
    ("Timed", false, |row, _| origin(row)),
    ("Share", true, |row, whole| Some(prose(&units::percent(row.pass.total_ns as f64 / whole as f64)))),
    ("Self", true, |row, _| Some(units::time(row.pass.self_ns))),
    ("p50", true, |row, _| Some(units::time(row.pass.latency.as_ref()?.p50_ns))),
    ("p99", true, |row, _| Some(units::time(row.pass.latency.as_ref()?.p99_ns))),
    ("Cores", true, |row, _| {
        Some(format!("{:.2}", row.pass.cpu_ns? as f64 / row.pass.total_ns.max(1) as f64))
    }),
    ("Output", false, |row, _| Some(units::shape(row.pass.output_shapes.first()?))),
    ("Params", true, |row, _| Some(units::amount(row.layer()?.total_params? as f64))),
    ("FLOPs", true, |row, _| Some(flops(row))),
    ("Allocated", true, |row, _| Some(units::bytes(row.pass.allocated_bytes? as f64))),
    ("Peak", true, |row, _| Some(units::bytes(row.pass.peak_bytes? as f64))),
    ("Activations", true, |row, _| {
        Some(units::bytes(row.layer()?.activation_bytes.filter(|_| !row.backward)? as f64))
    }),
    ("Gradients", true, |row, _| {
        Some(units::bytes(row.layer()?.gradient_bytes.filter(|_| row.backward)? as f64))
    }),
];

pub(super) fn write(profile: &Redacted, out: &mut dyn Write) -> io::Result<()> {
    match &profile.run.program {
        Some(program) => writeln!(out, "# Profile of {}\n", span(program))?,
        None => writeln!(out, "# Profile\n")?,
    }
    if let Some(phase) = &profile.run.phase {
        writeln!(out, "- **Phase:** {}", span(phase))?;
    }
    for (label, text) in summary_lines(profile) {
        let text = match text.rsplit_once(", ").filter(|_| label == "Slowest") {
            Some((path, time)) => format!("{}, {}", span(path), prose(time)),
            None => prose(&text),
        };
        writeln!(out, "- **{label}:** {text}")?;
    }
    findings::write(profile, out)?;

    let (rows, whole_ns) = (rows::all(profile), whole_ns(profile).max(1));
    for (title, sort) in [("Layers", "layer"), ("Operations", "op"), ("Scopes", "scope")] {
        let rows: Vec<_> = rows.iter().filter(|row| row.sort() == sort).collect();
        if !rows.is_empty() {
            writeln!(out, "\n## {title}\n")?;
            write_table(out, &rows, whole_ns)?;
        }
    }
    profile.steps.iter().try_for_each(|steps| write_steps(out, steps))?;
    write_phases(out, &profile.phases)?;
    write_health(out, profile)?;
    write_list(out, "Memory", labelled(memory::lines(&profile.memory)))?;
    write_list(
        out,
        "Annotated but never ran",
        profile.never_ran.iter().map(|function| span(&function.name)).collect(),
    )?;
    write_list(out, "Notes", profile.notes.iter().map(|note| prose(&note.message)).collect())
}

fn write_list(out: &mut dyn Write, title: &str, items: Vec<String>) -> io::Result<()> {
    if !items.is_empty() {
        writeln!(out, "\n## {title}\n")?;
    }
    items.iter().try_for_each(|item| writeln!(out, "- {item}"))
}

/// Leaves out the columns that no row fills.
fn write_table(out: &mut dyn Write, rows: &[&Row], whole_ns: u64) -> io::Result<()> {
    let columns: Vec<_> =
        COLUMNS.iter().filter(|(.., cell)| rows.iter().any(|row| cell(row, whole_ns).is_some())).collect();
    let mut write_line = |cell: &dyn Fn(&Column) -> String| {
        writeln!(out, "| {} |", columns.iter().map(|column| cell(column)).collect::<Vec<_>>().join(" | "))
    };
    write_line(&|&(header, ..)| header.into())?;
    write_line(&|&(_, figures, _)| if figures { "--:" } else { ":--" }.into())?;
    rows.iter().try_for_each(|row| write_line(&|(.., cell)| cell(row, whole_ns).unwrap_or_default()))
}

fn labelled(lines: Vec<(&str, Text)>) -> Vec<String> {
    lines.into_iter().map(|(label, text)| format!("**{label}:** {}", prose(&text.to_plain()))).collect()
}

/// A table with names in its first column and figures in the others. Nothing, if it has no rows.
fn write_grid<const N: usize>(
    out: &mut dyn Write,
    before: &str,
    headers: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_some() {
        writeln!(out, "{before}\n| {} |\n| :-- |{}", headers.join(" | "), " --: |".repeat(N - 1))?;
    }
    rows.try_for_each(|row| writeln!(out, "| {} |", row.join(" | ")))
}

fn write_steps(out: &mut dyn Write, steps: &Steps) -> io::Result<()> {
    write_list(out, "Steps", [vec![steps::caption(steps)], labelled(steps::lines(steps))].concat())?;
    let parts = steps::parts(&steps.split).into_iter().filter_map(|(name, ns)| {
        let share = units::percent(ns as f64 / steps.total_ns.max(1) as f64);
        Some([code(name), units::time(ns.checked_div(steps.timed_count())?), prose(&share)])
    });
    write_grid(out, "", ["Part", "A step", "Share"], parts)
}

fn write_phases(out: &mut dyn Write, all: &[Phase]) -> io::Result<()> {
    let rows = all.iter().map(|phase| {
        let cells = [
            Some(code(&phase.name)),
            phase.pass.as_ref().map(|pass| units::exact(pass.calls)),
            phase.pass.as_ref().map(|pass| units::time(pass.total_ns)),
            Some(units::time(phase.totals.total_ns)),
            phases::flops(phase).map(units::amount),
            phases::peak_bytes(phase).map(|bytes| units::bytes(bytes as f64)),
        ];
        cells.map(Option::unwrap_or_default)
    });
    write_grid(out, "\n## Phases\n", ["Phase", "Times", "Wall time", "In calls", "FLOPs", "Peak"], rows)
}

fn write_health(out: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    let number = |value: Option<f64>| value.map(units::number).unwrap_or_default();
    let rows = profile.layers.iter().flat_map(|layer| {
        layer.health.iter().flat_map(crate::rows::readings).map(|(tensors, values)| {
            [
                format!("{} {tensors}", code(&layer.path)),
                number(values.mean_magnitude),
                number(values.std_dev),
                number(values.l2_norm),
                values.sparsity.map(|share| prose(&units::percent(share))).unwrap_or_default(),
                units::exact(values.nans),
                units::exact(values.infinities),
            ]
        })
    });
    let headers = ["Tensors", "Mean magnitude", "Std dev", "L2 norm", "Zeros", "NaN", "Infinite"];
    write_grid(out, "\n## Tensor health\n", headers, rows)
}

fn origin(row: &Row) -> Option<String> {
    let words = [
        (row.pass.supplied_calls > 0).then_some("by the program"),
        row.pass.launch_time.then_some("launch only"),
    ];
    words.into_iter().flatten().map(String::from).reduce(|first, second| first + ", " + &second)
}

fn flops(row: &Row) -> String {
    let partly_counted = cells::is_partly_counted(row.pass.counted_ns, row.pass.total_ns);
    match row.pass.flops.filter(|&flops| flops > 0 || !partly_counted) {
        Some(flops) => format!("{}{}", if partly_counted { "≥" } else { "" }, units::amount(flops as f64)),
        None => "not counted".into(),
    }
}

/// A code span in a table, where a bar ends the cell even inside the span.
pub(crate) fn code(name: &str) -> String {
    span(name).replace('|', "\\|")
}

fn span(name: &str) -> String {
    let name = printable(name.into());
    let longest_run = name.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    // Readers strip one space from each end of a span that has both.
    let pad =
        if name.is_empty() || name.starts_with(['`', ' ']) || name.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{pad}{name}{pad}{fence}")
}

/// The profiler's sentences put names between backticks. Those stay code, and the rest stays text.
pub(crate) fn prose(text: &str) -> String {
    let pieces: Vec<_> = text.trim().split('`').collect();
    let are_pairs = pieces.len() % 2 == 1 && !text.contains("``");
    if !are_pairs {
        return escape(text.trim());
    }
    let render =
        |(position, piece): (usize, &&str)| if position % 2 == 1 { span(piece) } else { escape(piece) };
    pieces.iter().enumerate().map(render).collect()
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for (position, character) in printable(text.into()).chars().enumerate() {
        if "\\`*_[]<>&|~#$".contains(character) || (position == 0 && "+-".contains(character)) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
