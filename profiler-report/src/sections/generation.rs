//! How fast a language model answers, and what a token costs.

use profiler_model::profile::{Generation, Latency, Profile, TokenSplit};

use super::cells::lead;
use crate::document::{Document, Text};
use crate::slices::pick;
use crate::units::{self, amount, counted, exact, percent, rounded_time};

/// With fewer, the 99th percentile is the longest.
const FEWEST_FOR_P99: u64 = 100;
const FEWEST_FOR_P95: u64 = 20;

pub(super) fn write(profile: &Profile, out: &mut Document) {
    for (label, text) in fields(profile) {
        out.field(label, text);
    }
}

/// Each label with what there is to say under it. Empty without generation.
pub(crate) fn fields(profile: &Profile) -> Vec<(&'static str, Text)> {
    let Some(generation) = &profile.generation else { return Vec::new() };
    let all = [
        ("Prefill", first_token(generation)),
        ("Decode", decode(generation)),
        ("A token", generation.split.as_ref().map(|split| shares(split, generation))),
        ("Reads", reads(generation, profile)),
        ("KV cache", Some(cache(generation))),
        ("Requests", Some(requests(generation))),
    ];
    pick(&all, |(label, text)| Some((*label, text.clone()?)))
}

fn first_token(generation: &Generation) -> Option<Text> {
    let latency = generation.first_token.as_ref()?;
    let mut rest = String::from(" to the first token");
    if generation.requests > 1 {
        rest += &format!(" on average ({} to {})", units::time(latency.min_ns), units::time(latency.max_ns));
    }
    if let Some(encoder) = &generation.encoder {
        rest += &format!(", with `{encoder}`");
    }
    if let Some(rate) = generation.prompt_tokens_per_second {
        rest += &format!("; {} prompt tokens a second", amount(rate));
    }
    Some(lead(units::time(generation.time_to_first_token_ns?), rest))
}

fn decode(generation: &Generation) -> Option<Text> {
    let latency = generation.between_tokens.as_ref()?;
    let batch = if generation.largest_batch > 1 { " in all sequences" } else { "" };
    let median = units::time(latency.p50_ns);
    let rest = format!(
        " tokens a second{batch}; {median} between tokens (median){}",
        tail(latency, generation.decode_passes)
    );
    Some(lead(amount(generation.tokens_per_second?), rest))
}

fn tail(latency: &Latency, count: u64) -> String {
    let marks = [
        (FEWEST_FOR_P95, "p95", latency.p95_ns),
        (FEWEST_FOR_P99, "p99", latency.p99_ns),
        (2, "longest", latency.max_ns),
    ];
    pick(&marks, |&(fewest, name, ns)| (count >= fewest).then(|| format!(", {name} {}", units::time(ns))))
        .concat()
}

/// The parts of a token's time, as the report names them.
pub(crate) fn parts(split: &TokenSplit) -> [(&'static str, u64); 5] {
    [
        ("weights", split.weights_ns),
        ("attention", split.attention_ns),
        ("cache copies", split.cache_ns),
        ("sampling and all else between passes", split.sampling_ns),
        ("the rest", split.other_ns),
    ]
}

fn shares(split: &TokenSplit, generation: &Generation) -> Text {
    let whole = generation.decode_ns as f64;
    let share =
        |&(name, ns): &(&str, u64)| (ns > 0).then(|| format!("{name} {}", percent(ns as f64 / whole)));
    lead(rounded_time(mean_ns(generation)), format!(": {}", pick(&parts(split), share).join(", ")))
}

fn mean_ns(generation: &Generation) -> f64 {
    generation.decode_ns as f64 / generation.decode_passes.max(1) as f64
}

fn reads(generation: &Generation, profile: &Profile) -> Option<Text> {
    let bytes = generation.bytes_per_pass().filter(|_| generation.decode_ns > 0)? as f64;
    let rate = bytes * 1e9 / mean_ns(generation);
    let each = if generation.largest_batch > 1 { "a pass" } else { "a token" };
    let what = if generation.cache_bytes_per_pass.is_some() { "weights and cache" } else { "weights" };
    let against = match &profile.system.peak_bandwidth {
        Some(peak) if rate > peak.per_second => {
            format!(
                ", above the {}/s of main memory: caches or a device hold them",
                units::bytes(peak.per_second)
            )
        }
        Some(peak) => format!(
            ", {} of the machine's {}/s",
            percent(rate / peak.per_second),
            units::bytes(peak.per_second)
        ),
        None => ". PROFILER_CALIBRATE=1 measures the machine's limit".into(),
    };
    Some(lead(units::bytes(bytes), format!(" of {what} {each}, {}/s{against}", units::bytes(rate))))
}

fn cache(generation: &Generation) -> Text {
    let context = counted(generation.longest_context, "token");
    let Some((per_token, size)) = generation.cache_bytes_per_token.zip(generation.cache_bytes) else {
        return Text::plain(match generation.whole_prefix {
            true => format!("none seen: each pass is given the whole prefix again, up to {context}"),
            false => "not measured: no recorded operation adds to one".into(),
        });
    };
    let mut rest = format!(" at {context}, growing by {} a token", units::bytes(per_token as f64));
    if generation.largest_batch > 1 {
        rest += " of each sequence";
    }
    if let Some(reserved) = generation.cache_reserved_bytes {
        rest += &format!("; {} is reserved", units::bytes(reserved as f64));
    }
    lead(units::bytes(size as f64), rest)
}

fn requests(generation: &Generation) -> Text {
    let Generation { model, requests, prompt_tokens, new_tokens, .. } = generation;
    let mut rest = format!(
        " of `{model}`, with {} and {} new",
        counted(*prompt_tokens, "prompt token"),
        exact(*new_tokens)
    );
    if *requests > 1 {
        rest += " in all";
    }
    if generation.largest_batch > 1 {
        rest += &format!(", in batches of up to {}", exact(generation.largest_batch));
    }
    if *requests == 0 {
        rest += ". Their prompts came before this report, or on another thread";
    } else if *prompt_tokens <= requests.saturating_mul(generation.largest_batch)
        && generation.encoder.is_none()
    {
        rest += ". A prompt that is fed token by token counts as new tokens";
    }
    match generation.other_passes {
        0 => {}
        1 => rest += ". 1 more pass gave no second token",
        passes => rest += &format!(". {} more passes gave no second token", exact(passes)),
    }
    lead(exact(*requests), rest)
}
