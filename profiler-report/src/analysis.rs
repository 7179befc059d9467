//! Fills in what follows from a profile's measurements.

use profiler_model::profile::Profile;

/// Fills in every row's rates, and its place on the roofline where the machine's peaks are known.
/// Then finds the critical path, and the findings that meet the profile's thresholds.
///
/// Calling it again, for example with other peaks, replaces its earlier results.
pub fn analyse(profile: &mut Profile) {
    crate::rows::rates::fill(profile);
    #[cfg(feature = "enabled")]
    crate::findings::fill(profile);
}
