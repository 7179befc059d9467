//! Pairs the remaining layers with weights by their order and shapes.
//!
//! The two sequences are aligned as in a text diff. A pair is taken only if every best alignment has it.

use super::unit::{Unit, fit, roles_conflict, units};
use super::{Evidence, Pairing};

/// A longer stretch without any other evidence stays unmatched, which bounds time and memory.
const MOST_CELLS: usize = 4_000_000;
/// So many layers in a row do not fit by chance, wherever they stand.
const FEWEST_OUT_OF_PLACE: usize = 4;

/// Two units that fit, by their places in the two sequences.
struct Step<'a> {
    from: [usize; 2],
    to: [usize; 2],
    score: u32,
    units: [&'a Unit; 2],
}

impl Pairing<'_> {
    pub(super) fn pair_by_order(&mut self) {
        let found: Vec<_> = self.stretches().iter().flat_map(|stretch| self.align(stretch)).collect();
        // Any two models have a few layers of one shape.
        let is_mostly_paired = |side: usize| {
            let model = self.models[side];
            let covered: usize = found.iter().map(|units| units[side].holders.len()).sum();
            let left = self.free_holders(side).len().saturating_sub(covered);
            2 * left <= model.nodes.iter().filter(|node| node.is_holder).count()
        };
        if !(is_mostly_paired(0) || is_mostly_paired(1)) {
            return;
        }
        self.link_all(found, Evidence::Order);
        // One side may run the parts of a model, such as two towers, in another order.
        let found = self.align(&[0, 1].map(|side| self.free_holders(side)));
        if found.len() >= FEWEST_OUT_OF_PLACE {
            self.link_all(found, Evidence::Order);
        }
    }

    /// The free layers with weights, cut at the longest chain of pairs that both sides run in one order.
    fn stretches(&self) -> Vec<[Vec<usize>; 2]> {
        let innermost = self.links.iter().filter(|link| self.is_innermost(link));
        let mut anchors: Vec<_> = innermost.map(|link| link.first()).collect();
        anchors.sort_unstable();
        let (mut ends, mut before) = (Vec::<usize>::new(), Vec::new());
        for (position, anchor) in anchors.iter().enumerate() {
            let length = ends.partition_point(|&end| anchors[end][1] < anchor[1]);
            before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
            ends.splice(length..ends.len().min(length + 1), [position]);
        }
        let backwards = std::iter::successors(ends.last().copied(), |&position| before[position]);
        let mut chain: Vec<_> = backwards.map(|position| anchors[position]).collect();
        chain.reverse();
        let mut stretches = vec![[Vec::new(), Vec::new()]; chain.len() + 1];
        for side in [0, 1] {
            for holder in self.free_holders(side) {
                stretches[chain.partition_point(|anchor| anchor[side] < holder)][side].push(holder);
            }
        }
        stretches
    }

    fn align(&self, holders: &[Vec<usize>; 2]) -> Vec<[Unit; 2]> {
        let lengths = holders.each_ref().map(Vec::len);
        if lengths.contains(&0) || lengths[0].saturating_mul(lengths[1]) > MOST_CELLS {
            return Vec::new();
        }
        let units = [0, 1].map(|side| units(self, side, &holders[side]));
        let placed = [0, 1].map(|side| {
            let place = |unit: &Unit| {
                let from = holders[side].binary_search(&unit.holders[0]).ok()?;
                holders[side][from..].starts_with(&unit.holders).then_some((from, from + unit.holders.len()))
            };
            units[side].iter().filter_map(|unit| Some((place(unit)?, unit))).collect::<Vec<_>>()
        });
        let mut steps = Vec::new();
        for &(one, base) in &placed[0] {
            for &(other, new) in &placed[1] {
                let may_pair = || {
                    let at = [base.nodes[0], new.nodes[0]];
                    !(base.is_single() && new.is_single() && self.with(at, roles_conflict))
                };
                if let Some(score) = fit(self.models, [base, new]).filter(|_| may_pair()) {
                    steps.push(Step {
                        from: [one.0, other.0],
                        to: [one.1, other.1],
                        score,
                        units: [base, new],
                    });
                }
            }
        }
        certain(&steps, lengths).map(|step| step.units.map(Unit::clone)).collect()
    }
}

/// The steps whose layers no best alignment skips, or pairs in another way.
fn certain<'a, 'b>(steps: &'a [Step<'b>], lengths: [usize; 2]) -> impl Iterator<Item = &'a Step<'b>> {
    let mirrored = |[row, column]: [usize; 2]| [lengths[0] - row, lengths[1] - column];
    let best_to = best_scores(steps.iter().map(|step| (step.to, step.from, step.score)).collect(), lengths);
    let backwards = steps.iter().map(|step| (mirrored(step.from), mirrored(step.to), step.score));
    let best_back = best_scores(backwards.collect(), lengths);
    let best = best_to(lengths);
    let is_best = |from, score, to| best_to(from) + score + best_back(mirrored(to)) == best;

    let mut ways = lengths.map(|length| vec![0_usize; length]);
    for row in 0..=lengths[0] {
        for column in 0..=lengths[1] {
            for (side, at, next) in [(0, row, [row + 1, column]), (1, column, [row, column + 1])] {
                if at < lengths[side] && is_best([row, column], 0, next) {
                    ways[side][at] += 1;
                }
            }
        }
    }
    let best_steps: Vec<_> = steps.iter().filter(|step| is_best(step.from, step.score, step.to)).collect();
    for step in &best_steps {
        for side in [0, 1] {
            ways[side][step.from[side]..step.to[side]].iter_mut().for_each(|ways| *ways += 1);
        }
    }
    best_steps.into_iter().filter(move |step| {
        [0, 1].iter().all(|&side| ways[side][step.from[side]..step.to[side]].iter().all(|&ways| ways == 1))
    })
}

/// The best score up to each cell. A step is given as its end, its start and its score.
fn best_scores(
    mut steps: Vec<([usize; 2], [usize; 2], u32)>,
    [rows, columns]: [usize; 2],
) -> impl Fn([usize; 2]) -> u32 {
    let cell = move |[row, column]: [usize; 2]| row * (columns + 1) + column;
    steps.sort_unstable();
    let mut steps = steps.into_iter().peekable();
    let mut scores = vec![0; cell([rows, columns]) + 1];
    for row in 1..=rows {
        for column in 1..=columns {
            let mut best = scores[cell([row - 1, column])].max(scores[cell([row, column - 1])]);
            while let Some((_, from, score)) = steps.next_if(|step| step.0 == [row, column]) {
                best = best.max(scores[cell(from)] + score);
            }
            scores[cell([row, column])] = best;
        }
    }
    move |at| scores[cell(at)]
}
