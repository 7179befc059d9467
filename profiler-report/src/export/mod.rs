//! The exports, one module for each format. All but JSON and MessagePack are for sharing.

mod csv;
mod dot;
mod folded;
mod html;
mod json;
pub(crate) mod markdown;
#[cfg(feature = "pprof")]
mod pprof;
mod prometheus;
mod rows;
mod stacks;
mod trace;

use std::io::{self, ErrorKind, Write};

use profiler_model::profile::Profile;

pub(crate) use self::json::write as json;
use crate::Format;
use crate::redact::Redacted;

pub(crate) type Exporter = fn(&Profile, &mut dyn Write) -> io::Result<()>;

pub(crate) fn exporter(format: Format) -> io::Result<Exporter> {
    let exporter: Option<Exporter> = match format {
        Format::Json => Some(json::write),
        #[cfg(feature = "msgpack")]
        Format::MessagePack => Some(write_msgpack),
        #[cfg(not(feature = "msgpack"))]
        Format::MessagePack => None,
        Format::Csv => Some(|profile, out| csv::write(&Redacted::new(profile), out)),
        Format::Markdown => Some(|profile, out| markdown::write(&Redacted::new(profile), out)),
        Format::Html => Some(page),
        Format::Folded => Some(|profile, out| folded::write(&Redacted::new(profile), out)),
        Format::Dot => Some(|profile, out| dot::write(&Redacted::new(profile), out)),
        #[cfg(feature = "pprof")]
        Format::Pprof => Some(|profile, out| pprof::write(&Redacted::new(profile), out)),
        #[cfg(not(feature = "pprof"))]
        Format::Pprof => None,
        Format::Prometheus => Some(|profile, out| prometheus::write(&Redacted::new(profile), out)),
        Format::Trace => Some(trace),
    };
    exporter.ok_or_else(|| {
        let message = format!(
            "this build lacks that format; build with the `layer-profiler/{format}` feature, or convert a \
             saved run with `layer-profiler export`"
        );
        io::Error::new(ErrorKind::Unsupported, message)
    })
}

pub(crate) fn page(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    html::write(&Redacted::new(profile), out)
}

pub(crate) fn trace(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    trace::write(&Redacted::new(profile), out)
}

/// Encodes first, since rmp-serde would hide the kind of the writer's error.
#[cfg(feature = "msgpack")]
fn write_msgpack(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&rmp_serde::to_vec_named(profile).map_err(io::Error::other)?)
}
