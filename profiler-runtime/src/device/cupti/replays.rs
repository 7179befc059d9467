//! Charges a graph's work to the calls that were captured into it.
//!
//! A replay makes those calls again, below whatever call launches it. So each gets one more call in its row, with
//! its shapes and FLOPs, and no time on the host.

use crate::device::{Captured, Origin};
use crate::tally::Ledger;
use crate::tree::{Place, PlaceId, places};
use profiler_model::config::Settings;
use profiler_model::hash::FastMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

/// Twice this many nodes are kept. A server has some 2,000 in each of up to a hundred graphs and their copies.
const GENERATION: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Graphs {
    /// The call that made each node. Those that were not used for a generation are forgotten.
    young: FastMap<u64, Arc<Captured>>,
    old: FastMap<u64, Arc<Captured>>,
    /// Since the last drain, by the place above and the captured call's address.
    repeats: FastMap<(Option<PlaceId>, usize), Repeats>,
}

struct Repeats {
    place: Arc<Place>,
    call: Arc<Captured>,
    count: u64,
}

/// The calls of one launch of a graph, by the address of those that they repeat.
#[derive(Default)]
pub(super) struct Replay(FastMap<usize, Origin>);

impl Graphs {
    pub fn add_node(&mut self, node: u64, call: Option<Arc<Captured>>) {
        let Some(call) = call else { return };
        if self.young.len() >= GENERATION {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.insert(node, call);
    }

    /// Instantiating a graph clones its nodes.
    pub fn clone_node(&mut self, original: u64, node: u64) {
        let call = self.call_of(original);
        self.add_node(node, call);
    }

    fn call_of(&mut self, node: u64) -> Option<Arc<Captured>> {
        self.young.get(&node).cloned().or_else(|| {
            let call = self.old.remove(&node);
            self.add_node(node, call.clone());
            call
        })
    }

    /// A node that no recorded call made is the `launcher`'s own.
    pub fn origin_of(&mut self, node: u64, launcher: Option<&Origin>, replay: &mut Replay) -> Option<Origin> {
        let call = self.call_of(node);
        self.repeat(call.as_ref(), launcher, replay)
    }

    fn repeat(
        &mut self,
        call: Option<&Arc<Captured>>,
        launcher: Option<&Origin>,
        replay: &mut Replay,
    ) -> Option<Origin> {
        let Some(call) = call else { return launcher.cloned() };
        let address = Arc::as_ptr(call).addr();
        if let Some(origin) = replay.0.get(&address) {
            return Some(origin.clone());
        }
        let parent = self.repeat(call.parent.as_ref(), launcher, replay);
        let Some(ended) = call.ended.get() else { return parent };
        let key = (parent.as_ref().map(Origin::place), address);
        let repeats = match self.repeats.entry(key) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let Some(above) = key.0.map_or_else(|| Some(places::root()), places::find) else {
                    return parent;
                };
                let place = places::child(&above, ended.place.key, ended.place.label.clone());
                new.insert(Repeats { place, call: call.clone(), count: 0 })
            }
        };
        repeats.count += 1;
        let origin = Origin::replayed(repeats.place.id, parent);
        replay.0.insert(address, origin.clone());
        Some(origin)
    }

    pub fn hand_to(&mut self, ledger: &mut Ledger, settings: &Settings) {
        for Repeats { place, call, count } in std::mem::take(&mut self.repeats).into_values() {
            if let Some(ended) = call.ended.get() {
                ledger.add_replays(place, ended, count, settings);
            }
        }
    }
}
