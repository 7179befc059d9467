//! What a device that queues its work spent on it, by its own clock.

use super::{Latency, OTHER};
use crate::rules::{any, sum, sum_known};
use crate::sort::sort_by;

record! {
    /// How device time was measured, and the part of it that no row has.
    pub struct DeviceTime {
        /// `None` in a merge of runs that differ in it.
        pub method: Option<DeviceMethod>,
        /// The time in which a device had work, with overlap counted once, summed over devices. A window
        /// includes the gaps between its own kernels, so with windows this is an upper bound.
        pub busy_ns: u64,
        /// That time and the idle time between. Windows see nothing between two outermost calls.
        pub span_ns: u64,
        /// The time of work that was launched outside every row. `None` where such work is not seen.
        pub outside_ns: Option<u64>,
        /// Records and windows that were lost, or had not been answered when the profile was taken.
        pub dropped: u64,
    }
}

names! {
    /// The source of device time.
    pub enum DeviceMethod {
        /// burn's profile windows. Each call has exactly the work that it queued.
        #[default]
        Windows,
        /// The same, while burn fuses across layers. A layer's last work is charged to the call in which
        /// it is launched, operations have no time, and only the outermost layers are exact.
        FusedWindows,
        /// CUPTI's record of each kernel and copy.
        Cupti,
    }
}

record! {
    /// A row's work on devices, beside its `device_ns`. Children are included unless a name says `self`.
    pub struct DeviceWork {
        /// `device_ns` less that of child layers, operations and scopes.
        pub self_ns: u64,
        /// Some of the work was not measured, so the figures are too low. A note says why.
        pub partial: bool,
        /// The distribution of device time over the calls that were measured whole.
        pub latency: Option<Latency>,
        /// How long the device stood idle just before this work.
        pub idle_ns: u64,
        /// The part of that before work that the row launched itself.
        pub self_idle_ns: u64,
        /// Kernels that ran. `None`, like the three below, where the method does not see them.
        pub launches: Option<u64>,
        /// Copies to, from and within devices.
        pub copies: Option<u64>,
        /// Their size.
        pub copied_bytes: Option<u64>,
        /// Device memory that was allocated.
        pub allocated_bytes: Option<u64>,
        /// Kernels and kinds of copy by falling time. `(other)` takes those past the limit.
        pub kernels: Vec<Kernel>,
        #[doc(hidden)]
        #[cfg_attr(feature = "serde", serde(skip))]
        pub host: Option<HostSide>,
    }
}

/// What a report keeps of the host's clock while it shows a row by the device's. It is never saved.
#[doc(hidden)]
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct HostSide {
    pub ns: u64,
    /// What the first call took beyond the median.
    pub warmup_ns: u64,
    /// Fusion moves work between the row and its neighbours.
    pub is_blurred: bool,
}

impl DeviceWork {
    /// Takes in the figures that include children, but for `latency`. `kernels` is left to be ranked.
    #[doc(hidden)]
    pub fn add_totals(&mut self, other: &Self) {
        any(&mut self.partial, other.partial);
        sum(&mut self.idle_ns, other.idle_ns);
        sum_known(&mut self.launches, other.launches);
        sum_known(&mut self.copies, other.copies);
        sum_known(&mut self.copied_bytes, other.copied_bytes);
        sum_known(&mut self.allocated_bytes, other.allocated_bytes);
        for kernel in &other.kernels {
            Kernel::add(&mut self.kernels, &kernel.name, kernel.launches, kernel.total_ns);
        }
    }

    /// Takes in the figures that leave children out.
    #[doc(hidden)]
    pub fn add_self(&mut self, other: &Self) {
        sum(&mut self.self_ns, other.self_ns);
        sum(&mut self.self_idle_ns, other.self_idle_ns);
    }
}

record! {
    /// All launches of one kernel in a row.
    pub struct Kernel {
        /// Its name, or the direction of a copy.
        pub name: String,
        /// How often it ran.
        pub launches: u64,
        /// Its time on the device.
        pub total_ns: u64,
    }
}

impl Kernel {
    /// The most kernels that one row of a profile names.
    pub const MOST_LISTED: usize = 16;

    /// Adds to the entry of that name.
    #[doc(hidden)]
    pub fn add(list: &mut Vec<Self>, name: &str, launches: u64, total_ns: u64) {
        match list.iter_mut().find(|known| known.name == name) {
            Some(known) => {
                sum(&mut known.launches, launches);
                sum(&mut known.total_ns, total_ns);
            }
            None => list.push(Self { name: name.into(), launches, total_ns }),
        }
    }

    /// Sorts by falling time. Those past `limit` go to a last entry, `(other)`, so the sums stay exact.
    #[doc(hidden)]
    pub fn rank(list: &mut Vec<Self>, limit: usize) {
        sort_by(list, |one, next| {
            let by_time = next.total_ns.cmp(&one.total_ns).then_with(|| one.name.cmp(&next.name));
            (one.name == OTHER).cmp(&(next.name == OTHER)).then(by_time)
        });
        for surplus in list.split_off(limit.min(list.len())) {
            Self::add(list, OTHER, surplus.launches, surplus.total_ns);
        }
    }
}

record! {
    /// One kernel, copy or window on a device.
    pub struct DeviceEvent {
        /// The position in `subjects` of the row that launched it. `None` outside every row.
        pub subject: Option<u32>,
        /// The position in `kernels` of its name. `None` for a window.
        pub kernel: Option<u32>,
        /// The position in `queues` of where it ran.
        pub queue: u32,
        /// When it began, on the axis of `Run::started_ns`.
        pub start_ns: u64,
        /// Its time on the device.
        pub duration_ns: u64,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_past_the_limit_keep_their_launches_and_time() {
        let mut list = Vec::new();
        for (name, ns) in [("exp", 3), (OTHER, 20), ("gemm", 4), ("copy", 1), ("exp", 2), ("erf", 4)] {
            Kernel::add(&mut list, name, 1, ns);
        }
        Kernel::rank(&mut list, 2);
        let listed = Vec::from_iter(list.iter().map(|it| (&*it.name, it.launches, it.total_ns)));
        assert_eq!(listed, [("exp", 2, 5), ("erf", 1, 4), (OTHER, 3, 25)]);
    }
}
