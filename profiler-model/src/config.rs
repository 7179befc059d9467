//! The settings, each declared once with its `PROFILER_*` variable and its default.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use crate::profile::Thresholds;

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident($argument:ty): $type:ty = $default:expr, $variable:literal, $rule:ident;)*) => {
        /// Changes to the settings, for `profiler::configure`.
        ///
        /// What is set here overrides the setting's `PROFILER_*` variable. A bad value gives one
        /// warning, and the setting stays as it was.
        #[derive(Debug, Clone, Default)]
        #[must_use = "pass it to `profiler::configure`"]
        pub struct Config {
            $($name: Option<$type>,)*
        }

        impl Config {
            /// No changes yet.
            pub fn new() -> Self {
                Self::default()
            }

            $(
                $(#[$doc])*
                #[doc = concat!("\n\nThe variable is `", $variable, "`.")]
                pub fn $name(self, $name: $argument) -> Self {
                    Self { $name: Some($name.into()), ..self }
                }
            )*
        }

        /// The value of every setting.
        #[derive(Debug, Clone, PartialEq)]
        pub struct Settings {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Settings {
            /// The name of each setting, and that of its variable.
            pub const NAMES: &[(&str, &str)] = &[$((stringify!($name), $variable),)*];

            /// The defaults, overridden by the variables that `lookup` finds, and a warning for each
            /// bad value. An empty variable counts as unset.
            pub fn from_variables(lookup: impl Fn(&str) -> Option<OsString>) -> (Self, Vec<String>) {
                let (mut settings, mut warnings) = (Self::default(), Vec::new());
                $(if let Some(text) = lookup($variable).filter(|text| !text.is_empty()) {
                    match ($rule.parse)(&text).filter($rule.allows) {
                        Some(value) => settings.$name = value,
                        None => warnings.push(format!(
                            "{}={text:?} is not {}; using the default", $variable, $rule.expects
                        )),
                    }
                })*
                (settings, warnings)
            }

            /// Takes over what `config` sets, and gives a warning for each bad value.
            pub fn apply(&mut self, config: Config) -> Vec<String> {
                let mut warnings = Vec::new();
                $(match config.$name {
                    Some(value) if ($rule.allows)(&value) => self.$name = value,
                    Some(_) => warnings.push(format!(
                        "the value of Config::{} is not {}; ignoring it", stringify!($name), $rule.expects
                    )),
                    None => {}
                })*
                warnings
            }
        }
    };
}

settings! {
    /// The folder in which `report()` saves runs, `profiles` by default. `off` saves nothing.
    dir(impl Into<PathBuf>): PathBuf = "profiles".into(), "PROFILER_DIR", FOLDER;
    /// How many of this program's jobs that folder keeps. Zero, the default, keeps all. Named, merged
    /// and unfinished runs, and folders that were renamed or added to, always stay.
    history(usize): usize = 0, "PROFILER_HISTORY", LIMIT;
    /// Whether `report()` prints to standard error. It does by default.
    print(bool): bool = true, "PROFILER_PRINT", SWITCH;
    /// Prints every row and figure, with nothing cut.
    full(bool): bool = false, "PROFILER_FULL", SWITCH;
    /// Prints each of a row of twins, which are otherwise summed.
    unfold(bool): bool = false, "PROFILER_UNFOLD", SWITCH;
    /// Forces colour on or off. By default there is colour on a terminal, unless `NO_COLOR` is set.
    color(bool): Option<bool> = None, "PROFILER_COLOR", OPTIONAL_SWITCH;
    /// The width of the printed report in columns, 100 by default.
    width(usize): usize = 100, "PROFILER_WIDTH", COUNT;
    /// Pauses recording, as `profiler::pause` does.
    paused(bool): bool = false, "PROFILER_PAUSED", SWITCH;
    /// Whether layers are timed. They are by default.
    layers(bool): bool = true, "PROFILER_LAYERS", SWITCH;
    /// Whether operations are recorded. They are by default.
    ops(bool): bool = true, "PROFILER_OPS", SWITCH;
    /// Whether tensors' shapes are read, from which FLOPs follow. They are by default.
    shapes(bool): bool = true, "PROFILER_SHAPES", SWITCH;
    /// Whether heap figures are taken. They are by default.
    memory(bool): bool = true, "PROFILER_MEMORY", SWITCH;
    /// Also keeps a timeline of single calls, which is saved with the run.
    trace(bool): bool = false, "PROFILER_TRACE", SWITCH;
    /// The most calls in that timeline, 100,000 by default. Later ones are counted as dropped.
    max_trace_events(usize): usize = 100_000, "PROFILER_MAX_TRACE_EVENTS", COUNT;
    /// Whether tensors' values are read. On, each layer's outputs and parameters are. Off, not even
    /// `profiler::gradients` reads any. By default only that call does.
    health(bool): Option<bool> = None, "PROFILER_HEALTH", OPTIONAL_SWITCH;
    /// Keeps sketches of the weights and of the first calls' tensors, by which `diff` compares two runs.
    values(bool): bool = false, "PROFILER_VALUES", SWITCH;
    /// Also measures how long each block of 16 KiB or more lives, at a clock read for each end.
    block_lifetimes(bool): bool = false, "PROFILER_BLOCK_LIFETIMES", SWITCH;
    /// Adds the process's CPU time to each row, at two system calls for each call.
    cpu_time(bool): bool = false, "PROFILER_CPU_TIME", SWITCH;
    /// Samples which native functions each row's CPU time goes to. It needs Linux, and uses SIGURG.
    sample_cpu(bool): bool = false, "PROFILER_SAMPLE_CPU", SWITCH;
    /// Whether devices time their own work, and so are not waited for. By default burn's do. On, so
    /// does CUDA under any other framework, through CUPTI.
    device_time(bool): Option<bool> = None, "PROFILER_DEVICE_TIME", OPTIONAL_SWITCH;
    /// Stops burn from fusing across rows, so that each has exactly its own device time.
    device_exact(bool): bool = false, "PROFILER_DEVICE_EXACT", SWITCH;
    /// Whether any other accelerator is waited for at both ends of each layer, scope and step. It is by
    /// default. Without that, times are labelled as launch time.
    device_wait(bool): bool = true, "PROFILER_DEVICE_WAIT", SWITCH;
    /// Waits at both ends of each operation too. By default operations have only their launch time.
    device_wait_ops(bool): bool = false, "PROFILER_DEVICE_WAIT_OPS", SWITCH;
    /// The steps at the start of each cycle in which nothing is recorded.
    wait_steps(u64): u64 = 0, "PROFILER_WAIT_STEPS", STEPS;
    /// The steps after those, which are kept apart from the rest.
    warmup_steps(u64): u64 = 0, "PROFILER_WARMUP_STEPS", STEPS;
    /// The steps after those, which are recorded and end the cycle. By default they never end.
    active_steps(u64): u64 = 0, "PROFILER_ACTIVE_STEPS", STEPS;
    /// The cycles after which recording stops. By default it does not.
    cycles(u64): u64 = 0, "PROFILER_CYCLES", STEPS;
    /// Whether the rows of warm-up steps are shown as a phase, as by default, or left out.
    show_warmup(bool): bool = true, "PROFILER_SHOW_WARMUP", SWITCH;
    /// How often a running job is saved. By default it is not. The variable takes `30s` or `5min`.
    save_interval(Duration): Duration = Duration::ZERO, "PROFILER_SAVE_INTERVAL", INTERVAL;
    /// A name for the runs that are saved. The history never deletes a named run.
    name(impl Into<String>): String = String::new(), "PROFILER_NAME", TEXT;
    /// An id that the ranks of a distributed job share. By default it is the launcher's.
    job(impl Into<String>): String = String::new(), "PROFILER_JOB", TEXT;
    /// This process's rank in its job. By default it is what the launcher says.
    rank(u32): Option<u32> = None, "PROFILER_RANK", RANK;
    /// How many ranks the job has. By default it is what the launcher says.
    world_size(u32): Option<u32> = None, "PROFILER_WORLD_SIZE", RANK;
    /// The most entries in the history of steps, 512 by default.
    max_steps(usize): usize = 1 << 9, "PROFILER_MAX_STEPS", COUNT;
    /// The most distinct call paths that one thread keeps, 131,072 by default.
    max_paths(usize): usize = 1 << 17, "PROFILER_MAX_PATHS", COUNT;
    /// The deepest nesting of distinct rows, 1,024 by default.
    max_depth(usize): usize = 1 << 10, "PROFILER_MAX_DEPTH", COUNT;
    /// The most shape signatures that one row keeps, 1,024 by default.
    max_signatures(usize): usize = 1 << 10, "PROFILER_MAX_SIGNATURES", COUNT;
    /// The machine's peak FLOP/s, for the roofline. The variable takes `2e11` or `200G`.
    peak_flops(f64): Option<f64> = None, "PROFILER_PEAK_FLOPS", RATE;
    /// The machine's memory bandwidth in bytes a second, for the roofline.
    peak_bandwidth(f64): Option<f64> = None, "PROFILER_PEAK_BANDWIDTH", RATE;
    /// Measures the CPU's peaks where they are not set. That takes under a second, happens in the
    /// first `report()` with no call open, and is cached for later runs.
    calibrate(bool): bool = false, "PROFILER_CALIBRATE", SWITCH;
    /// Names every layer with this share of the time or of the allocated bytes as a bottleneck. The
    /// variable takes `20%` or `0.2`.
    bottleneck_share(f64): Option<f64> = None, "PROFILER_BOTTLENECK_SHARE", SHARE;
    /// Names every layer above this percentile of the layers, from 0 to 100, as a bottleneck.
    bottleneck_percentile(f64): Option<f64> = None, "PROFILER_BOTTLENECK_PERCENTILE", PERCENTILE;
    /// Recommends only what could save this share of the time or the memory, 0.1 by default. The
    /// variable takes `5%` or `0.05`.
    min_saving(f64): Option<f64> = None, "PROFILER_MIN_SAVING", SHARE;
    /// How often the machine is sampled, every 100 ms by default. Zero turns sampling off. The
    /// variable takes `250ms`, `2s` or `off`.
    sample_interval(Duration): Duration = Duration::from_millis(100), "PROFILER_SAMPLE_INTERVAL", INTERVAL;
    /// NVIDIA's management library, where the system does not find it itself. `off` leaves GPUs
    /// alone. It is read when sampling starts.
    nvml_path(impl Into<PathBuf>): PathBuf = PathBuf::new(), "PROFILER_NVML_PATH", LIBRARY;
    /// NVIDIA's CUPTI, where neither the system nor CUDA's toolkit has it. It is read once.
    cupti_path(impl Into<PathBuf>): PathBuf = PathBuf::new(), "PROFILER_CUPTI_PATH", FILE;
    /// Gives each row's calls an NVTX range, so that Nsight Systems shows the layers.
    nvtx(bool): bool = false, "PROFILER_NVTX", SWITCH;
    /// NVIDIA's NVTX library, where neither the system nor CUDA's toolkit has it. It is read once.
    nvtx_path(impl Into<PathBuf>): PathBuf = PathBuf::new(), "PROFILER_NVTX_PATH", FILE;
}

impl Settings {
    /// What it takes to be a finding.
    pub fn thresholds(&self) -> Thresholds {
        let &Self { bottleneck_share, bottleneck_percentile, min_saving, .. } = self;
        Thresholds { bottleneck_share, bottleneck_percentile, min_saving }
    }

    /// The folder to save runs in, unless saving is off.
    pub fn save_dir(&self) -> Option<&std::path::Path> {
        (self.dir.as_os_str() != "off").then_some(&self.dir)
    }
}

/// What a setting accepts.
struct Rule<T> {
    expects: &'static str,
    parse: fn(&OsString) -> Option<T>,
    allows: fn(&T) -> bool,
}

const FOLDER: Rule<PathBuf> = Rule {
    expects: "a folder or off",
    parse: |text| Some(text.into()),
    allows: |dir| !dir.as_os_str().is_empty(),
};

const LIBRARY: Rule<PathBuf> = Rule { expects: "a library's path or off", ..FOLDER };

const FILE: Rule<PathBuf> = Rule { expects: "a file's path", ..FOLDER };

const INTERVAL: Rule<Duration> = Rule {
    expects: "off or a time from 1ms to 24h, such as 250ms or 2s",
    parse: |text| parse_interval(text.to_str()?.trim()),
    allows: |time| time.is_zero() || (Duration::from_millis(1)..=Duration::from_hours(24)).contains(time),
};

const SWITCH: Rule<bool> = Rule { expects: "1 or 0", parse: parse_switch, allows: |_| true };

const OPTIONAL_SWITCH: Rule<Option<bool>> =
    Rule { expects: "1 or 0", parse: |text| parse_switch(text).map(Some), allows: |_| true };

const COUNT: Rule<usize> = Rule {
    expects: "a whole number from 1 to 16,777,216",
    parse: |text| text.to_str()?.trim().parse().ok(),
    allows: |count| (1..=1 << 24).contains(count),
};

const LIMIT: Rule<usize> = Rule { expects: "a whole number, or 0 for no limit", allows: |_| true, ..COUNT };

const STEPS: Rule<u64> =
    Rule { expects: "a whole number", parse: |text| text.to_str()?.trim().parse().ok(), allows: |_| true };

const RANK: Rule<Option<u32>> = Rule {
    expects: "a whole number",
    parse: |text| text.to_str()?.trim().parse().ok().map(Some),
    allows: |_| true,
};

const TEXT: Rule<String> =
    Rule { expects: "valid Unicode", parse: |text| text.to_str().map(Into::into), allows: |_| true };

const RATE: Rule<Option<f64>> = Rule {
    expects: "a positive number such as 2e11 or 200G",
    parse: |text| parse_rate(text.to_str()?.trim()).map(Some),
    allows: |rate| rate.is_some_and(|rate| rate.is_finite() && rate > 0.0),
};

const SHARE: Rule<Option<f64>> = Rule {
    expects: "a share from 0 to 1, such as 0.2 or 20%",
    parse: |text| parse_share(text.to_str()?.trim()).map(Some),
    allows: |share| share.is_some_and(|share| (0.0..=1.0).contains(&share)),
};

const PERCENTILE: Rule<Option<f64>> = Rule {
    expects: "a percentile from 0 to 100",
    parse: |text| text.to_str()?.trim().trim_start_matches('p').parse().ok().map(Some),
    allows: |percentile| percentile.is_some_and(|percentile| (0.0..=100.0).contains(&percentile)),
};

fn parse_share(text: &str) -> Option<f64> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    Some(number.trim().parse::<f64>().ok()? / whole)
}

