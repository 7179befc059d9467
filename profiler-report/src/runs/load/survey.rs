//! A first walk over a file, which keeps nothing of it but its version and its size.

use std::fmt;

use profiler_model::profile::FORMAT_VERSION;
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

const DEEPEST_NESTING: usize = 64;
/// A row of two bytes, `{}`, takes a kilobyte once parsed, so the file's size is no bound on memory.
const MOST_ROWS: u64 = 1_000_000;
const MOST_RECORDS: u64 = 20 * MOST_ROWS;
const REQUIRED: [&str; 3] = ["totals", "layers", "ops"];

#[derive(Default)]
pub(super) struct Survey {
    version: Option<Seen>,
    has_required: [bool; REQUIRED.len()],
    size: Size,
}

#[derive(Default)]
struct Size {
    rows: u64,
    records: u64,
}

impl Size {
    fn see(&mut self, field: Seen, value: Seen) {
        if let (Seen::NameOfRows, Seen::List(rows)) = (field, value) {
            self.rows += rows;
        }
    }
}

impl Survey {
    pub(super) fn accept(&self) -> Result<(), String> {
        match self.version {
            None => return Err("this is not a profile: it has no `format_version`".into()),
            Some(Seen::Count(version)) if version > FORMAT_VERSION.into() => {
                return Err(format!(
                    "the profile has format version {version}, which is newer than the {FORMAT_VERSION} that \
                     this release reads; update layer-profiler"
                ));
            }
            Some(Seen::Count(1..)) => {}
            Some(_) => return Err("`format_version` is not a whole number from 1".into()),
        }
        if let Some((field, _)) = REQUIRED.iter().zip(self.has_required).find(|(_, present)| !present) {
            return Err(format!("this is not a whole profile: it has no `{field}`"));
        }
        let Size { rows, records } = self.size;
        for (count, limit, noun) in [(rows, MOST_ROWS, "rows"), (records, MOST_RECORDS, "records")] {
            if count > limit {
                return Err(format!("the profile has {count} {noun}, past the limit of {limit}"));
            }
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Survey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Survey {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a profile")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(field) = fields.next_key::<String>()? {
            let seen = fields.next_value_seed(Walk { depth: 1, size: &mut self.size })?;
            self.size.see(Seen::text(&field), seen);
            if field == "format_version" {
                self.version = Some(seen);
            }
            if let Some(position) = REQUIRED.iter().position(|&required| required == field) {
                self.has_required[position] = true;
            }
        }
        Ok(self)
    }
}

#[derive(Clone, Copy)]
enum Seen {
    Count(u64),
    /// With its length.
    List(u64),
    NameOfRows,
    Other,
}

impl Seen {
    fn text(text: &str) -> Self {
        if matches!(text, "layers" | "ops" | "scopes" | "phases") { Self::NameOfRows } else { Self::Other }
    }
}

/// Passes over one value. serde's `IgnoredAny` would do so to any depth.
struct Walk<'a> {
    depth: usize,
    size: &'a mut Size,
}

impl Walk<'_> {
    fn inside<E: Error>(&mut self) -> Result<Walk<'_>, E> {
        if self.depth == DEEPEST_NESTING {
            return Err(E::custom(format!(
                "the nesting is deeper than the limit of {DEEPEST_NESTING} levels"
            )));
        }
        Ok(Walk { depth: self.depth + 1, size: self.size })
    }
}

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = Seen;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Seen, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = Seen;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value that JSON could hold")
    }

    fn visit_u64<E>(self, count: u64) -> Result<Seen, E> {
        Ok(Seen::Count(count))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Seen, E> {
        Ok(u64::try_from(number).map_or(Seen::Other, Seen::Count))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Seen, E> {
        Ok(if number.fract() == 0.0 { Seen::Count(number as u64) } else { Seen::Other })
    }

    fn visit_bool<E>(self, _: bool) -> Result<Seen, E> {
        Ok(Seen::Other)
    }

    fn visit_str<E>(self, text: &str) -> Result<Seen, E> {
        Ok(Seen::text(text))
    }

    fn visit_bytes<E>(self, _: &[u8]) -> Result<Seen, E> {
        Ok(Seen::Other)
    }

    fn visit_unit<E>(self) -> Result<Seen, E> {
        Ok(Seen::Other)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Seen, A::Error> {
        let mut length = 0;
        while items.next_element_seed(self.inside()?)?.is_some() {
            length += 1;
        }
        Ok(Seen::List(length))
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Seen, A::Error> {
        self.size.records += 1;
        while let Some(field) = fields.next_key_seed(self.inside()?)? {
            let value = fields.next_value_seed(self.inside()?)?;
            self.size.see(field, value);
        }
        Ok(Seen::Other)
    }
}
