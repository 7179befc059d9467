//! The exports, one module for each format. All but JSON and MessagePack are for sharing.
//!
//! Most programs only save runs. So whatever a saved run does not hold is `#[inline]` throughout, which
//! leaves compiling it to the programs that export.

mod csv;
mod dot;
mod folded;
mod markdown;
#[cfg(feature = "pprof")]
mod pprof;
mod prometheus;
mod trace;

use std::io::{self, ErrorKind, Write};

use profiler_model::profile::Profile;

use crate::redact::Redacted;
use crate::rows::by_device_time;
use crate::{Format, sections};

pub(crate) type Exporter = fn(&Profile, &mut dyn Write) -> io::Result<()>;

#[inline]
pub(crate) fn exporter(format: Format) -> io::Result<Exporter> {
    Ok(match format {
        Format::Json => json,
        #[cfg(feature = "msgpack")]
        Format::MessagePack => msgpack,
        Format::Csv => |profile, out| csv::write(&Redacted::new(profile), out),
        Format::Markdown => |profile, out| {
            out.write_all(sections::flat::report(&with_one_time(profile)).markdown().as_bytes())
        },
        Format::Html => page,
        Format::Folded => |profile, out| folded::write(&with_one_time(profile), out),
        Format::Dot => |profile, out| dot::write(&with_one_time(profile), out),
        #[cfg(feature = "pprof")]
        Format::Pprof => |profile, out| pprof::write(&with_one_time(profile), out),
        Format::Prometheus => |profile, out| prometheus::write(&Redacted::new(profile), out),
        Format::Trace => trace,
        #[allow(unreachable_patterns)]
        _ => return Err(missing(format)),
    })
}

/// For the formats that give a row one time.
fn with_one_time(profile: &Profile) -> Redacted {
    Redacted::new(&by_device_time(profile))
}

fn missing(format: Format) -> io::Error {
    let message = format!(
        "this build lacks that format; build with the `layer-profiler/{format}` feature, or convert a saved run \
         with `layer-profiler export`"
    );
    io::Error::new(ErrorKind::Unsupported, message)
}

pub(crate) fn json(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    crate::json::write(profile, out)
}

pub(crate) fn page(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    crate::page::write(&with_one_time(profile), out)
}

pub(crate) fn trace(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    trace::write(&Redacted::new(profile), out)
}

/// Encodes first, since rmp-serde would hide the kind of the writer's error.
#[cfg(feature = "msgpack")]
fn msgpack(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&rmp_serde::to_vec_named(profile).map_err(io::Error::other)?)
}
