//! Writes a count as an integer where it fits 64 bits and as a float beyond, which a GPU reaches in
//! hours. Few readers of JSON, and no reader of MessagePack, take a 128-bit integer.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a count")]
enum Count {
    Exact(u64),
    Rounded(f64),
}

pub fn serialize<S: Serializer>(count: &Option<u128>, serializer: S) -> Result<S::Ok, S::Error> {
    count
        .map(|count| u64::try_from(count).map_or(Count::Rounded(count as f64), Count::Exact))
        .serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u128>, D::Error> {
    match Option::<Count>::deserialize(deserializer)? {
        None => Ok(None),
        Some(Count::Exact(count)) => Ok(Some(count.into())),
        Some(Count::Rounded(count)) if count >= 0.0 => Ok(Some(count as u128)),
        Some(Count::Rounded(count)) => Err(serde::de::Error::custom(format!("{count} is not a count"))),
    }
}
