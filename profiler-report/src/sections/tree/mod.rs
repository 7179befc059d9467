//! The layer tree.

mod cut;
mod fold;
mod outliers;

use profiler_model::profile::OTHER;

use self::cut::{Content, Row};
use self::fold::{Node, TOP};
use self::outliers::Outlier;
use super::layer_columns::LayerColumns;
use super::{Context, lists};
use crate::Sort;
use crate::document::{Block, Document, Elide, Style, Table, Text};
use crate::rows::{LayerRow, Sums};
use crate::slices::{pick, sum};
use crate::units;

const NAME_COLUMNS: usize = 28;
/// Under a filter the roots are whole paths.
const PATH_COLUMNS: usize = 44;
const NAMED_OUTLIERS: usize = 3;

/// Writes the tree in at most `limit` rows.
pub(super) fn write(context: &Context, limit: Option<usize>, out: &mut Document) {
    let layers = &context.rows.layers;
    let Some(first) = layers.first() else { return };
    let tree = Tree::new(context);
    let common_calls =
        Some(first.sums.calls).filter(|&calls| layers.iter().all(|layer| layer.sums.calls == calls));
    let columns = LayerColumns {
        context,
        sort: context.view.sort.unwrap_or(Sort::Order),
        calls_in_caption: common_calls.is_some(),
        any_flops: layers.iter().any(|layer| layer.sums.flops.is_some()),
    };
    let mut table =
        Table::new("layer: kind", if context.view.filter.is_some() { PATH_COLUMNS } else { NAME_COLUMNS });
    let mut cut = 0;
    for row in
        &cut::rows(&tree.nodes, &pick(&tree.sums, |sums| Some(sums.total_ns)), limit, context.view.depth)
    {
        table.row(tree.label(row));
        match &row.content {
            &(Content::Node(node) | Content::Closed(node)) => {
                columns.write(&mut table, &tree.sums[node], &tree.nodes[node].layers);
            }
            Content::Rest(nodes) => {
                let mut sums = Sums::default();
                for &node in nodes {
                    sums.add(&tree.sums[node]);
                }
                columns.write(&mut table, &sums, &[]);
            }
        }
        cut += tree.cut_layers(row);
    }
    out.heading("Layers", caption(layers, common_calls));
    out.add(table);
    write_outliers(layers, &tree.outliers, out);
    write_other_rows(layers, out);
    if cut > 0 && limit.is_some() {
        lists::cut_notice(&format!("Cut to fit, the fastest first: {}.", units::counted(cut, "layer")), out);
    }
    out.push(Block::Legend);
}

fn caption(layers: &[LayerRow], common_calls: Option<u64>) -> String {
    let mut caption = units::counted(layers.len(), "layer");
    if let Some(count) = common_calls {
        caption += &format!(
            " with {}{}",
            units::counted(count, "call"),
            if layers.len() > 1 { " each" } else { "" }
        );
    }
    let trains = layers.iter().any(|row| row.layer.backward.is_some());
    caption
        + "; figures cover all calls"
        + if trains { ", children and both passes" } else { " and children" }
}

struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    sums: Vec<Sums>,
    /// For each node, how many layers it and those below it stand for.
    sizes: Vec<u64>,
    outliers: Vec<Outlier>,
}

impl<'a> Tree<'a> {
    fn new(context: &Context<'a>) -> Self {
        let mut nodes = fold::build(context);
        let sums = pick(&nodes, |node| Some(context.rows.sums(&node.layers, &node.wrapped)));
        let mut sizes = vec![0; nodes.len()];
        for position in (0..nodes.len()).rev() {
            let Node { layers, wrapped, children, .. } = &nodes[position];
            sizes[position] = (layers.len() + wrapped.len()) as u64 + sum(children, |&child| sizes[child]);
            if let Some(sort) = context.view.sort {
                let order = sort.order(&pick(children, |&child| Some((&*nodes[child].name, sums[child]))));
                nodes[position].children = pick(&order, |&place| Some(children[place]));
            }
        }
        Self { outliers: outliers::find(context, &nodes), nodes, sums, sizes }
    }

    fn cut_layers(&self, row: &Row) -> u64 {
        let cut = match &row.content {
            Content::Node(_) => return 0,
            Content::Closed(node) => &self.nodes[*node].children,
            Content::Rest(nodes) => nodes,
        };
        sum(cut, |&node| self.sizes[node])
    }

    fn label(&self, row: &Row) -> Text {
        let guides = Text::styled(Style::Faint, &*row.guides);
        let (Content::Node(position) | Content::Closed(position)) = row.content else {
            return guides
                .then(Style::Faint, format!("… {}", units::counted(self.cut_layers(row), "more layer")));
        };
        let node = &self.nodes[position];
        // Under a filter a root's name is a path, whose end says most.
        let mut text =
            guides.join(if node.parent == TOP { Text::path(&node.name) } else { Text::name(&node.name) });
        if node.joined {
            text = text.legend("a › b: a wrapper with its only child");
        }
        if let Some(repeats) = node.repeats {
            text = text
                .then(Style::Accent, format!(" ×{repeats}"))
                .legend("×n: summed over n twins, as are the rows below");
        }
        if !node.kind.is_empty() && node.kind != node.name {
            text = text.then(Style::Faint, ": ").then(Style::Faint, node.kind).elide(Elide::End);
        }
        if let Content::Closed(_) = row.content {
            text =
                text.then(Style::Faint, format!(" +{}", self.cut_layers(row))).legend("+n: layers cut below");
        }
        if self.outliers[..self.outliers.len().min(NAMED_OUTLIERS)]
            .iter()
            .any(|outlier| outlier.node == position)
        {
            text = text.then(Style::Warning, " !");
        }
        text
    }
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
