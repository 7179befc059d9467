//! The crate as its users see it.

#[cfg(feature = "enabled")]
mod device_time;
#[cfg(feature = "enabled")]
mod exports;
#[cfg(feature = "enabled")]
mod findings;
#[cfg(feature = "enabled")]
mod first_screen;
#[cfg(feature = "enabled")]
mod hostile;
#[cfg(feature = "enabled")]
mod job;
#[cfg(feature = "enabled")]
mod launches;
#[cfg(feature = "enabled")]
mod long_jobs;
#[cfg(feature = "enabled")]
mod machine;
mod models;
#[cfg(feature = "enabled")]
mod names;
#[cfg(feature = "enabled")]
mod native;
mod off;
#[cfg(feature = "enabled")]
mod partial;
#[cfg(feature = "enabled")]
mod paths;
mod queries;
mod rates;
#[cfg(feature = "runs")]
mod runs;
#[cfg(feature = "enabled")]
mod saving;
#[cfg(feature = "enabled")]
mod scale;
#[cfg(feature = "enabled")]
mod screen;
#[cfg(feature = "enabled")]
mod sections;
mod support;
#[cfg(feature = "enabled")]
mod training;
#[cfg(feature = "enabled")]
mod tree;
#[cfg(feature = "enabled")]
mod views;