fn parse_switch(text: &OsString) -> Option<bool> {
    match text.to_str()?.trim().to_ascii_lowercase().as_str() {
        "1" | "true" | "on" | "yes" => Some(true),
        "0" | "false" | "off" | "no" => Some(false),
        _ => None,
    }
}

fn parse_interval(text: &str) -> Option<Duration> {
    if text == "0" || text.eq_ignore_ascii_case("off") {
        return Some(Duration::ZERO);
    }
    let (number, seconds) = [("ms", 1e-3), ("s", 1.0), ("min", 60.0), ("h", 3600.0)]
        .into_iter()
        .find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)))?;
    Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds).ok()
}

fn parse_rate(text: &str) -> Option<f64> {
    let scaled = [('M', 1e6), ('G', 1e9), ('T', 1e12), ('P', 1e15)]
        .into_iter()
        .find_map(|(suffix, scale)| Some((text.strip_suffix(suffix)?, scale)));
    let (number, scale) = scaled.unwrap_or((text, 1.0));
    Some(number.trim().parse::<f64>().ok()? * scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        Settings::from_variables(|name| {
            variables.iter().find(|(key, _)| *key == name).map(|(_, text)| text.into())
        })
    }

    #[test]
    fn variables_set_their_settings() {
        let (settings, warnings) = read(&[
            ("PROFILER_DIR", "off"),
            ("PROFILER_FULL", " Yes"),
            ("PROFILER_MAX_DEPTH", "7"),
            ("PROFILER_PEAK_FLOPS", "1.5T"),
            ("PROFILER_PEAK_BANDWIDTH", "2e10"),
            ("PROFILER_WIDTH", ""),
        ]);
        assert_eq!(warnings, [""; 0]);
        assert_eq!((settings.save_dir(), settings.full, settings.max_depth), (None, true, 7));
        assert_eq!(
            (settings.peak_flops, settings.peak_bandwidth, settings.width),
            (Some(1.5e12), Some(2e10), 100)
        );
    }

    #[test]
    fn a_bad_variable_is_named_once_and_leaves_the_default() {
        for (name, text) in
            [("PROFILER_FULL", "maybe"), ("PROFILER_MAX_PATHS", "0"), ("PROFILER_PEAK_FLOPS", "NaN")]
        {
            let (settings, warnings) = read(&[(name, text)]);
            assert_eq!(settings, Settings::default());
            assert!(
                matches!(&warnings[..], [only] if only.contains(name) && only.contains(text)),
                "{warnings:?}"
            );
        }
    }

    #[test]
    fn an_interval_needs_a_unit_or_is_off() {
        let interval = |text| {
            let (settings, warnings) = read(&[("PROFILER_SAMPLE_INTERVAL", text)]);
            warnings.is_empty().then_some(settings.sample_interval.as_millis())
        };
        let good = ["250ms", "1.5 s", "2min", "Off", "0"].map(interval);
        assert_eq!(good, [250, 1_500, 120_000, 0, 0].map(Some));
        assert_eq!(["250", "-1s", "0.1ms", "25h", "NaNs", "1e99s"].map(interval), [None; 6]);
    }

    #[test]
    fn code_overrides_variables_unless_its_value_is_bad() {
        let (mut settings, _) = read(&[("PROFILER_DIR", "a"), ("PROFILER_MAX_DEPTH", "7")]);
        let warnings = settings.apply(Config::new().dir("b").max_depth(0));
        assert_eq!((settings.dir.to_str(), settings.max_depth), (Some("b"), 7));
        assert!(matches!(&warnings[..], [only] if only.contains("Config::max_depth")), "{warnings:?}");
    }
}
