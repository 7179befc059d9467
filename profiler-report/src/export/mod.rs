//! The exports, one module for each format.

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

pub(crate) use self::html::write as page;
pub(crate) use self::json::write as json;
pub(crate) use self::trace::write as trace;
use crate::Format;

pub(crate) type Exporter = fn(&Profile, &mut dyn Write) -> io::Result<()>;

pub(crate) fn exporter(format: Format) -> io::Result<Exporter> {
    let exporter: Option<Exporter> = match format {
        Format::Json => Some(json::write),
        #[cfg(feature = "msgpack")]
        Format::MessagePack => Some(write_msgpack),
        #[cfg(not(feature = "msgpack"))]
        Format::MessagePack => None,
        Format::Csv => Some(csv::write),
        Format::Markdown => Some(markdown::write),
        Format::Html => Some(html::write),
        Format::Folded => Some(folded::write),
        Format::Dot => Some(dot::write),
        #[cfg(feature = "pprof")]
        Format::Pprof => Some(pprof::write),
        #[cfg(not(feature = "pprof"))]
        Format::Pprof => None,
        Format::Prometheus => Some(prometheus::write),
        Format::Trace => Some(trace::write),
    };
    exporter.ok_or_else(|| {
        let message = format!(
            "this build lacks that format; build with the `layer-profiler/{format}` feature, or convert a \
             saved run with `layer-profiler export`"
        );
        io::Error::new(ErrorKind::Unsupported, message)
    })
}

/// Encodes first, since rmp-serde would hide the kind of the writer's error.
#[cfg(feature = "msgpack")]
fn write_msgpack(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&rmp_serde::to_vec_named(profile).map_err(io::Error::other)?)
}
