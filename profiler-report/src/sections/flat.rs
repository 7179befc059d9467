//! The report with every row in flat tables, which is what Markdown can show.

use profiler_model::profile::{Finding, Layer, Profile, Steps};

use super::context::with_context;
use super::findings::{all_clear, grades, path_caption, severity};
use super::{cells, device, lists, memory, steps, summary};
use crate::View;
use crate::document::phrases::place;
use crate::document::{Block, Document, Style, Table, Text};
use crate::redact::Redacted;
use crate::rows::{Row, Rows, Sums, is_partial, readings};
use crate::units;

#[inline]
pub(crate) fn report(profile: &Redacted) -> Document {
    let rows = &Rows::of(profile);
    let mut document = Document::default();
    let out = &mut document;
    out.push(Block::Title(match &profile.run.program {
        Some(program) => Text::plain("Profile of ").join(Text::name(program)),
        None => Text::plain("Profile"),
    }));
    out.field("Phase", profile.run.phase.as_deref().map(Text::name));
    with_context(profile, &View::new().unfold(true), &mut |context| {
        summary::write(&context, out);
        summary::write_totals(&context, out);
    });
    write_findings(profile, out);
    write_critical_path(profile, out);
    for (title, of_type) in
        [("Layers", rows.layer_passes()), ("Operations", rows.ops()), ("Scopes", rows.scopes())]
    {
        let mut table = Table::new("Name", 0);
        for row in of_type.iter().filter(|row| !row.is_checkpoint()) {
            write_row(row, rows, &mut table);
        }
        out.section(title, "", table);
    }
    with_context(profile, &View::new(), &mut |context| device::write(&context, out));
    if let Some(steps) = &profile.steps {
        write_steps(steps, out);
    }
    write_phases(profile, out);
    write_health(profile, out);
    let mut heap = memory::fields(&profile.memory);
    if !heap.blocks.is_empty() {
        out.heading("Memory", "");
        out.blocks.append(&mut heap.blocks);
    }
    if !profile.never_ran.is_empty() {
        out.heading("Annotated but never ran", "");
    }
    for function in &profile.never_ran {
        out.push(Block::Bullet(0, Text::name(&function.name)));
    }
    lists::write_notes(profile, out);
    document
}

#[inline]
fn write_findings(profile: &Profile, out: &mut Document) {
    if let Some(text) = all_clear(profile) {
        out.heading("Findings", "");
        out.paragraph(Style::Plain, text);
    } else if !profile.findings.is_empty() {
        out.heading("Findings", "");
    }
    for (number, finding) in (1..).zip(&profile.findings) {
        write_finding(number, finding, out);
    }
}

#[inline]
fn write_finding(number: usize, finding: &Finding, out: &mut Document) {
    let title = format!("{number}. {} ({})", finding.title, severity(finding.severity));
    let mut text = Text::styled(Style::Strong, title);
    let places = finding.path.iter().cloned().chain(finding.source.as_ref().map(place));
    for (lead, place) in [" in ", ", "].into_iter().zip(places) {
        text = text.then(Style::Plain, lead).join(Text::name(&place));
    }
    out.push(Block::Paragraph(text.then(Style::Plain, format!(": {}", finding.message.trim()))));
    let Some(recommendation) = &finding.recommendation else { return };
    out.paragraph(Style::Plain, format!("{} ({}.)", recommendation.advice, grades(recommendation)));
    if let Some(example) = &recommendation.example {
        out.push(Block::Code(example.clone()));
    }
}

#[inline]
fn write_critical_path(profile: &Profile, out: &mut Document) {
    let Some(path) = &profile.critical_path else { return };
    out.heading("Critical path", format!("it is {}", path_caption(path)));
    let mut write = |depth, name: &str, ns, share| {
        let figures = format!(" {} ({})", units::time(ns), units::percent(share));
        out.push(Block::Bullet(depth, Text::name(name).then(Style::Plain, figures)));
    };
    for stage in &path.stages {
        write(0, &stage.name, stage.total_ns, stage.share);
        for link in &stage.chain {
            write(1, &link.name, link.total_ns, link.share);
        }
    }
}

