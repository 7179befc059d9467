//! What recording costs, as ratios within one run. Arguments choose among the sections.

mod allocation;
#[cfg(feature = "minilm")]
mod backward;
mod calls;
mod harness;
#[cfg(feature = "minilm")]
mod minilm;
#[cfg(feature = "peers")]
mod peers;
mod reports;
mod scalars;

fn main() {
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("HOTPATH_METRICS_SERVER_OFF", "1") };
    profiler::configure(profiler::Config::new().dir("off").print(false));
    let sections: &[(&str, fn())] = &[
        ("calls", calls::run),
        ("allocation", allocation::run),
        ("scalars", scalars::run),
        ("reports", reports::run),
        #[cfg(feature = "minilm")]
        ("minilm", minilm::run),
        #[cfg(feature = "minilm")]
        ("backward", backward::run),
    ];
    let chosen: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (_, run) in
        sections.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|one| one == name))
    {
        run();
    }
}
