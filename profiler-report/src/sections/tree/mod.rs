//! The layer tree. The rows below a row add up to it.

mod cut;
mod fold;
mod outliers;
mod rest;

use profiler_model::profile::OTHER;

use self::cut::{Content, Row};
use self::fold::{Node, Role, TOP};
use self::outliers::Outlier;
use super::layer_columns::LayerColumns;
use super::{Context, cells, lists};
use crate::Sort;
use crate::document::{Block, Document, Elide, Style, Table, Text};
use crate::rows::{LayerRow, Period, Sums};
use crate::slices::{pick, sum};
use crate::units;

const NAME_COLUMNS: usize = 36;
/// Under a filter the roots are whole paths.
const PATH_COLUMNS: usize = 44;
const NAMED_OUTLIERS: usize = 3;
const PERIODS: usize = 3;

/// Writes the tree in at most `limit` rows.
pub(super) fn write(context: &Context, limit: Option<usize>, out: &mut Document) {
    let layers = &context.rows.layers;
    let Some(first) = layers.first() else { return };
    let mut periods = context.periods.longest(if context.view.full { 2 * PERIODS } else { PERIODS });
    let whole = context.periods.whole;
    if !context.periods.are_phases()
        && whole.models().iter().all(|&model| whole.layers[model].sums.calls <= 1)
    {
        periods.clear();
    }
    let tree = Tree::new(context, &periods);
    let common_calls =
        Some(first.sums.calls).filter(|&calls| layers.iter().all(|layer| layer.sums.calls == calls));
    let headers = pick(&periods, |&(period, _)| Some(context.periods.name(period).unwrap_or("a pass")));
    let mut columns = LayerColumns {
        context,
        sort: context.view.sort.unwrap_or(Sort::Order),
        calls_in_caption: common_calls.is_some(),
        any_flops: false,
        passes: Some(&headers),
    };
    let any_flops = layers.iter().any(|layer| layer.sums.flops.is_some());
    let mut table =
        Table::new("layer: kind", if context.view.filter.is_some() { PATH_COLUMNS } else { NAME_COLUMNS });
    let mut cut = 0;
    for row in &cut::rows(&tree.nodes, limit, context.view.depth) {
        table.row(tree.label(row));
        match &row.content {
            &(Content::Node(node) | Content::Closed(node)) => {
                let Node { role, sums, layers, each_ns, .. } = &tree.nodes[node];
                columns.any_flops = any_flops && (matches!(role, Role::Layers) || sums.flops.is_some());
                columns.write(&mut table, sums, layers, each_ns);
            }
            Content::Rest(parent, cut) => {
                let (sums, each_ns) = rest::figures(context, &tree.nodes, *parent, cut);
                columns.any_flops = sums.flops.is_some();
                columns.write(&mut table, &sums, &[], &each_ns);
            }
        }
        cut += tree.cut_layers(row);
    }
    out.heading("Layers", caption(context, common_calls, &periods));
    out.add(table);
    write_outliers(layers, &tree.outliers, out);
    write_other_rows(layers, out);
    if cut > 0 && limit.is_some() {
        lists::cut_notice(&format!("Cut to fit, the fastest first: {}.", units::counted(cut, "layer")), out);
    }
    if periods.len() < context.periods.all.len() && context.periods.are_phases() {
        let more = units::counted(context.periods.all.len() - periods.len(), "shorter phase");
        out.paragraph(Style::Faint, format!("The sums also cover {more}."));
    }
    out.push(Block::Legend);
}

fn caption(context: &Context, common_calls: Option<u64>, periods: &[(Period, u64)]) -> String {
    let layers = &context.rows.layers;
    let mut caption = units::counted(layers.len(), "layer");
    if context.periods.are_phases() {
        return caption + "; a mean pass in each phase, then sums over all phases";
    }
    if let Some(count) = common_calls {
        let each = if layers.len() > 1 { " each" } else { "" };
        caption += &format!(" with {}{each}", units::counted(count, "call"));
    }
    let trains = layers.iter().any(|row| row.layer.backward.is_some());
    caption
        + if periods.is_empty() { "; sums over all calls" } else { "; a mean pass, then sums over all calls" }
        + if trains { ", both ways" } else { "" }
}

struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    /// For each node, how many layers it and those below it stand for.
    sizes: Vec<u64>,
    outliers: Vec<Outlier>,
}

