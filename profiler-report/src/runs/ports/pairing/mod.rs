//! Finds which layers of two runs are the same, from the strongest evidence to the weakest.
//!
//! Arrays of two have the base first, and a `side` is an index into them.

mod anchors;
mod given;
mod order;
mod parents;
mod rest;
mod unit;

use self::unit::Unit;
use super::model::{Model, Node, elements};
use super::{Evidence, LayerMap, weights};

pub(super) struct Pairing<'a> {
    pub models: [&'a Model<'a>; 2],
    pub links: Vec<Link>,
    /// The runs are of one program: most layers of one have their paths in the other.
    pub is_one_program: bool,
    /// The entries of the map that name no layer.
    pub idle_entries: Vec<String>,
    states: [Vec<State>; 2],
}

/// Layers that do the same work. A side has several only where the other has them fused into one.
pub(super) struct Link {
    pub nodes: [Vec<usize>; 2],
    pub evidence: Evidence,
    /// A batch norm, with its side, that the other side has folded into this layer.
    pub folded_norm: Option<(usize, usize)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Free,
    Linked(usize),
    /// The other side does its work inside the layer of this link.
    Absorbed(usize),
    /// The map says that it has no counterpart.
    Excluded,
}

impl Link {
    pub fn first(&self) -> [usize; 2] {
        self.nodes.each_ref().map(|nodes| nodes[0])
    }

    pub fn is_fused(&self) -> bool {
        self.nodes[0].len() != self.nodes[1].len()
    }
}

impl<'a> Pairing<'a> {
    pub fn of(models: [&'a Model<'a>; 2], map: &LayerMap) -> Self {
        let states = models.map(|model| vec![State::Free; model.nodes.len()]);
        let mut pairing =
            Self { models, links: Vec::new(), is_one_program: false, idle_entries: Vec::new(), states };
        pairing.pair_by_map(map);
        pairing.pair_by_path();
        pairing.pair_by_checkpoint_name();
        pairing.pair_by_weights();
        pairing.pair_by_order();
        pairing.absorb_partial_parents();
        pairing.pair_parents();
        pairing.pair_the_rest();
        pairing.pair_parents();
        pairing.fold_batch_norms();
        // In one program, a layer that only one run has was added or removed.
        if !pairing.is_one_program {
            pairing.absorb_weights_of_bodies();
        }
        pairing
    }

    pub fn link_of(&self, side: usize, node: usize) -> Option<usize> {
        if let State::Linked(link) = self.states[side][node] { Some(link) } else { None }
    }

    pub fn absorbed_by(&self, side: usize, node: usize) -> Option<usize> {
        if let State::Absorbed(link) = self.states[side][node] { Some(link) } else { None }
    }

    /// The link of the nearest paired layer above.
    pub fn owner(&self, side: usize, node: usize) -> Option<usize> {
        self.models[side].upwards(node).skip(1).find_map(|above| self.link_of(side, above))
    }

    pub fn has_pair_below(&self, side: usize, node: usize) -> bool {
        self.models[side][node].below.clone().any(|below| self.link_of(side, below).is_some())
    }

    pub fn is_innermost(&self, link: &Link) -> bool {
        !(self.has_pair_below(0, link.nodes[0][0]) || self.has_pair_below(1, link.nodes[1][0]))
    }

    /// The first layer of a link on each side.
    pub fn nodes(&self, link: &Link) -> [&'a Node<'a>; 2] {
        [0, 1].map(|side| &self.models[side][link.nodes[side][0]])
    }

    /// The layers whose outputs are the link's. No part of a fused layer's output can be told from its sketch.
    pub fn last_nodes(&self, link: &Link) -> Option<[&'a Node<'a>; 2]> {
        let mut lasts = [0, 1].map(|side| &self.models[side][link.nodes[side][link.nodes[side].len() - 1]]);
        if let Some((side, norm)) = link.folded_norm {
            lasts[side] = &self.models[side][norm];
        }
        let adds_bias_later = |side: usize| {
            let lacks = lasts[1 - side].params.saturating_sub(lasts[side].params);
            lasts[side]
                .parent
                .is_some_and(|parent| (1..=self.models[side][parent].own_params()).contains(&lacks))
        };
        if !link.is_fused() && link.folded_norm.is_none() && (adds_bias_later(0) || adds_bias_later(1)) {
            return None;
        }
        let has_size_of = |one: &Node, other: &Node| {
            one.pass.output_shapes.iter().any(|shape| Some(elements(shape)) == other.output().map(elements))
        };
        (!link.is_fused() || has_size_of(lasts[0], lasts[1]) || has_size_of(lasts[1], lasts[0]))
            .then_some(lasts)
    }

