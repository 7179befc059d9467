//! What recording costs, as ratios within one run. Arguments choose among the sections.

#[cfg(feature = "candle")]
extern crate candle_core as candle;

mod allocation;
#[cfg(feature = "candle")]
mod backward;
mod calls;
#[cfg(feature = "candle")]
mod candle_calls;
mod harness;
#[cfg(feature = "candle")]
mod models;
#[cfg(feature = "peers")]
mod peers;
mod reports;
mod scalars;
#[cfg(feature = "candle")]
#[allow(warnings, clippy::all, reason = "it is candle-transformers' code")]
mod transformers {
    include!(concat!(env!("OUT_DIR"), "/transformers.rs"));
}

fn main() {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("HOTPATH_METRICS_SERVER_OFF", "1") };
    profiler::configure(profiler::Config::new().dir("off").print(false));
    let sections: &[(&str, fn())] = &[
        ("calls", calls::run),
        ("allocation", allocation::run),
        ("scalars", scalars::run),
        ("reports", reports::run),
        #[cfg(feature = "candle")]
        ("qwen2", models::qwen2),
        #[cfg(feature = "candle")]
        ("minilm", models::minilm),
        #[cfg(feature = "candle")]
        ("sampling", models::sampling),
        #[cfg(feature = "candle")]
        ("backward", backward::run),
    ];
    for (_, run) in
        sections.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|one| one == name))
    {
        run();
    }
}