#[inline]
fn write_row(row: &Row, rows: &Rows, table: &mut Table) {
    let Row { pass, backward, .. } = *row;
    let sums = row.sums();
    let layer = row.layer();
    let origins = [
        sums.supplied.then(|| "by the program".into()),
        sums.launch_time.then(|| "launch only".into()),
        sums.host_ns.map(|ns| format!("by the device (host {})", units::time(ns))),
        sums.time_partial.then(|| "in part".into()),
        sums.blurred.then(|| "blurred by fusion".into()),
    ];
    let is_counted = sums.flops.is_some_and(|flops| flops > 0 || !sums.flops_partial);
    table.row(Text::name(row.name()));
    table.left("Kind", row.kind().map(Text::name));
    table.left("Pass", row.direction());
    table.right("Calls", units::exact(pass.calls));
    table.right("Time", units::time(pass.total_ns));
    table.left("Timed", units::joined(", ", &origins));
    table.right("Share", units::percent(rows.share(pass.total_ns)));
    table.right("Self", if pass.interleaved { "?".into() } else { units::time(pass.self_ns) });
    table.right("p50", pass.latency.as_ref().map(|latency| units::time(latency.p50_ns)));
    table.right("p99", pass.latency.as_ref().map(|latency| units::time(latency.p99_ns)));
    table.right("Cores", cells::cores(&sums));
    table.left("Output", pass.output_shapes.first().map(|shape| units::shape(shape)));
    table.right("Params", layer.map(params).unwrap_or_default());
    table.right("FLOPs", if is_counted { cells::flops(&sums) } else { "not counted".into() });
    table.right("Allocated", cells::bytes(pass.allocated_bytes));
    table.right("Peak", cells::bytes(pass.peak_bytes));
    table.right(
        "Activations",
        layer.and_then(|layer| cells::bytes(layer.activation_bytes.filter(|_| !backward))),
    );
    table.right("Gradients", layer.and_then(|layer| cells::bytes(layer.gradient_bytes.filter(|_| backward))));
}

#[inline]
fn params(layer: &Layer) -> Text {
    match (layer.total_params, is_partial(layer.params_complete)) {
        (None | Some(0), true) => "not counted".into(),
        (params, is_partial) => {
            cells::at_least(params.map(|params| units::amount(params as f64)), is_partial)
        }
    }
}

#[inline]
fn write_steps(steps: &Steps, out: &mut Document) {
    out.heading("Steps", "");
    out.push(Block::Bullet(0, steps::caption(steps).into()));
    steps::write_fields(steps, out);
    let mut table = Table::new("Part", 0);
    for (name, ns) in steps::parts(&steps.split, &Vec::from_iter(&steps.split.other)) {
        let Some(each_ns) = ns.checked_div(steps.timed_count()) else { return };
        table.row(Text::name(name));
        table.right("A step", units::time(each_ns));
        table.right("Share", units::percent(ns as f64 / steps.total_ns.max(1) as f64));
    }
    out.add(table);
}

#[inline]
fn write_phases(profile: &Profile, out: &mut Document) {
    let mut table = Table::new("Phase", 0);
    for phase in &profile.phases {
        let sums = Sums::of_phase(phase);
        table.row(Text::name(&phase.name));
        table.right("Times", phase.pass.as_ref().map(|pass| units::exact(pass.calls)));
        table.right("Wall time", phase.pass.as_ref().map(|pass| units::time(pass.total_ns)));
        table.right("In calls", units::time(sums.total_ns));
        table.right("FLOPs", cells::phase_flops(&sums));
        table.right("Peak", cells::bytes(sums.peak_bytes));
    }
    out.section("Phases", "", table);
}

#[inline]
fn write_health(profile: &Profile, out: &mut Document) {
    let mut table = Table::new("Tensors", 0);
    for layer in &profile.layers {
        for (tensors, values) in layer.health.iter().flat_map(readings) {
            table.row(Text::name(&layer.path).then(Style::Plain, format!(" {tensors}")));
            table.right("Mean magnitude", values.mean_magnitude.map(units::number));
            table.right("Std dev", values.std_dev.map(units::number));
            table.right("L2 norm", values.l2_norm.map(units::number));
            table.right("Zeros", values.sparsity.map(units::percent));
            table.right("NaN", units::exact(values.nans));
            table.right("Infinite", units::exact(values.infinities));
        }
    }
    out.section("Tensor health", "", table);
}
