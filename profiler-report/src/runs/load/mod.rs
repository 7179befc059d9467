//! From a file to a profile: read, decode the text, survey, parse, validate.

mod names;
mod survey;
pub(super) mod text;
mod validate;
mod whole_numbers;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use profiler_model::profile::Profile;
use serde::de::DeserializeOwned;

use self::names::Names;
use self::survey::Survey;
use super::{Error, history};
use crate::Report;
use crate::units::counted;

const LARGEST_FILE: u64 = 1 << 30;
const CUT_OFF: &str = "the file is cut off; copy or save it again";

/// Opens a saved run, given as its folder, its JSON file or its MessagePack file.
///
/// The encoding is told from the content. JSON may be UTF-8 or UTF-16, with or without a byte-order
/// mark, and fields that this release does not know are ignored.
///
/// # Errors
///
/// If the file is missing, empty, cut off, no profile, inconsistent or of a newer format, or has more
/// than 1 GiB, 64 levels of nesting or 1,000,000 rows.
pub fn load(run: impl AsRef<Path>) -> Result<Report, Error> {
    let file = history::profile_file(run.as_ref())?;
    let profile = read(&file, LARGEST_FILE).and_then(decode).map_err(|cause| Error::new(&file, cause))?;
    Ok(Report::new(profile))
}

pub(super) fn read(path: &Path, limit: u64) -> Result<Vec<u8>, String> {
    let too_large = || format!("the file is larger than the limit of {} MiB", limit >> 20);
    let file = File::open(path).map_err(|cause| cause.to_string())?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    if size > limit {
        return Err(too_large());
    }
    // A pipe has no size to go by.
    let mut bytes = Vec::with_capacity(size as usize);
    file.take(limit + 1).read_to_end(&mut bytes).map_err(|cause| cause.to_string())?;
    if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
}

fn decode(bytes: Vec<u8>) -> Result<Profile, String> {
    let encoded = Encoded::recognise(bytes)?;
    // A newer format may not parse at all, so its version must be known first.
    encoded.parse::<Survey>()?.accept()?;
    let profile = encoded.parse().or_else(|cause| {
        let mended = cause.contains("floating point").then(|| whole_numbers::mend(encoded.parse().ok()?));
        mended.flatten().ok_or_else(|| encoded.locate::<Profile>(cause))
    })?;
    if names::any_empty(&profile) {
        encoded.parse::<Names>().map_err(|cause| encoded.locate::<Names>(cause))?;
    }
    validate::profile(&profile).map_err(|cause| format!("the profile is inconsistent: {cause}"))?;
    Ok(profile)
}

enum Encoded {
    Json(String),
    MessagePack(Vec<u8>),
}

impl Encoded {
    fn recognise(bytes: Vec<u8>) -> Result<Self, String> {
        let foreign = |what: &str| Err(format!("this is {what}, not a profile in JSON or MessagePack"));
        match bytes[..] {
            [0x1f, 0x8b, ..] => return foreign("a gzip file"),
            [b'P', b'K', 3, 4, ..] => return foreign("a zip file"),
            [0x89, b'P', b'N', b'G', ..] => return foreign("a picture"),
            // The markers of a map. No text starts with one of these and then a key's marker.
            [0x80..=0x8f | 0xde | 0xdf, ..] => return Ok(Self::MessagePack(bytes)),
            _ => {}
        }
        let text = text::decode(bytes)?;
        match text.trim_start().chars().next() {
            None => Err("the file is empty".into()),
            Some('{') => Ok(Self::Json(text)),
            Some('<') => foreign("a web page or XML"),
            Some('[') => foreign("a list"),
            Some(_) if text.starts_with("version https://git-lfs") => foreign("a Git LFS pointer"),
            Some(_) => {
                let start: String =
                    text.trim_start().chars().take_while(|&next| next != '\n').take(20).collect();
                Err(format!(
                    "this is not a profile: it starts with `{}`, and not with `{{`",
                    start.trim_end()
                ))
            }
        }
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        use rmp_serde::decode::Error::{InvalidDataRead, InvalidMarkerRead};
        use serde_json::error::Category;

        match self {
            Self::Json(text) => serde_json::from_str(text).map_err(|cause| match cause.classify() {
                Category::Eof => CUT_OFF.into(),
                Category::Syntax => format!("this is not valid JSON: {cause}"),
                Category::Data | Category::Io => cause.to_string(),
            }),
            Self::MessagePack(bytes) => {
                let mut rest = &bytes[..];
                match T::deserialize(&mut rmp_serde::Deserializer::new(&mut rest)) {
                    Ok(value) if rest.is_empty() => Ok(value),
                    Ok(_) => Err(format!(
                        "the data ends, but is followed by {}",
                        counted(rest.len(), "stray byte")
                    )),
                    Err(InvalidDataRead(_) | InvalidMarkerRead(_)) => Err(CUT_OFF.into()),
                    Err(cause) => Err(cause.to_string()),
                }
            }
        }
    }

    /// Adds the place to a cause, such as `layers[3].forward.calls`. Keeping track of that is slow, so it
    /// takes a second attempt.
    fn locate<T: DeserializeOwned>(&self, cause: String) -> String {
        use serde_path_to_error::deserialize;

        let place = match self {
            Self::Json(text) => deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text))
                .map_err(|error| error.path().clone()),
            Self::MessagePack(bytes) => deserialize::<_, T>(&mut rmp_serde::Deserializer::new(&bytes[..]))
                .map_err(|error| error.path().clone()),
        };
        match place {
            Err(place) if place.iter().len() > 0 => format!("`{place}` is wrong: {cause}"),
            _ => cause,
        }
    }
}
