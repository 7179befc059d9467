//! The figures that rows add up to, and the rates and marks that follow from them.

use profiler_model::profile::{Caller, Pass, Phase, Signature};

use super::{Rows, backward_is_partial, host_side, is_partial};

/// One row, a part of one, or several together.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Sums {
    /// Whether any call has finished.
    pub finished: bool,
    pub calls: u64,
    pub total_ns: u64,
    pub self_ns: u64,
    pub own_ns: u64,
    pub backward_ns: Option<u64>,
    pub cpu_ns: Option<u64>,
    /// The time in rows that are too short for the clock.
    pub short_ns: Option<u64>,
    /// The program measured some of the calls itself.
    pub supplied: bool,
    /// Some of the time covers only the launch of work on a device.
    pub launch_time: bool,
    /// The host's time in the calls, where the other times are a device's.
    pub host_ns: Option<u64>,
    /// The device's records have gaps, so the times are lower bounds.
    pub time_partial: bool,
    /// Fusion moves work between this row and its neighbours.
    pub blurred: bool,
    pub flops: Option<u128>,
    /// Some products were not counted, so `flops` and the rates are lower bounds.
    pub flops_partial: bool,
    pub elementwise_flops: Option<u128>,
    pub bytes_moved: Option<u128>,
    pub allocated_bytes: Option<u64>,
    pub peak_bytes: Option<u64>,
    pub params: Option<u64>,
    /// Some weights were not counted.
    pub params_partial: bool,
}

impl Sums {
    pub fn of(pass: &Pass) -> Self {
        Self {
            self_ns: pass.self_ns,
            own_ns: pass.self_ns,
            host_ns: host_side(pass).map(|host| host.ns).filter(|&ns| ns > 0),
            cpu_ns: pass.cpu_ns,
            flops: pass.flops,
            flops_partial: is_partial(pass.flops_complete),
            elementwise_flops: pass.elementwise_flops,
            bytes_moved: pass.bytes_moved,
            allocated_bytes: pass.allocated_bytes,
            peak_bytes: pass.peak_bytes,
            ..Self::part_of(pass, pass.calls, pass.total_ns)
        }
    }

    /// Some of a row's calls, with the row's marks.
    pub fn part_of(pass: &Pass, calls: u64, total_ns: u64) -> Self {
        let host = host_side(pass);
        Self {
            finished: true,
            calls,
            total_ns,
            short_ns: pass.too_short.then_some(total_ns),
            supplied: pass.supplied_calls > 0,
            launch_time: pass.launch_time && host.is_none(),
            time_partial: host.is_some() && pass.device.as_ref().is_some_and(|device| device.partial),
            blurred: host.is_some_and(|host| host.is_blurred),
            ..Self::default()
        }
    }

    pub fn of_signature(pass: &Pass, signature: &Signature) -> Self {
        let part = Self::part_of(pass, signature.calls, signature.total_ns);
        Self { flops: signature.flops, launch_time: pass.launch_time, ..part }
    }

    pub fn of_caller(pass: &Pass, caller: &Caller) -> Self {
        let part = Self::part_of(pass, caller.calls, caller.total_ns);
        Self { self_ns: caller.self_ns, own_ns: caller.self_ns, ..part }
    }

    /// The calls in a phase, forward and backward together.
    pub fn of_phase(phase: &Phase) -> Self {
        let totals = &phase.totals;
        Self {
            finished: true,
            total_ns: totals.total_ns,
            launch_time: Rows::of_phase(phase).all.iter().any(|row| row.sums().launch_time),
            flops: either(totals.flops, totals.backward_flops, u128::saturating_add),
            flops_partial: is_partial(totals.flops_complete) || backward_is_partial(totals, &phase.layers),
            // A phase that is still open has only the peaks of its calls.
            peak_bytes: phase.pass.as_ref().and_then(|pass| pass.peak_bytes).or(totals.peak_bytes),
            ..Self::default()
        }
    }