impl<'a> Tree<'a> {
    fn new(context: &Context<'a>, periods: &[(Period, u64)]) -> Self {
        let mut nodes = fold::build(context, periods);
        let mut sizes = vec![0; nodes.len()];
        for position in (0..nodes.len()).rev() {
            let Node { layers, wrapped, children, .. } = &nodes[position];
            sizes[position] = (layers.len() + wrapped.len()) as u64 + sum(children, |&child| sizes[child]);
            if let Some(sort) = context.view.sort {
                let order =
                    sort.order(&pick(children, |&child| Some((&*nodes[child].name, nodes[child].sums))));
                nodes[position].children = pick(&order, |&place| Some(children[place]));
            }
        }
        Self { outliers: outliers::find(context, &nodes), nodes, sizes }
    }

    fn cut_layers(&self, row: &Row) -> u64 {
        let cut = match &row.content {
            Content::Node(_) => return 0,
            Content::Closed(node) => &self.nodes[*node].children,
            Content::Rest(_, cut) => cut,
        };
        sum(cut, |&node| self.sizes[node])
    }

    fn label(&self, row: &Row) -> Text {
        let mut text = Text::styled(Style::Faint, &*row.guides);
        let cut = self.cut_layers(row);
        let position = match &row.content {
            &(Content::Node(position) | Content::Closed(position)) => position,
            Content::Rest(parent, nodes) => return text.join(rest::label(&self.nodes, *parent, nodes, cut)),
        };
        let node = &self.nodes[position];
        text = text.join(match node.role {
            Role::Layers => layer_label(node),
            Role::WholeBackward => Text::plain(&*node.name).legend("(backward): timed only as a whole"),
            Role::Call(row) if row.only_moves_data() => cells::label(&row),
            Role::Call(row) => cells::label(&row).then(Style::Faint, format!(" [{}]", row.type_name())),
        });
        if cut > 0 {
            text = text.then(Style::Faint, format!(" +{cut}")).legend("+n: layers cut below");
        }
        if matches!(row.content, Content::Node(_)) && rest::children_overlap(&self.nodes, position) {
            text = text
                .then(Style::Accent, " ∥")
                .legend("∥ its children add up to more: they ran at once, or its last call is unfinished");
        }
        if self.outliers.iter().take(NAMED_OUTLIERS).any(|outlier| outlier.node == position) {
            text = text.then(Style::Warning, " !");
        }
        text
    }
}

fn layer_label(node: &Node) -> Text {
    // Under a filter a root's name is a path, whose end says most.
    let mut text = if node.parent == TOP { Text::path(&node.name) } else { Text::name(&node.name) };
    if node.joined {
        text = text.legend("a › b: a wrapper with its only child");
    }
    if let Some(repeats) = node.repeats {
        text = text
            .then(Style::Accent, format!(" ×{repeats}"))
            .legend("×n: summed over n twins, as are the rows below");
    }
    let names_kind =
        node.name.strip_prefix(node.kind).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"));
    if !node.kind.is_empty() && !names_kind {
        text = text.then(Style::Faint, ": ").then(Style::Faint, node.kind).elide(Elide::Kind);
    }
    if let Some((some, all)) = node.only_in {
        text = text.then(Style::Faint, format!(" (in {some} of {all})"));
    }
    text
}

fn write_outliers(layers: &[LayerRow], outliers: &[Outlier], out: &mut Document) {
    let (named, rest) = outliers.split_at(outliers.len().min(NAMED_OUTLIERS));
    for &Outlier { layer, ns, median_ns, others, .. } in named {
        let mut evidence =
            format!(" takes {}; its twins' median is {}", units::time(ns), units::time(median_ns));
        if others > 0 {
            evidence += &format!(" ({others} more slow)");
        }
        let path = Text::path(&layers[layer].layer.path);
        out.push(Block::Line(Text::styled(Style::Warning, "! ").join(path).then(Style::Plain, evidence)));
    }
    if !rest.is_empty() {
        lists::cut_notice(&format!("… {} with a slow twin.", units::counted(rest.len(), "more row")), out);
    }
}

/// These rows may be cut with their parents, so their sum always gets a line.
fn write_other_rows(layers: &[LayerRow], out: &mut Document) {
    let mut others: Option<Sums> = None;
    for row in layers.iter().filter(|row| row.layer.path.ends_with(OTHER)) {
        others.get_or_insert_default().add(&row.sums);
    }
    if let Some(Sums { calls, self_ns, .. }) = others {
        let figures = format!("{}, {} of self time", units::counted(calls, "call"), units::time(self_ns));
        out.paragraph(Style::Plain, format!("{OTHER} holds the layers past a limit: {figures}."));
    }
}
