//! Follows a tensor from a checkpoint to the layer that holds what became of it.
//!
//! `layer-profiler run` gives each of candle's tensors an [`Origin`]. Outside the layers' calls, a result
//! inherits its operands'. So a weight is still known after it has been transposed, scaled, fused or
//! quantized, and a rotary table or a cache is known to be none.

use crate::inside::{Side, shielded, unrecorded};
use crate::options;
use crate::record::{Checkout, aside};
use crate::weights::is_buffer_in_checkpoint;
use crate::weights::loaded::{self, Held};
use once_cell::race::OnceBox;
use profiler_model::hash::{FastMap, WordHasher};
use profiler_model::profile::SketchedTensor;
use profiler_model::tensor::{Fingerprint, Making, Parameter, Source};
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

/// No weight takes this many steps to prepare. An unrecorded pass does, and then costs nothing more.
const MAX_STEPS: u8 = 48;

const MAKINGS: [Making; 5] =
    [Making::InCall, Making::Computed, Making::Constant, Making::Given, Making::Trainable];

/// Where a tensor came from. The default is that of one that a layer's call has made.
#[derive(Default)]
pub struct Origin {
    making: AtomicU8,
    /// It comes from a checkpoint or was listed in a field, and no layer's call has read it yet.
    is_unread: AtomicBool,
    reader: OnceBox<Arc<OnceLock<Arc<str>>>>,
    lineage: Mutex<Option<Arc<Lineage>>>,
}

#[derive(Default)]
struct Lineage {
    sources: Vec<Arc<Held>>,
    steps: u8,
    /// The id of the tensor whose values it has.
    copy_of: Option<u64>,
    /// It is the very tensor that its source gave.
    is_loaded: bool,
}

impl Clone for Origin {
    fn clone(&self) -> Self {
        let copy = Self::default();
        copy.set(self.making(), self.lineage());
        copy
    }
}

fn is_outside_calls() -> bool {
    Side::now() == Side::Program && Checkout::existing().is_none_or(|recorder| !recorder.is_in_pass())
}

impl Origin {
    #[inline]
    fn making(&self) -> Making {
        MAKINGS[usize::from(self.making.load(Relaxed)) % MAKINGS.len()]
    }

    /// It never waits, since the holder may be a thread that a fork has left behind.
    fn with_lineage<R>(&self, work: impl FnOnce(&mut Option<Arc<Lineage>>) -> R) -> Option<R> {
        let attempt = |_| self.lineage.try_lock().inspect_err(|_| std::thread::yield_now()).ok();
        (0..1000).find_map(attempt).map(|mut lineage| work(&mut lineage))
    }

    fn lineage(&self) -> Option<Arc<Lineage>> {
        self.with_lineage(|lineage| lineage.clone()).flatten()
    }

    fn sources(&self) -> Vec<Arc<Source>> {
        self.lineage().iter().flat_map(|lineage| &lineage.sources).map(|held| held.0.clone()).collect()
    }

    fn set(&self, making: Making, lineage: Option<Arc<Lineage>>) {
        self.making.store(making as u8, Relaxed);
        self.is_unread.store(lineage.as_ref().is_some_and(|lineage| !lineage.sources.is_empty()), Relaxed);
        self.with_lineage(|own| *own = lineage);
    }

    /// The tensor was made from no other.
    #[inline]
    pub fn made(&self, making: Making) {
        if is_outside_calls() {
            self.making.store(making as u8, Relaxed);
        }
    }

