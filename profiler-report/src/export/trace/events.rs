//! Writes events, one on each line.

use std::fmt;
use std::io::{self, Write};

use super::nesting::Interval;

pub(super) struct Events<'a> {
    out: &'a mut dyn Write,
    origin_ns: u64,
    written: u64,
}

pub(super) struct Slice<'a> {
    pub name: &'a str,
    pub category: &'static str,
    pub interval: Interval,
    /// The members of a JSON object.
    pub args: &'a str,
}

/// Written digit by digit, since a float could round a child past its parent's end.
struct Microseconds(u64);

impl fmt::Display for Microseconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{:03}", self.0 / 1000, self.0 % 1000)
    }
}

#[inline(never)]
pub(super) fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

impl<'a> Events<'a> {
    pub fn begin(out: &'a mut dyn Write, origin_ns: u64, metadata: &str) -> io::Result<Self> {
        write!(out, r#"{{"displayTimeUnit":"ns","otherData":{{{metadata}}},"traceEvents":["#)?;
        Ok(Self { out, origin_ns, written: 0 })
    }

    pub fn end(self) -> io::Result<()> {
        self.out.write_all(b"\n]}\n")
    }

    #[inline(never)]
    fn event(&mut self, name: &str, fields: fmt::Arguments<'_>, args: &str) -> io::Result<()> {
        let comma = if self.written == 0 { "" } else { "," };
        self.written += 1;
        write!(self.out, "{comma}\n{{\"name\":{},\"pid\":1,{fields},\"args\":{{{args}}}}}", quoted(name))
    }

    fn time(&self, ns: u64) -> Microseconds {
        Microseconds(ns.saturating_sub(self.origin_ns))
    }

    pub fn name_process(&mut self, name: &str) -> io::Result<()> {
        self.event("process_name", format_args!(r#""ph":"M""#), &format!(r#""name":{}"#, quoted(name)))
    }

    pub fn name_track(&mut self, track: u64, name: &str) -> io::Result<()> {
        self.event(
            "thread_name",
            format_args!(r#""ph":"M","tid":{track}"#),
            &format!(r#""name":{}"#, quoted(name)),
        )
    }

    pub fn slice(&mut self, Slice { name, category, interval, args }: &Slice<'_>) -> io::Result<()> {
        let (start, end, id) = (self.time(interval.start_ns), self.time(interval.end_ns), self.written);
        let common = format_args!(r#""cat":"{category}","tid":{}"#, interval.track);
        if interval.is_apart {
            self.event(name, format_args!(r#""ph":"b",{common},"id":{id},"ts":{start}"#), args)?;
            self.event(name, format_args!(r#""ph":"e",{common},"id":{id},"ts":{end}"#), "")
        } else {
            let duration = Microseconds(end.0 - start.0);
            self.event(name, format_args!(r#""ph":"X",{common},"ts":{start},"dur":{duration}"#), args)
        }
    }

    /// A counter takes only numbers, so a value that was not measured is left out.
    #[inline(never)]
    pub fn counter(&mut self, name: &str, unit: &str, at_ns: u64, value: Option<f64>) -> io::Result<()> {
        let Some(value) = value.filter(|value| value.is_finite()) else { return Ok(()) };
        let at = self.time(at_ns);
        self.event(name, format_args!(r#""ph":"C","ts":{at}"#), &format!(r#""{unit}":{value:?}"#))
    }
}
