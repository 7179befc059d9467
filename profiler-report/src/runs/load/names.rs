//! A missing field takes its default, but a row must have its name. Only the file tells a missing name
//! from an empty one.

use profiler_model::profile::Profile;
use serde::Deserialize;

pub(super) fn any_empty(profile: &Profile) -> bool {
    profile.layers.iter().any(|layer| layer.path.is_empty())
        || profile.ops.iter().any(|op| op.name.is_empty())
        || profile.scopes.iter().any(|scope| scope.name.is_empty())
        || profile.phases.iter().any(|phase| phase.name.is_empty())
}

/// Parses only where every row has its name.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Names {
    layers: Vec<WithPath>,
    ops: Vec<WithName>,
    scopes: Vec<WithName>,
    phases: Vec<WithName>,
}

#[derive(Deserialize)]
struct WithPath {
    #[serde(rename = "path")]
    _path: String,
}

#[derive(Deserialize)]
struct WithName {
    #[serde(rename = "name")]
    _name: String,
}
