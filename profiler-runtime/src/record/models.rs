//! Tells the models of one type apart, such as a teacher and its student.
//!
//! Their sizes are known only once they have run. So each gets places of its own, as a [`Version`], and a
//! report joins those of one size. A new model shows by its address, or by other weights at a known one.

use super::Recorder;
use super::frame::Flags;
use super::nodes::NodeId;
use super::stack::Stack;
use crate::fork::PerProcess;
use crate::site::Identity;
use crate::stamp::Stamp;
use crate::tree::{Description, Key, Label, Naming, Role, Version};
use profiler_model::hash::FastMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// A type may have this many addresses, and an address this many sets of weights, however large it is.
const FEW: usize = 4;
/// Past those, only while the thread has fewer nodes than `ROOM`.
const MOST_INSTANCES: usize = 32;
const MOST_WEIGHTS: usize = 8;
const ROOM: usize = 4096;

static TYPES: PerProcess<Mutex<FastMap<u64, Vec<Model>>>> = PerProcess::new(|_| Mutex::default());
static FLUSHES: AtomicU64 = AtomicU64::new(0);

/// What has run at one address.
#[derive(Default)]
struct Model {
    address: usize,
    /// The set of weights that ran last, and the highest so far.
    latest: u8,
    highest: u8,
    /// For each weight, its set.
    sets: FastMap<u64, u8>,
}

/// What one thread has looked up since the stamp changed.
#[derive(Default)]
pub(super) struct Models(Vec<(Identity, Version)>);

fn lock() -> MutexGuard<'static, FastMap<u64, Vec<Model>>> {
    TYPES.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// Lets the next report count its models from the first again.
pub(crate) fn forget_models() {
    lock().clear();
    FLUSHES.fetch_add(1, Relaxed);
    Stamp::invalidate();
}

impl Stack {
    /// Whether the weights `mark` are new to `node` since the last flush.
    pub fn is_unweighed(&self, node: NodeId, mark: u64) -> bool {
        let hot = &self.nodes.hot[node as usize];
        let is_stale = self.nodes.facts[node as usize].weighed <= FLUSHES.load(Relaxed);
        mark != 0 && hot.callee.site == 0 && (is_stale || !hot.has_weights(mark))
    }
}

impl Recorder {
    fn has_room(&self, taken: usize, most: usize) -> bool {
        taken < FEW || (taken < most && self.stack.nodes.hot.len() < ROOM)
    }

    /// The version of a root. Past the limit it is the first, whose row adds up its instances.
    pub(super) fn version_of(&mut self, root: Identity) -> Version {
        if let Some(&(_, version)) = self.models.0.iter().find(|&&(known, _)| known == root) {
            return version;
        }
        let mut types = lock();
        let models = types.entry(root.type_key).or_default();
        let known = models.iter().position(|model| model.address == root.address);
        let instance = known.unwrap_or_else(|| {
            if !self.has_room(models.len(), MOST_INSTANCES) {
                return 0;
            }
            models.push(Model { address: root.address, ..Model::default() });
            models.len() - 1
        });
        let version = Version { instance: instance as u8, weights: models[instance].latest };
        if self.models.0.len() >= 8 * MOST_INSTANCES {
            self.models.0.clear();
        }
        self.models.0.push((root, version));
        version
    }

    /// Hears that the framework's layer at `node` has the weights `mark`, which it did not have the last
    /// time. If they are another model's, this moves the open calls to that one's places, and says so.
    pub(super) fn follow_weights(&mut self, node: NodeId, mark: u64) -> bool {
        let now = FLUSHES.load(Relaxed) + 1;
        let was_weighed = std::mem::replace(&mut self.stack.nodes.facts[node as usize].weighed, now) == now;
        let next = self.root_that_owns(node).and_then(|(root, identity)| {
            let version = self.stack.nodes.label(root).version;
            let mut types = lock();
            let model = types.get_mut(&identity.type_key)?.get_mut(usize::from(version.instance))?;
            let is_new = was_weighed && !model.sets.contains_key(&mark);
            if is_new && !self.has_room(usize::from(model.highest) + 1, MOST_WEIGHTS) {
                return None;
            }
            model.highest += u8::from(is_new);
            let weights =
                *model.sets.entry(mark).or_insert(if is_new { model.highest } else { version.weights });
            (was_weighed && weights != version.weights).then(|| {
                model.latest = weights;
                (root, Version { weights, ..version })
            })
        });
        match next {
            Some((root, version)) => self.move_to(root, version),
            None => self.stack.nodes.hot[node as usize].callee.detail = mark,
        }
        next.is_some()
    }

    /// The open root of which `node` is one fixed part, if there is one.
    fn root_that_owns(&self, node: NodeId) -> Option<(NodeId, Identity)> {
        let stack = &self.stack;
        let (_, root) = stack.job().filter(|(_, frame)| frame.flags.any(Flags::LAYER)).last()?;
        let root_place = stack.nodes.place(root.node);
        let mut below = stack.nodes.place(node).ancestry().take_while(|place| place.id != root_place.id);
        let is_field = |label: &Label| label.naming == Naming::Fixed && !label.method.is_empty();
        let is_fixed = below.all(|place| place.role() != Role::Layer || is_field(&place.label));
        let is_alone = stack.nodes.facts[root.node as usize].sharing.is_none();
        (is_fixed && is_alone && root_place.is_outermost_layer()).then_some((root.node, root.identity))
    }

    fn move_to(&mut self, root: NodeId, version: Version) {
        let stack = &mut self.stack;
        stack.nodes.hot[root as usize].warm = Stamp::default();
        self.models.0.clear();
        let root = stack.nodes.place(root).clone();
        let key = Key { detail: root.key.detail ^ root.label.version.salt() ^ version.salt(), ..root.key };
        stack.move_frames(&|place| {
            (place.id == root.id).then(|| (key, Label { version, ..root.label.clone() }))
        });
        // The open layers have described the other model's weights.
        for position in 1..stack.frames.len() {
            let node = stack.frames[position].node;
            let facts = &stack.nodes.facts[node as usize];
            if let Some(known) = facts.description.as_deref().filter(|_| facts.described != stack.stamp) {
                let mut own = Description { borrowed: Vec::new(), held: None, ..known.clone() };
                own.loaded =
                    if known.loaded.is_empty() { Vec::new() } else { crate::weights::loaded::weights() };
                own.has_more_instances = own.parameters.take_if(|listed| !listed.is_empty()).is_some();
                stack.set_description(node, Arc::new(own));
            }
        }
    }
}
