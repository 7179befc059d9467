//! Makes a profile of a consumer's books.
//!
//! A `view` is the part of the tree that has calls. `work` counts its FLOPs, `rows` sums its nodes
//! into rows, and `layers` and `totals` read those.

mod layers;
mod memory;
mod notes;
mod overhead;
mod params;
mod pass;
mod peaks;
mod rows;
mod run;
mod totals;
mod trace;
mod view;
mod work;

pub use peaks::{add_peaks, calibrate};
pub(crate) use run::Circumstances;

use crate::collect::{Books, NodeId, Sums, Tree};
use crate::place::Role;
use crate::site::FunctionSite;
use profiler_model::hash::FastMap;
use profiler_model::profile::{FORMAT_VERSION, Note, NoteKind, Phase, Profile, WARM_UP};
use rows::Rows;
use view::View;

pub(crate) fn profile(tree: &Tree, books: &Books, circumstances: &Circumstances) -> Profile {
    let view = View::of(tree, books.ledger.nodes.iter().map(|(&node, sums)| (node, sums)));
    let rows = Rows::of(&view, circumstances);
    let Phase { totals, layers, ops, scopes, .. } = tables(&view, &rows);
    let mut profile = record!(Profile {
        format_version: FORMAT_VERSION,
        run: circumstances.run(books, totals.calls),
        totals: totals,
        layers: layers,
        ops: ops,
        scopes: scopes,
        phases: phases(tree, books, &view, &rows),
        steps: books.steps.to_record(),
        metrics: rows.loose_metrics(),
        trace: trace::of(tree, &books.ledger.events, circumstances),
        never_ran: FunctionSite::never_ran(),
        notes: notes::all(books, &view, circumstances),
    });
    books.ledger.training.complete(&books.warmup.training, &mut profile);
    if let Some(opened) = &books.opened {
        let (system, notes) = opened.window.read(books.steps.all_samples);
        profile.system = system;
        profile.notes.extend(notes);
    }
    memory::add(&mut profile, books, circumstances);
    profile
}

pub(crate) fn unreachable_books() -> Profile {
    let message =
        "This process was forked while its parent was taking a report, so its records are out of reach.";
    record!(Profile { format_version: FORMAT_VERSION, notes: vec![Note::new(NoteKind::Other, message)] })
}

fn tables(view: &View<'_>, rows: &Rows<'_>) -> Phase {
    let (layers, params) = layers::list(view, rows);
    record!(Phase {
        totals: totals::of(view, rows, params),
        layers: layers,
        ops: rows.ops(),
        scopes: rows.scopes()
    })
}

fn phases<'a>(tree: &'a Tree, books: &'a Books, whole: &View<'a>, rows: &Rows<'_>) -> Vec<Phase> {
    let circumstances = rows.circumstances;
    let phase = |name: &str, pass, nodes: Vec<(NodeId, &'a Sums)>| {
        let view = View::of(tree, nodes);
        let mut phase = tables(&view, &Rows::of(&view, circumstances));
        (phase.name, phase.pass) = (name.into(), pass);
        phase
    };
    let mut members: FastMap<&str, Vec<_>> = FastMap::default();
    for item in &whole.items {
        if let (Some(phase), Some(sums)) = (item.phase, item.sums) {
            members.entry(&whole.items[phase].label().name).or_default().push((item.id, sums));
        }
    }
    let warmup = (circumstances.settings.show_warmup && !books.warmup.nodes.is_empty())
        .then(|| phase(WARM_UP, None, books.warmup.nodes.iter().map(|(&node, sums)| (node, sums)).collect()));
    let named = rows
        .in_order(Role::Phase)
        .into_iter()
        .map(|row| phase(row.name, rows.pass(row), members.remove(row.name).unwrap_or_default()));
    warmup.into_iter().chain(named).collect()
}
