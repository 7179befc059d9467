//! Fills in what follows from a profile's measurements.

use std::borrow::Cow;

use profiler_model::profile::Profile;

use crate::rows::{adopt_analysis, by_device_time};

/// Fills in every row's rates, and its place on the roofline where the machine's peaks are known.
/// Then finds the critical path, and the findings that meet the profile's thresholds.
///
/// Calling it again, for example with other peaks, replaces its earlier results.
pub fn analyse(profile: &mut Profile) {
    let Cow::Owned(mut view) = by_device_time(profile) else { return fill(profile) };
    fill(&mut view);
    adopt_analysis(profile, view);
}

fn fill(profile: &mut Profile) {
    crate::rows::rates::fill(profile);
    #[cfg(feature = "enabled")]
    crate::findings::fill(profile);
}
