//! Figures that follow from a profile's measurements.

#[cfg(feature = "enabled")]
mod critical_path;
mod devices;
#[cfg(feature = "enabled")]
mod findings;
mod rates;

use profiler_model::profile::Profile;

/// Fills in every row's rates, and its place on the roofline where the machine's peaks are known.
/// Then finds the critical path, and the findings that meet the profile's thresholds.
///
/// Calling it again, for example with other peaks, replaces its earlier results.
pub fn analyse(profile: &mut Profile) {
    rates::fill(profile);
    rates::fill_phases(profile);
    #[cfg(feature = "enabled")]
    {
        profile.critical_path = critical_path::of(profile);
        findings::fill(profile);
    }
}