    /// The tensor was computed from `operands`. With each comes whether it holds integers.
    #[inline]
    pub fn computed<'a>(&self, operands: impl Iterator<Item = (&'a Self, bool)> + Clone) {
        operands.clone().for_each(|(operand, _)| operand.read());
        if operands.clone().all(|(operand, _)| operand.making() != Making::InCall) && is_outside_calls() {
            self.inherit(&mut { operands });
        }
    }

    fn inherit(&self, operands: &mut dyn Iterator<Item = (&Self, bool)>) {
        let (mut making, mut lineage, mut seen) = (None, Lineage::default(), FastMap::default());
        for (operand, is_integer) in operands {
            making = Some(match (making, operand.making()) {
                (Some(Making::Trainable), _) | (_, Making::Trainable) => Making::Trainable,
                (None, own) if !is_integer => own,
                _ => Making::Computed,
            });
            if let Some(earlier) = operand.lineage() {
                let is_new = |held: &&Arc<Held>| seen.insert(held.0.key, ()).is_none();
                lineage.sources.extend(earlier.sources.iter().filter(is_new).cloned());
                lineage.steps = lineage.steps.max(earlier.steps + 1);
            }
        }
        if let Some(making) = making.filter(|_| lineage.steps <= MAX_STEPS) {
            self.set(making, (!lineage.sources.is_empty()).then(|| Arc::new(lineage)));
        }
    }

    /// The tensor has the values of `original`, whose id is `id`, perhaps in another form.
    pub fn copied(&self, original: &Self, id: Option<u64>) {
        original.read();
        if !std::ptr::eq(self, original) && original.making() != Making::InCall && is_outside_calls() {
            let earlier = original.lineage().unwrap_or_default();
            let copy_of = earlier.copy_of.or(id);
            self.set(
                original.making(),
                Some(Arc::new(Lineage {
                    sources: earlier.sources.clone(),
                    copy_of,
                    is_loaded: false,
                    ..*earlier
                })),
            );
        }
    }

    /// The tensor is the entry `name` of the checkpoint that `loader` stands for.
    pub fn loaded(
        &self,
        loader: u64,
        name: &str,
        tensor: &Parameter,
        sketch: &dyn Fn() -> Option<SketchedTensor>,
    ) {
        // One loader may hand on what another has loaded.
        if matches!(&self.sources()[..], [source] if source.count == tensor.count) {
            return;
        }
        let is_buffer = tensor.is_integer || is_buffer_in_checkpoint(name);
        // Now, since a weight that no field shows is never met again.
        let wants_sketch = !is_buffer && unrecorded(|| options::now().settings.values);
        let fingerprint = || aside(|| Some(Fingerprint(Arc::new(shielded(sketch)??))));
        let source = loaded::add(Source {
            key: WordHasher::of((loader, name)),
            name: name.into(),
            count: tensor.count,
            bytes: tensor.bytes,
            is_buffer,
            fingerprint: wants_sketch.then(fingerprint).flatten(),
            ..Source::default()
        });
        let lineage = Lineage { sources: vec![source], is_loaded: true, ..Lineage::default() };
        self.set(Making::Given, Some(Arc::new(lineage)));
    }

    /// The tensor's elements are being read.
    #[inline]
    pub fn read(&self) {
        if self.is_unread.load(Relaxed) {
            self.note_reader();
        }
    }

    #[cold]
    fn note_reader(&self) {
        let Some(recorder) = Checkout::existing() else { return };
        let Some(path) = recorder.running_layer() else { return };
        for reader in
            self.sources().iter().map(|source| &source.reader).chain(self.reader.get().map(|own| &**own))
        {
            let _ = reader.set(path.clone());
        }
        self.is_unread.store(false, Relaxed);
    }

    /// The program copies the tensor's elements into memory of its own.
    pub fn copied_out(&self) {
        if self.is_unread.load(Relaxed) && is_outside_calls() {
            self.sources().iter().for_each(|source| source.is_copied_out.store(true, Relaxed));
        }
    }

    /// Adds what is known here to the tensor's record.
    #[must_use]
    pub fn describe(&self, mut tensor: Parameter) -> Parameter {
        let is_variable = tensor.requires_grad == Some(true) && !tensor.is_view;
        tensor.making = Some(if is_variable { Making::Trainable } else { self.making() });
        tensor.sources = self.sources();
        if tensor.sources.is_empty() {
            let reader = self.reader.get_or_init(Box::default);
            self.is_unread.store(reader.get().is_none(), Relaxed);
            tensor.reader = Some(reader.clone());
        }
        let lineage = self.lineage();
        tensor.original = lineage.as_ref().and_then(|lineage| lineage.copy_of);
        if lineage.is_some_and(|lineage| lineage.is_loaded) && !is_variable {
            tensor.fingerprint = tensor.sources.first().and_then(|source| source.fingerprint.clone());
        }
        tensor
    }
}
