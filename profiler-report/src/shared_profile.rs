//! A shared profile whose memory is freed on the profiler's account, as it was allocated.

use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use profiler_model::profile::Profile;

#[derive(Debug, Clone)]
pub(crate) struct SharedProfile {
    profile: Arc<Profile>,
    wrap: fn(&mut dyn FnMut()),
}

impl SharedProfile {
    pub(crate) fn new(profile: Profile, wrap: fn(&mut dyn FnMut())) -> Self {
        Self { profile: Arc::new(profile), wrap }
    }
}

impl Deref for SharedProfile {
    type Target = Profile;

    fn deref(&self) -> &Profile {
        &self.profile
    }
}

impl Drop for SharedProfile {
    fn drop(&mut self) {
        static EMPTY: LazyLock<Arc<Profile>> = LazyLock::new(Arc::default);
        (self.wrap)(&mut || self.profile = EMPTY.clone());
    }
}
