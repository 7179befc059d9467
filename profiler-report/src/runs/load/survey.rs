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
    rows: u64,
    records: u64,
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
        if self.rows > MOST_ROWS {
            return Err(format!("the profile has {} rows, past the limit of {MOST_ROWS}", self.rows));
        }
        if self.records > MOST_RECORDS {
            return Err(format!(
                "the profile has {} records, past the limit of {MOST_RECORDS}",
                self.records
            ));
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
            let seen = fields.next_value_seed(Walk { depth: 1, records: &mut self.records })?;
            match (field.as_str(), seen) {
                ("format_version", _) => self.version = Some(seen),
                ("layers" | "ops" | "scopes", Seen::List(rows)) => self.rows += rows,
                _ => {}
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
    Other,
}

/// Passes over one value. serde's `IgnoredAny` would do so to any depth.
struct Walk<'a> {
    depth: usize,
    records: &'a mut u64,
}

impl Walk<'_> {
    fn inside<E: Error>(&mut self) -> Result<Walk<'_>, E> {
        if self.depth == DEEPEST_NESTING {
            return Err(E::custom(format!(
                "the nesting is deeper than the limit of {DEEPEST_NESTING} levels"
            )));
        }
        Ok(Walk { depth: self.depth + 1, records: self.records })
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

    fn visit_str<E>(self, _: &str) -> Result<Seen, E> {
        Ok(Seen::Other)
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
        *self.records += 1;
        while fields.next_key_seed(self.inside()?)?.is_some() {
            fields.next_value_seed(self.inside()?)?;
        }
        Ok(Seen::Other)
    }
}
