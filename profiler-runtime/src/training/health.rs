//! The running statistics of one layer's tensors.

use profiler_model::profile::{Health, NormAt, TensorRole, Values};
use profiler_model::sort::sort_by_key;
use profiler_model::tensor::{Moments, Reading};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The most gradient norms that a layer keeps.
const MAX_NORMS: usize = 256;

/// When values were read. No two readings of a process share one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Moment {
    order: u64,
    pub step: u64,
}

impl Moment {
    pub fn now() -> Self {
        static READINGS: AtomicU64 = AtomicU64::new(1);
        Self { order: READINGS.fetch_add(1, Relaxed), step: crate::clock::steps_ended() + 1 }
    }
}

/// One reading of a layer's tensors of one role.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Sighting {
    pub role: TensorRole,
    pub at: Moment,
    pub moments: Moments,
    bytes: u64,
}

impl Sighting {
    /// `None` without tensors.
    pub fn of(role: TensorRole, at: Moment, tensors: &[Reading]) -> Option<Self> {
        let mut moments = Moments::default();
        tensors.iter().for_each(|tensor| moments.merge(tensor.moments));
        let bytes = tensors.iter().map(|tensor| tensor.bytes).reduce(u64::saturating_add)?;
        Some(Self { role, at, moments, bytes })
    }
}

#[derive(Debug, Default)]
pub(super) struct LayerHealth {
    gradients: Series,
    activations: Series,
    parameters: Series,
    norms: Norms,
    pub gradient_bytes: Option<u64>,
}

impl LayerHealth {
    pub fn add(&mut self, &Sighting { role, at, moments, bytes }: &Sighting) {
        let one = Series { readings: 1, all: moments, latest: (at, moments) };
        match role {
            TensorRole::Parameter => self.parameters.merge(&one),
            TensorRole::Gradient => {
                self.gradients.merge(&one);
                self.norms.extend(&[(at, moments.l2_norm().filter(|_| moments.is_finite()))], 0);
                self.add_gradient_bytes(Some(bytes));
            }
            _ => self.activations.merge(&one),
        }
    }

    pub fn add_gradient_bytes(&mut self, bytes: Option<u64>) {
        self.gradient_bytes = self.gradient_bytes.max(bytes);
    }

    pub fn merge(&mut self, other: &Self) {
        self.gradients.merge(&other.gradients);
        self.activations.merge(&other.activations);
        self.parameters.merge(&other.parameters);
        self.norms.extend(&other.norms.kept, other.norms.halvings);
        self.add_gradient_bytes(other.gradient_bytes);
    }

    /// `None` where no values were read.
    pub fn to_record(&self) -> Option<Health> {
        let norm =
            |&(at, l2_norm): &(Moment, Option<f64>)| record!(NormAt { step: at.step, l2_norm: l2_norm });
        let health = record!(Health {
            gradients: self.gradients.of_all(),
            activations: self.activations.of_all(),
            parameters: self.parameters.of_latest(),
            gradient_norms: self.norms.kept.iter().map(norm).collect(),
        });
        Some(health).filter(|health| *health != Health::default())
    }
}

#[derive(Debug, Default)]
struct Series {
    readings: u64,
    all: Moments,
    latest: (Moment, Moments),
}

impl Series {
    fn merge(&mut self, other: &Self) {
        self.readings += other.readings;
        self.all.merge(other.all);
        if other.latest.0 > self.latest.0 {
            self.latest = other.latest;
        }
    }

    fn of_all(&self) -> Option<Values> {
        (self.readings > 0).then(|| self.all.to_record(self.readings, &self.latest.1))
    }

    fn of_latest(&self) -> Option<Values> {
        (self.readings > 0).then(|| self.latest.1.to_record(1, &self.latest.1))
    }
}

/// The first norm in each stretch of steps. The stretches double whenever there are too many.
#[derive(Debug, Default)]
struct Norms {
    kept: Vec<(Moment, Option<f64>)>,
    halvings: u32,
}

impl Norms {
    fn extend(&mut self, norms: &[(Moment, Option<f64>)], halvings: u32) {
        self.kept.extend(norms);
        sort_by_key(&mut self.kept, |&(at, _)| at);
        self.halvings = self.halvings.max(halvings);
        loop {
            self.kept.dedup_by_key(|(at, _)| (at.step - 1).unbounded_shr(self.halvings));
            if self.kept.len() <= MAX_NORMS {
                return;
            }
            self.halvings += 1;
        }
    }
}
