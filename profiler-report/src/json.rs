//! JSON with one row on each line: small, yet fit for `grep` and `diff`.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

/// The profile's fields and their entries get a line each. Whatever is deeper stays on that line.
const DEEPEST_BREAK: usize = 2;

/// The page is written through this too, so that each record's serializer is compiled once.
pub(crate) fn write(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut *out, RowPerLine::default()))?;
    out.write_all(b"\n")
}

#[derive(Default)]
struct RowPerLine {
    depth: usize,
    just_opened: bool,
}

impl RowPerLine {
    #[inline(never)]
    fn open<W: Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        self.depth += 1;
        self.just_opened = true;
        out.write_all(bracket)
    }

    #[inline(never)]
    fn entry<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.just_opened = false;
        if !first {
            out.write_all(b",")?;
        }
        self.break_line(out, self.depth)
    }

    #[inline(never)]
    fn close<W: Write + ?Sized>(&mut self, out: &mut W, bracket: &[u8]) -> io::Result<()> {
        if !self.just_opened {
            self.break_line(out, self.depth - 1)?;
        }
        self.just_opened = false;
        self.depth -= 1;
        out.write_all(bracket)
    }

    fn break_line<W: Write + ?Sized>(&self, out: &mut W, indent: usize) -> io::Result<()> {
        if self.depth <= DEEPEST_BREAK { write!(out, "\n{:1$}", "", 2 * indent) } else { Ok(()) }
    }
}

impl Formatter for RowPerLine {
    fn begin_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"[")
    }

    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.entry(out, first)
    }

    fn end_array<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"]")
    }

    fn begin_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.open(out, b"{")
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.entry(out, first)
    }

    fn end_object<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        self.close(out, b"}")
    }
}
