//! A shared profile whose memory is freed on the profiler's account, as it was allocated.

use std::ops::Deref;
use std::sync::Arc;

use profiler_model::profile::Profile;

#[derive(Debug, Clone)]
pub(crate) struct SharedProfile {
    /// `None` only once it is dropped.
    profile: Option<Arc<Profile>>,
    wrap: fn(&mut dyn FnMut()),
}

impl SharedProfile {
    pub(crate) fn new(profile: Profile, wrap: fn(&mut dyn FnMut())) -> Self {
        Self { profile: Some(Arc::new(profile)), wrap }
    }
}

impl Deref for SharedProfile {
    type Target = Profile;

    fn deref(&self) -> &Profile {
        self.profile.as_deref().expect("it has not been dropped")
    }
}

impl Drop for SharedProfile {
    fn drop(&mut self) {
        (self.wrap)(&mut || self.profile = None);
    }
}
