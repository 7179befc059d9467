//! The layer tree.

mod cut;
mod fold;
mod outliers;

use profiler_model::profile::{Layer, OTHER};

use self::cut::{Content, Row};
use self::fold::{Node, TOP};
use self::outliers::Outlier;
use super::layout::{Column, Elide, Page, Style, Table, Text};
use super::sums::{self, Sums, calls};
use super::{Context, cells, sum, units};
use crate::Sort;

const NAME_COLUMNS: usize = 28;
/// Under a filter the roots are whole paths.
const PATH_COLUMNS: usize = 44;
const NAMED_OUTLIERS: usize = 3;

/// Writes the tree in at most `limit` rows.
pub(super) fn write(context: &Context, limit: Option<usize>, page: &mut Page) {
    let layers = &context.profile.layers;
    let Some(first) = layers.first() else { return };
    let tree = Tree::new(context);
    let time_of = |node: &Node| sum(node.layers.iter().map(|&layer| layers[layer].total_ns()));
    let rows = cut::rows(
        &tree.nodes,
        &tree.nodes.iter().map(time_of).collect::<Vec<_>>(),
        limit,
        context.view.depth,
    );
    let sums: Vec<_> = rows.iter().map(|row| tree.sums(context, row)).collect();

    let common_calls = Some(calls(first)).filter(|&count| layers.iter().all(|layer| calls(layer) == count));
    let mut caption = units::counted(layers.len(), "layer");
    if let Some(count) = common_calls {
        caption += &format!(
            " with {}{}",
            units::counted(count, "call"),
            if layers.len() > 1 { " each" } else { "" }
        );
    }
    caption += if layers.iter().any(|layer| layer.backward.is_some()) {
        "; figures cover all calls, children and both passes"
    } else {
        "; figures cover all calls and children"
    };
    page.heading("Layers", &caption);
    let name_columns = if context.view.filter.is_some() { PATH_COLUMNS } else { NAME_COLUMNS };
    Table::new(Column::left("layer: kind", rows.iter().map(|row| tree.label(row))), name_columns)
        .with(sums::columns(context, &sums, context.sort_or(Sort::Order), common_calls.is_some()))
        .write(page);

    write_outliers(layers, &tree.outliers, page);
    write_other_rows(layers, page);
    match rows.iter().map(|row| tree.cut_layers(row)).sum() {
        0 => {}
        _ if limit.is_none() => {}
        cut => page.cut_notice(&format!("Cut to fit, the fastest first: {}.", units::counted(cut, "layer"))),
    }
    page.legend();
}

struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    /// For each node, how many layers are below it.
    layers_below: Vec<usize>,
    outliers: Vec<Outlier>,
}

impl<'a> Tree<'a> {
    fn new(context: &Context<'a>) -> Self {
        let mut nodes = fold::build(context);
        if let Some(sort) = context.view.sort {
            for parent in 0..nodes.len() {
                let mut children = std::mem::take(&mut nodes[parent].children);
                children.sort_by_cached_key(|&child| {
                    let Node { layers, wrapped, name, .. } = &nodes[child];
                    Sums::of(context, layers, wrapped).place(sort, name)
                });
                nodes[parent].children = children;
            }
        }
        let mut layers_below = vec![0; nodes.len()];
        for (position, node) in nodes.iter().enumerate().skip(1).rev() {
            layers_below[node.parent] += layers_below[position] + node.layers.len() + node.wrapped.len();
        }
        Self { outliers: outliers::find(context, &nodes), nodes, layers_below }
    }

    fn sums(&self, context: &Context<'a>, row: &Row) -> Sums<'a> {
        match &row.content {
            &(Content::Node(node) | Content::Closed(node)) => {
                Sums::of(context, &self.nodes[node].layers, &self.nodes[node].wrapped)
            }
            Content::Rest(nodes) => {
                let all = |pick: for<'n> fn(&'n Node) -> &'n [usize]| {
                    nodes.iter().flat_map(|&node| pick(&self.nodes[node])).copied().collect::<Vec<_>>()
                };
                Sums {
                    outputs: Some(&[]),
                    ..Sums::of(context, &all(|node| &node.layers), &all(|node| &node.wrapped))
                }
            }
        }
    }

    fn cut_layers(&self, row: &Row) -> usize {
        let with_own = |&node: &usize| {
            self.layers_below[node] + self.nodes[node].layers.len() + self.nodes[node].wrapped.len()
        };
        match &row.content {
            Content::Node(_) => 0,
            Content::Closed(node) => self.layers_below[*node],
            Content::Rest(nodes) => nodes.iter().map(with_own).sum(),
        }
    }

    fn label(&self, row: &Row) -> Text {
        let guides = Text::styled(Style::Faint, &row.guides);
        let (Content::Node(position) | Content::Closed(position)) = row.content else {
            return guides
                .then(Style::Faint, format!("… {}", units::counted(self.cut_layers(row), "more layer")));
        };
        let node = &self.nodes[position];
        // Under a filter a root's name is a path, whose end says most.
        let mut text = guides.join(if node.parent == TOP {
            cells::path(&node.name, false)
        } else {
            cells::name(&node.name)
        });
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
        if self.outliers.iter().take(NAMED_OUTLIERS).any(|outlier| outlier.node == position) {
            text = text.then(Style::Warning, " !");
        }
        text
    }
}

fn write_outliers(layers: &[Layer], outliers: &[Outlier], page: &mut Page) {
    for outlier in outliers.iter().take(NAMED_OUTLIERS) {
        let (time, median) = (units::time(outlier.ns), units::time(outlier.median_ns));
        let mut evidence = format!(" takes {time}; its twins' median is {median}");
        if outlier.others > 0 {
            evidence += &format!(" ({} more slow)", outlier.others);
        }
        let path = cells::path(&layers[outlier.layer].path, false);
        page.line(Text::styled(Style::Warning, "! ").join(path).then(Style::Plain, evidence));
    }
    if outliers.len() > NAMED_OUTLIERS {
        page.cut_notice(&format!(
            "… {} with a slow twin.",
            units::counted(outliers.len() - NAMED_OUTLIERS, "more row")
        ));
    }
}

/// These rows may be cut with their parents, so their sum always gets a line.
fn write_other_rows(layers: &[Layer], page: &mut Page) {
    let others: Vec<_> = layers.iter().filter(|layer| layer.path.ends_with(OTHER)).collect();
    if !others.is_empty() {
        let count = units::counted(sum(others.iter().map(|layer| calls(layer))), "call");
        let time = units::time(sum(others.iter().map(|layer| layer.self_ns())));
        page.paragraph(Text::plain(format!(
            "{OTHER} holds the layers past a limit: {count}, {time} of self time."
        )));
    }
}
