//! Options and values that several subcommands take.

use std::fmt::Debug;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::anyhow;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use profiler_report::runs::LayerMap;
use profiler_report::{Group, Report, Sort, View, no_such_phase};

/// Which layers of two runs belong together.
#[derive(clap::Args)]
pub struct MapFile {
    /// A TOML file of layers to pair, in lines such as "h.*.ln_1" = "blocks.*.norm"
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
}

impl MapFile {
    /// Refuses a map that the command's output would replace.
    pub fn load(&self, output: Option<&Path>) -> anyhow::Result<LayerMap> {
        let Some(map) = &self.map else { return Ok(LayerMap::default()) };
        if let Some(output) = output {
            crate::output::ensure_distinct(output, map)?;
        }
        Ok(LayerMap::load(map)?)
    }
}

/// Which part of a run to use.
#[derive(clap::Args)]
pub struct Part {
    /// Only the calls in this phase, such as decode
    #[arg(long, value_name = "NAME")]
    phase: Option<String>,
}

impl Part {
    /// Narrows the report of the run at `path`.
    pub fn of(&self, report: Report, path: &Path) -> anyhow::Result<Report> {
        let Some(name) = &self.phase else { return Ok(report) };
        report
            .phase(name)
            .ok_or_else(|| anyhow!("{}: {}", path.display(), no_such_phase(report.profile(), name)))
    }

    /// For a run that may yet enter the phase, or that is saved whole.
    pub fn apply(&self, view: View) -> View {
        with(view, self.phase.clone(), View::phase)
    }
}

/// Which rows to show.
#[derive(clap::Args)]
pub struct RowOptions {
    /// Only the first N rows of each table
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// Only the layers whose path contains this; * stands for any text
    #[arg(long, value_name = "PATTERN")]
    filter: Option<String>,
    /// Every row and figure, with nothing cut
    #[arg(long)]
    full: bool,
}

impl RowOptions {
    pub fn apply(&self, view: View) -> View {
        let view = with(view, self.full.then_some(true), View::full);
        let view = with(view, self.top.map(NonZeroUsize::get), View::top);
        with(view, self.filter.clone(), View::filter)
    }
}

/// How to lay out a run's report.
#[derive(clap::Args)]
pub struct ReportOptions {
    /// The order of the rows
    #[arg(long, value_name = "KEY", value_parser = one_of(Sort::ALL, Sort::name))]
    sort: Option<Sort>,
    /// Only this many levels of layers; 1 shows the roots
    #[arg(long, value_name = "LEVELS")]
    depth: Option<NonZeroUsize>,
    /// Sum the layers of one kind, or of one kind and shape
    #[arg(long, visible_alias = "group-by", value_name = "BY", value_parser = one_of(Group::ALL, Group::name))]
    group: Option<Group>,
    /// A row for each twin, in place of one for all
    #[arg(long)]
    unfold: bool,
    #[command(flatten)]
    rows: RowOptions,
}

impl ReportOptions {
    pub fn apply(&self, view: View) -> View {
        let view = with(self.rows.apply(view), self.sort, View::sort);
        let view = with(view, self.depth.map(NonZeroUsize::get), View::depth);
        let view = with(view, self.unfold.then_some(true), View::unfold);
        with(view, self.group, View::group)
    }
}

/// What it takes to be a finding, in place of what the run was saved with.
#[derive(clap::Args)]
pub struct ThresholdOptions {
    /// Name every layer with this share of the time or the bytes as a bottleneck, such as 20%
    #[arg(long, value_name = "SHARE", value_parser = part_of_whole)]
    bottleneck_share: Option<f64>,
    /// Name every layer above this percentile of the layers as a bottleneck
    #[arg(long, value_name = "0..100", value_parser = percentile)]
    bottleneck_percentile: Option<f64>,
    /// Recommend what could save this share of the time or the memory, such as 2%
    #[arg(long, value_name = "SHARE", value_parser = part_of_whole)]
    min_saving: Option<f64>,
}

impl ThresholdOptions {
    pub fn apply(&self, report: Report) -> Report {
        let saved = report.profile().thresholds.unwrap_or_default();
        let mut thresholds = saved;
        thresholds.bottleneck_share = self.bottleneck_share.or(saved.bottleneck_share);
        thresholds.bottleneck_percentile = self.bottleneck_percentile.or(saved.bottleneck_percentile);
        thresholds.min_saving = self.min_saving.or(saved.min_saving);
        if thresholds == saved { report } else { report.with_thresholds(thresholds) }
    }
}

fn part_of_whole(text: &str) -> Result<f64, &'static str> {
    Some(share(text)?).filter(|&share| share <= 1.0).ok_or("a share is 100% at most")
}

fn percentile(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=100.0).contains(number)).ok_or("write a number from 0 to 100")
}

fn with<T>(view: View, value: Option<T>, set: fn(View, T) -> View) -> View {
    value.into_iter().fold(view, set)
}

/// Parses one of the library's choices, aliases included, and lists their names in help and completions.
pub fn one_of<T>(all: &'static [T], name: fn(T) -> &'static str) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err: std::error::Error + Send + Sync> + Copy + Debug + Send + Sync + 'static,
{
    Listed { names: PossibleValuesParser::new(all.iter().copied().map(name)), parse: T::from_str }
}

#[derive(Clone)]
struct Listed<P> {
    names: PossibleValuesParser,
    parse: P,
}

impl<P: TypedValueParser> TypedValueParser for Listed<P> {
    type Value = P::Value;

    fn parse_ref(
        &self,
        command: &clap::Command,
        option: Option<&clap::Arg>,
        text: &std::ffi::OsStr,
    ) -> Result<P::Value, clap::Error> {
        self.parse.parse_ref(command, option, text)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = clap::builder::PossibleValue> + '_>> {
        self.names.possible_values()
    }
}

/// `10%` as 0.1. A bare 10 or 0.1 could mean either, so the sign is required.
pub fn share(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let percent = percent.filter(|percent| percent.is_finite() && *percent >= 0.0);
    Ok(percent.ok_or("write a percentage with its sign, such as 10%")? / 100.0)
}

/// `1e-4`, or the same as `0.01%`.
pub fn relative_error(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().parse::<f64>().ok().filter(|error| error.is_finite() && *error >= 0.0);
    number.or(share(text).ok()).ok_or("write a relative error, such as 1e-4 or 0.5%")
}