    /// The layer whose code does the link's work: its own, or the nearest above all its parts.
    pub fn answering(&self, link: &Link) -> [usize; 2] {
        [0, 1].map(|side| {
            let (model, nodes) = (self.models[side], &link.nodes[side]);
            let encloses_all = |&above: &usize| nodes.iter().all(|&node| model.encloses(above, node));
            model.upwards(nodes[0]).find(encloses_all).unwrap_or(nodes[0])
        })
    }

    /// How far the weights that are in no pair below the link are apart. Folding changes them on purpose.
    pub fn weights_error(&self, link: usize) -> Option<f64> {
        let link = Some(&self.links[link]).filter(|link| link.folded_norm.is_none())?;
        let is_innermost = self.is_innermost(link);
        let [base, new] = [0, 1].map(|side| {
            let model = self.models[side];
            let end = |node: usize| if is_innermost { model[node].below.end } else { node + 1 };
            let nodes = link.nodes[side].iter().flat_map(|&node| &model.nodes[node..end(node)]);
            nodes.filter(|node| node.own_params() > 0).collect::<Vec<_>>()
        });
        let params = |nodes: &[&Node]| nodes.first().map(|node| node.own_params());
        weights::error([&base, &new]).filter(|_| is_innermost || params(&base) == params(&new))
    }

    fn with(&self, [base, new]: [usize; 2], test: impl Fn(&Node, &Node) -> bool) -> bool {
        test(&self.models[0][base], &self.models[1][new])
    }

    pub fn is_free(&self, side: usize, node: usize) -> bool {
        self.states[side][node] == State::Free
    }

    fn free_holders(&self, side: usize) -> Vec<usize> {
        let model = self.models[side];
        model.all().filter(|&node| model[node].is_holder && self.is_free(side, node)).collect()
    }

    /// Does nothing if one of the layers is taken.
    fn link(&mut self, nodes: [Vec<usize>; 2], evidence: Evidence) -> Option<usize> {
        let all = || [0, 1].into_iter().flat_map(|side| nodes[side].iter().map(move |&node| (side, node)));
        if !all().all(|(side, node)| self.is_free(side, node)) {
            return None;
        }
        let link = self.links.len();
        all().for_each(|(side, node)| self.states[side][node] = State::Linked(link));
        self.links.push(Link { nodes, evidence, folded_norm: None });
        Some(link)
    }

    fn link_all(&mut self, found: Vec<[Unit; 2]>, evidence: Evidence) {
        for units in found {
            let Some(link) = self.link(units.each_ref().map(|unit| unit.nodes.clone()), evidence) else {
                continue;
            };
            for (side, unit) in units.iter().enumerate().filter(|(_, unit)| unit.nodes != unit.holders) {
                self.absorb(side, unit.nodes[0], link);
            }
        }
    }

    /// Takes the layer and those below it, as far as they are free.
    fn absorb(&mut self, side: usize, node: usize, link: usize) {
        for state in &mut self.states[side][node..self.models[side][node].below.end] {
            if *state == State::Free {
                *state = State::Absorbed(link);
            }
        }
    }
}

/// The items that pass the test with each other, and with no third.
fn sole_matches<T>([base, new]: [&[T]; 2], passes: impl Fn(&T, &T) -> bool) -> Vec<[&T; 2]> {
    let mut counts = [vec![0_usize; base.len()], vec![0; new.len()]];
    let mut found = Vec::new();
    for (one, other) in (0..base.len()).flat_map(|one| (0..new.len()).map(move |other| (one, other))) {
        if passes(&base[one], &new[other]) {
            counts[0][one] += 1;
            counts[1][other] += 1;
            found.extend((counts[0][one] == 1).then_some((one, other)));
        }
    }
    found.retain(|&(one, other)| counts[0][one] == 1 && counts[1][other] == 1);
    found.into_iter().map(|(one, other)| [&base[one], &new[other]]).collect()
}
