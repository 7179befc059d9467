//! The tree of layers with each run of twins as one node, as the terminal and the page show it.
//! Nothing here recurses, since a tree can be deeper than the stack.

use super::{Rows, index_in};
use crate::slices::{Groups, heaviest, pick, sort_by};

/// `block0` to `block11` are repeats; `conv1` and `conv2` are just names.
const FEWEST_NUMBERED_NAMES: usize = 4;

/// A layer, or the twins that stand in one place of repeated blocks.
#[derive(Default)]
pub(crate) struct Fold {
    /// Its name below its parent, such as `blocks.0..29` or `attn`.
    pub name: String,
    /// How many siblings its name covers: 30 for `blocks.0..29`, and 1 for the `attn` below that.
    pub repeats: usize,
    /// The positions of all layers that it stands for, one or more. A helper that only some blocks call has
    /// fewer than `repeats` times those of its parent.
    pub layers: Vec<usize>,
    /// Positions in the list of folds.
    pub parent: Option<usize>,
    pub children: Vec<usize>,
}

impl Rows<'_> {
    /// Every layer is in exactly one fold. Folds are in the order of a tree's lines: each is followed by
    /// all those below it. Twins need not be neighbours: `linears.0, norms.0, linears.1, norms.1` makes two.
    pub fn folded(&self) -> Vec<Fold> {
        self.tree(true)
    }

    /// The same tree with one layer in each fold.
    pub fn unfolded(&self) -> Vec<Fold> {
        self.tree(false)
    }

    fn tree(&self, folds_twins: bool) -> Vec<Fold> {
        let roots: Vec<usize> =
            (0..self.layers.len()).filter(|&layer| self.layers[layer].parent.is_none()).collect();
        let mut folds: Vec<Fold> = Vec::new();
        let mut pending = Vec::new();
        let (mut parent, mut families) = (None, vec![&roots[..]]);
        loop {
            let mut siblings = self.by_name(&families);
            if folds_twins {
                self.join_runs(&mut siblings);
            }
            while let Some(sibling) = siblings.pop() {
                pending.push(Fold { parent, ..sibling });
            }
            let Some(fold) = pending.pop() else { return folds };
            parent = Some(folds.len());
            families = pick(&fold.layers, |&layer| Some(&self.layers[layer].children[..]));
            if let Some(above) = fold.parent {
                let position = folds.len();
                folds[above].children.push(position);
            }
            folds.push(fold);
        }
    }

    /// The children of twins, with those of one name together. The twin with the most gives the order.
    fn by_name(&self, families: &[&[usize]]) -> Vec<Fold> {
        let key = |layer: usize| (self.layers[layer].name, &self.layers[layer].layer.kind);
        let mut names = Groups::default();
        for &layer in heaviest(families, |family| family.len() as f64).copied().unwrap_or_default() {
            let group = names.add(key(layer), layer);
            names.members[group].clear();
        }
        for &layer in &families.concat() {
            names.add(key(layer), layer);
        }
        pick(&names.members, |layers| {
            let name = self.layers[*layers.first()?].name.to_owned();
            Some(Fold { name, repeats: 1, layers: layers.clone(), ..Fold::default() })
        })
    }

    /// Makes one of each run of twins whose numbers follow each other.
    fn join_runs(&self, siblings: &mut Vec<Fold>) {
        let firsts = pick(siblings, |sibling| sibling.layers.first().copied());
        let mut numbered = Vec::new();
        let mut families = Groups::default();
        for (place, &layer) in firsts.iter().enumerate() {
            let name = self.layers[layer].name;
            let (before, number, after) = split_number(name).unwrap_or((name, 0, ""));
            if before != name {
                families.add((before, after), place);
            }
            numbered.push((before, number, after));
        }
        let number = |place: usize| numbered[place].1;
        let follows = |&one: &usize, &next: &usize| {
            number(next) - number(one) == 1 && self.are_twins(firsts[one], firsts[next])
        };
        for family in &mut families.members {
            sort_by(family, |&one, &other| number(one).cmp(&number(other)));
            let (before, _, after) = numbered[family[0]];
            let fewest = if before.is_empty() || before.ends_with('.') { 2 } else { FEWEST_NUMBERED_NAMES };
            for run in family.chunk_by(follows) {
                if run.len() < fewest {
                    continue;
                }
                let mut layers = Vec::new();
                for &place in run {
                    layers.append(&mut siblings[place].layers);
                }
                let name = format!("{before}{}..{}{after}", number(run[0]), number(run[run.len() - 1]));
                siblings[run[0]] = Fold { name, repeats: run.len(), layers, ..Fold::default() };
            }
        }
        siblings.retain(|sibling| !sibling.layers.is_empty());
    }
}

/// Splits a name around its last index (`blocks.3.norm`), or else the number at its end (`block3`).
fn split_number(name: &str) -> Option<(&str, u64, &str)> {
    let is_digit = |character: char| character.is_ascii_digit();
    let mut end = name.len();
    let index = name.rsplit('.').find_map(|segment| {
        let start = end - segment.len();
        end = start.saturating_sub(1);
        Some(start..start + index_in(segment)?.len())
    });
    let digits = index.unwrap_or(name.trim_end_matches(is_digit).len()..name.len());
    let padded = digits.len() > 1 && name[digits.clone()].starts_with('0');
    let number = name[digits.clone()].parse().ok().filter(|_| !padded)?;
    Some((&name[..digits.start], number, &name[digits.end..]))
}
