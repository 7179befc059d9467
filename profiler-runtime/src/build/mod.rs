//! Makes a profile of what a consumer has gathered.
//!
//! A `view` is the part of the tree that has calls. `work` counts its FLOPs, `rows` sums its places
//! into rows, and `layers` and `totals` read those.

mod layers;
mod memory;
mod notes;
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

use crate::collect::{Gathered, Recorded};
use crate::tally::{Ledger, Sums};
use crate::tree::Role;
use profiler_model::hash::FastMap;
use profiler_model::profile::{FORMAT_VERSION, Phase, Profile, WARM_UP};
use rows::Rows;
use view::View;

pub(crate) fn profile(gathered: &Gathered<'_>, circumstances: &Circumstances) -> Profile {
    let Gathered { recorded, consumer, .. } = gathered;
    let view = View::of(&recorded.ledger, recorded.ledger.rows.values().collect());
    let rows = Rows::of(&view, circumstances);
    let Phase { totals, layers, ops, scopes, .. } = tables(&view, &rows);
    let mut profile = record!(Profile {
        format_version: FORMAT_VERSION,
        run: circumstances.run(gathered, totals.calls),
        totals: totals,
        layers: layers,
        ops: ops,
        scopes: scopes,
        phases: phases(recorded, &view, &rows),
        steps: consumer.steps.to_record(),
        metrics: rows.loose_metrics(),
        trace: trace::of(&recorded.ledger, circumstances),
        never_ran: crate::site::never_ran(),
        notes: notes::all(recorded, &view, circumstances),
    });
    recorded.ledger.training.complete(&recorded.warmup.training, &mut profile);
    if let Some((_, window)) = &consumer.opened {
        let (mut system, notes) = window.read(consumer.steps.all_samples);
        system.phases.retain(|phase| !view.is_interleaved(Role::Phase, &phase.name));
        profile.system = system;
        profile.notes.extend(notes);
    }
    memory::add(&mut profile, gathered, circumstances);
    profile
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

fn phases<'a>(recorded: &'a Recorded, whole: &View<'a>, rows: &Rows<'_>) -> Vec<Phase> {
    let circumstances = rows.circumstances;
    let phase = |name: &str, pass, ledger: &Ledger, members: Vec<&Sums>| {
        let view = View::of(ledger, members);
        let mut phase = tables(&view, &Rows::of(&view, circumstances));
        phase.name = name.into();
        phase.pass = pass;
        phase
    };
    let mut members: FastMap<&str, Vec<_>> = FastMap::default();
    for item in &whole.items {
        if let Some((phase, sums)) = item.phase.zip(item.sums) {
            members.entry(whole.items[phase].row_name()).or_default().push(sums);
        }
    }
    let warmup = (circumstances.settings().show_warmup && !recorded.warmup.rows.is_empty())
        .then(|| phase(WARM_UP, None, &recorded.warmup, recorded.warmup.rows.values().collect()));
    let known =
        rows.in_order(Role::Phase).into_iter().filter(|row| !whole.is_interleaved(Role::Phase, row.name));
    let named = known.map(|row| {
        phase(row.name, rows.pass(row), &recorded.ledger, members.remove(row.name).unwrap_or_default())
    });
    warmup.into_iter().chain(named).collect()
}
