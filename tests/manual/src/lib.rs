//! The pages that have Rust examples, as doctests.

macro_rules! pages {
    ($($(#[$condition:meta])* $name:ident = $path:literal;)*) => {$(
        #[cfg(doctest)]
        $(#[$condition])*
        #[doc = include_str!(concat!("../../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme = "README.md";
    attributes = "profiler-macros/attributes.md";
    command = "docs/command.md";
    exports = "docs/exports.md";
    findings = "docs/findings.md";
    frameworks = "docs/frameworks.md";
    guide = "docs/guide.md";
    measurement = "docs/measurement.md";
    // It installs a global allocator.
    #[cfg(feature = "own-allocator")]
    memory = "docs/memory.md";
    recording = "docs/recording.md";
    report = "docs/report.md";
    settings = "docs/settings.md";
    training = "docs/training.md";
}
