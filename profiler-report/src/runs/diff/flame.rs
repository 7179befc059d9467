//! The differential flame graph.
//!
//! A frame's own width is the larger of its own times in the two runs, so that layers which were added
//! and layers which were removed show in one picture.

use std::collections::HashMap;

use super::{Change, Figures};
use crate::document::html;
use crate::rows::below;
use crate::runs::ports::Comparison;
use crate::runs::words::{change, from_to, signed, time};

/// Narrower frames are left out, which bounds the page for a model of any size.
const NARROWEST: f64 = 1e-4;
/// A frame has its full colour where its own change is this part of its width. The scale is fixed, so that
/// two runs that hardly differ look pale.
const FULL_COLOUR: f64 = 1.0 / 3.0;
const HEADING: &str = "<h2>Flame graph <small>width is time in a pass, in the slower run; red got slower and \
    blue faster, in its own time; grey is within the noise; click to zoom</small></h2>\n\
    <p><button id=\"reset\" disabled>Reset zoom</button></p>";

/// A port's graph has a frame for each pair, and one for each layer whose time is in none.
pub(super) fn of_pairs(comparison: &Comparison) -> String {
    let frame = |name: &str, parent: Option<String>, own_ns: [Option<f64>; 2]| {
        let [base, new] =
            own_ns.map(|ns| Some(Figures { calls_per_pass: 1.0, own_ns: ns?, ..Figures::default() }));
        let effect_ns = own_ns[1].unwrap_or(0.0) - own_ns[0].unwrap_or(0.0);
        Change { name: name.into(), backward: false, parent, base, new, effect_ns, within_noise: false }
    };
    let pairs = comparison.pairs.iter();
    let mut layers: Vec<_> = pairs
        .map(|pair| frame(&pair.new, pair.parent.clone(), [pair.base_ns, pair.new_ns].map(Some)))
        .collect();
    for (side, unmatched) in [&comparison.unmatched_base, &comparison.unmatched_new].into_iter().enumerate() {
        for layer in unmatched.iter().filter(|layer| layer.counted_in.is_none()) {
            layers.push(frame(&layer.path, None, [0, 1].map(|of| (of == side).then_some(layer.own_ns))));
        }
    }
    graph(&layers)
}

pub(super) fn graph(layers: &[Change]) -> String {
    let tree = Tree::of(layers);
    let whole: f64 = tree.roots.iter().map(|&root| tree.widths[root]).sum();
    if whole <= 0.0 {
        return String::new();
    }
    let (mut frames, mut levels) = (String::new(), 0);
    let mut pending = vec![(&tree.roots, 0.0, 0)];
    while let Some((siblings, mut left, depth)) = pending.pop() {
        for &position in siblings {
            let width = tree.widths[position] / whole;
            if width >= NARROWEST {
                frames += &frame(&layers[position], [left, width], depth, tree.widths[position]);
                pending.push((&tree.children[position], left, depth + 1));
                levels = levels.max(depth + 1);
            }
            left += width;
        }
    }
    format!(
        "{HEADING}\n<div id=\"flame\" style=\"--levels:{levels}\">\n{frames}</div>\n\
         <p id=\"detail\" aria-live=\"polite\"></p>\n"
    )
}

fn frame(layer: &Change, [left, width]: [f64; 2], depth: usize, width_ns: f64) -> String {
    let class = match (&layer.base, &layer.new) {
        (None, _) => "slower added",
        (_, None) => "faster removed",
        _ if layer.effect_ns > 0.0 => "slower",
        _ => "faster",
    };
    let strength = if layer.within_noise { 0.0 } else { layer.effect_ns.abs() / width_ns / FULL_COLOUR };
    let tint = (strength.min(1.0) * 100.0).round();
    let noise = if layer.within_noise && layer.effect_ns != 0.0 { ", within the noise" } else { "" };
    let own = from_to(layer.base.as_ref(), layer.new.as_ref(), |side| time(side.own_ns));
    let ratio = layer.ratio().map_or(String::new(), |ratio| format!(" ({})", change(ratio)));
    let effect = signed(layer.effect_ns, time);
    let detail = html(&format!("{}: {effect} a pass{noise}; own time a call {own}{ratio}", layer.label()));
    let below_parent = layer.parent.as_ref().and_then(|parent| below(parent, &layer.name));
    let name = html(&below_parent.map_or_else(|| layer.label(), Into::into));
    let style = format!("--left:{left:.7};--width:{width:.7};--depth:{depth};--tint:{tint}%");
    format!("<button class=\"{class}\" style=\"{style}\" title=\"{detail}\">{name}</button>\n")
}

struct Tree {
    roots: Vec<usize>,
    children: Vec<Vec<usize>>,
    /// With children included.
    widths: Vec<f64>,
}

impl Tree {
    fn of(layers: &[Change]) -> Self {
        let positions: HashMap<_, usize> =
            layers.iter().map(|layer| (&layer.name, layer.backward)).zip(0..).collect();
        let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); layers.len()]);
        let mut by_name: Vec<_> = layers.iter().zip(0..).collect();
        // Shorter first, so that `layers.2` comes before `layers.10`.
        by_name.sort_by_key(|&(layer, _)| (layer.backward, layer.name.len(), &layer.name));
        for (layer, position) in by_name {
            let parent = layer.parent.as_ref().and_then(|parent| positions.get(&(parent, layer.backward)));
            parent.map_or(&mut roots, |&parent| &mut children[parent]).push(position);
        }

        let (mut downwards, mut next): (Vec<usize>, _) = (roots.clone(), 0);
        while let Some(&position) = downwards.get(next) {
            downwards.extend(&children[position]);
            next += 1;
        }
        let mut widths = vec![0.0; layers.len()];
        for &position in downwards.iter().rev() {
            let sides = layers[position].base.iter().chain(&layers[position].new);
            let own = sides.map(Figures::own_ns_per_pass).fold(0.0, f64::max);
            widths[position] = own + children[position].iter().map(|&child| widths[child]).sum::<f64>();
        }
        Self { roots, children, widths }
    }
}
