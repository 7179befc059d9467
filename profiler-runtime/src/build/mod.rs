//! Makes a profile of what a consumer has gathered.
//!
//! A `view` is the part of the tree that has calls, as the `layout` arranges it. `work` counts its FLOPs, `rows` sums its places
//! into rows, and `layers` and `totals` read those.

mod checkpoint_names;
mod device_time;
mod generation;
mod gpus;
mod layers;
mod layout;
mod memory;
mod notes;
mod params;
mod pass;
mod peaks;
mod readers;
mod rows;
mod run;
mod samples;
mod sites;
mod sketches;
mod totals;
mod trace;
mod unseen;
mod view;
mod work;

pub use peaks::{add_peaks, calibrate};
pub(crate) use run::Circumstances;

use crate::collect::{Gathered, Recorded};
use crate::site::Clues;
use crate::tree::Role;
use generation::Found;
use layout::Layout;
use profiler_model::hash::FastMap;
use profiler_model::profile::{FORMAT_VERSION, Phase, Profile, WARM_UP};
use rows::Rows;
use view::{Basis, View};

pub(crate) fn profile(gathered: &Gathered<'_>, circumstances: &Circumstances) -> Profile {
    let Gathered { recorded, consumer, .. } = gathered;
    let hidden_gpu_api = gpus::hidden_api(&recorded.ledger, circumstances);
    let circumstances = &Circumstances { hidden_gpu_api, ..circumstances.clone() };
    let (clues, as_recorded) = (Clues::now(), Layout::default());
    let basis = Basis {
        ledger: &recorded.ledger,
        layout: &as_recorded,
        clues: &clues,
        settings: circumstances.settings(),
    };
    let layout = Layout::of(&View::of_all(basis));
    let view = View::of_all(Basis { layout: &layout, ..basis });
    let rows = Rows::of(&view, circumstances);
    let (Phase { totals, layers, ops, scopes, .. }, weights) = tables(&view, &rows);
    let notes = notes::all(recorded, &view, circumstances, unseen::notes(&view, &totals, weights.gaps));
    let generation = generation::find(&view);
    let mut profile = record!(Profile {
        format_version: FORMAT_VERSION,
        run: circumstances.run(gathered, totals.calls),
        totals: totals,
        layers: layers,
        ops: ops,
        scopes: scopes,
        phases: phases(recorded, &view, &rows, generation.as_ref()),
        generation: generation.as_ref().map(Found::record),
        steps: consumer.steps.to_record(),
        metrics: rows.loose_metrics(),
        trace: trace::of(view.basis, circumstances),
        never_ran: crate::site::never_ran(),
        notes: notes,
        weights: weights.fingerprints,
    });
    let [training, warmup] =
        [&recorded.ledger, &recorded.warmup].map(|ledger| ledger.training.renamed(&|path| layout.show(path)));
    training.complete(&warmup, &mut profile);
    if let Some((_, window)) = &consumer.opened {
        let (mut system, notes) = window.read(consumer.steps.all_samples);
        system.phases.retain(|phase| !view.is_interleaved(Role::Phase, &phase.name));
        profile.system = system;
        profile.notes.extend(notes);
    }
    device_time::add(&mut profile, &view);
    sketches::add_calls(&mut profile, recorded, &layout);
    profile.notes.extend(gpus::notes(&recorded.ledger, circumstances));
    samples::add(&mut profile, &view);
    memory::add(&mut profile, gathered, &layout, circumstances);
    profile
}

/// Also gives what is known of the weights as a whole.
fn tables<'a>(view: &View<'a>, rows: &Rows<'_>) -> (Phase, params::Whole<'a>) {
    let (layers, weights) = layers::list(view, rows);
    let totals = totals::of(view, rows, &weights);
    (record!(Phase { totals: totals, layers: layers, ops: rows.ops(), scopes: rows.scopes() }), weights)
}

fn phases<'a>(
    recorded: &'a Recorded,
    whole: &View<'a>,
    rows: &Rows<'_>,
    generation: Option<&Found<'_, 'a>>,
) -> Vec<Phase> {
    let circumstances = rows.circumstances;
    let phase = |name: &str, pass, view: View<'_>| {
        let (mut phase, _) = tables(&view, &Rows::of(&view, circumstances));
        phase.name = name.into();
        phase.pass = pass;
        phase
    };
    let mut members: FastMap<&str, Vec<_>> = FastMap::default();
    for item in &whole.items {
        if let Some((phase, sums)) = item.phase.zip(item.sums) {
            members.entry(whole.items[phase].name).or_default().push(sums);
        }
    }
    let warmup = (circumstances.settings().show_warmup && !recorded.warmup.rows.is_empty()).then(|| {
        let basis = Basis { ledger: &recorded.warmup, layout: &Layout::default(), ..whole.basis };
        phase(WARM_UP, None, View::of_all(Basis { layout: &Layout::of(&View::of_all(basis)), ..basis }))
    });
    let known =
        rows.in_order(Role::Phase).into_iter().filter(|row| !whole.is_interleaved(Role::Phase, row.name));
    let named = known.map(|row| {
        phase(row.name, rows.pass(row), View::of(whole.basis, members.remove(row.name).unwrap_or_default()))
    });
    let mut phases: Vec<_> = warmup.into_iter().chain(named).collect();
    for (name, pass, members) in generation.map(|found| found.phases(circumstances)).unwrap_or_default() {
        if phases.iter().all(|marked| marked.name != name) {
            let mut recognised = phase(name, pass, View::of(whole.basis, members));
            recognised.recognised = true;
            if let Some(pass) = recognised.pass.as_mut().filter(|_| recognised.totals.device.is_some()) {
                pass.launch_time = true;
                pass.device_ns = recognised.totals.device_ns;
                pass.device = recognised.totals.device.clone();
            }
            phases.push(recognised);
        }
    }
    phases
}