    /// A figure that neither has stays `None`.
    pub fn add(&mut self, other: &Self) {
        *self = Self {
            finished: self.finished || other.finished,
            calls: self.calls.saturating_add(other.calls),
            total_ns: self.total_ns.saturating_add(other.total_ns),
            self_ns: self.self_ns.saturating_add(other.self_ns),
            own_ns: self.own_ns.saturating_add(other.own_ns),
            backward_ns: either(self.backward_ns, other.backward_ns, u64::saturating_add),
            // The CPU time of only some of the calls would give too few cores.
            cpu_ns: either(self.cpu_ns, other.cpu_ns, u64::saturating_add).filter(|_| {
                self.cpu_ns.is_some() == self.finished && other.cpu_ns.is_some() == other.finished
            }),
            short_ns: either(self.short_ns, other.short_ns, u64::saturating_add),
            supplied: self.supplied || other.supplied,
            launch_time: self.launch_time || other.launch_time,
            host_ns: either(self.host_ns, other.host_ns, u64::saturating_add),
            time_partial: self.time_partial || other.time_partial,
            blurred: self.blurred || other.blurred,
            flops: either(self.flops, other.flops, u128::saturating_add),
            flops_partial: self.flops_partial || other.flops_partial,
            elementwise_flops: either(self.elementwise_flops, other.elementwise_flops, u128::saturating_add),
            bytes_moved: either(self.bytes_moved, other.bytes_moved, u128::saturating_add),
            allocated_bytes: either(self.allocated_bytes, other.allocated_bytes, u64::saturating_add),
            peak_bytes: self.peak_bytes.max(other.peak_bytes),
            params: either(self.params, other.params, u64::saturating_add),
            params_partial: self.params_partial || other.params_partial,
        };
    }

    /// Half of the time or more is in calls that are too short for the clock.
    pub fn too_short(&self) -> bool {
        self.short_ns.is_some_and(|short_ns| self.total_ns - short_ns <= self.total_ns / 2)
    }

    /// The counted FLOPs and the element-wise estimate.
    pub fn all_flops(&self) -> Option<u128> {
        either(self.flops, self.elementwise_flops, u128::saturating_add)
    }

    /// Whether the time is that of the row's work, all of it and no other.
    pub fn times_its_work(&self) -> bool {
        !(self.launch_time || self.time_partial || self.blurred)
    }

    /// The sign before a time that is not just that, and what it means.
    pub fn time_marks(&self) -> impl Iterator<Item = (&'static str, &'static str)> + use<> {
        let marks = [
            (self.launch_time, "»", "» launch time: the device was not waited for"),
            (self.blurred, "≈", "≈ fusion moves work between neighbours"),
            (self.time_partial, "≥", "≥ before a time: the device's records have gaps"),
        ];
        marks.into_iter().filter_map(|(applies, mark, meaning)| applies.then_some((mark, meaning)))
    }

    /// The one place where work is set against time. `None` where the time is not that of the work.
    pub fn per_second(&self, work: Option<u128>) -> Option<f64> {
        let is_timed = self.total_ns > 0 && !self.too_short() && self.times_its_work();
        Some(work.filter(|_| is_timed)? as f64 * 1e9 / self.total_ns as f64)
    }

    /// `None` where there is no work to speak of.
    pub fn flops_per_second(&self) -> Option<f64> {
        self.per_second(self.flops.filter(|&flops| flops > 0))
    }

    pub fn bytes_per_second(&self) -> Option<f64> {
        self.per_second(self.bytes_moved.filter(|&bytes| bytes > 0))
    }

    /// Arithmetic intensity.
    pub fn per_byte(&self, flops: Option<u128>) -> Option<f64> {
        Some(flops? as f64 / self.bytes_moved.filter(|&bytes| bytes > 0)? as f64)
    }

    /// The cores that the process kept busy during the calls.
    pub fn cores(&self) -> Option<f64> {
        Some(self.cpu_ns.filter(|_| self.total_ns > 0 && !self.too_short())? as f64 / self.total_ns as f64)
    }

    pub fn mean_ns(&self) -> Option<u64> {
        self.total_ns.checked_div(self.calls)
    }
}

fn either<T>(one: Option<T>, other: Option<T>, both: fn(T, T) -> T) -> Option<T> {
    one.into_iter().chain(other).reduce(both)
}
