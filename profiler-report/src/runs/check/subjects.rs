//! The rows that both sides have, with their times on each.

use std::collections::HashMap;

use profiler_model::profile::{Pass, Profile};

use super::reading::{Level, Reading, Statistic};
use crate::rows::TwinKey;
use crate::runs::halves::{halves, is_group, model_passes, outer_calls};
use crate::runs::stats::median;

/// With fewer calls a side, the scatter of calls is unknown.
pub(super) const FEWEST_CALLS: f64 = 5.0;

type Key<'a> = (&'a str, bool);
/// Twins with the same direction and shapes do the same work, and so feel the machine alike.
pub(super) type Likeness<'a> = (TwinKey, bool, &'a [Vec<u64>], &'a [Vec<u64>]);
/// The base and the new level, by each statistic.
type Levels = [[Level; 2]; Statistic::ALL.len()];

/// A row, or the whole pass.
pub(super) struct Subject<'a> {
    pub(super) key: Key<'a>,
    /// It comes earlier in the list. The first subject is the whole, which has none, like those [`apart`].
    pub(super) parent: Option<usize>,
    pub(super) is_leaf: bool,
    /// In the new runs.
    pub(super) calls_per_pass: f64,
    /// On the side that has fewer.
    pub(super) calls: f64,
    pub(super) too_short: bool,
    /// All its calls in a run had the same tensors, and so should take the same time.
    pub(super) is_uniform: bool,
    /// `None` for what is no layer of a known kind.
    pub(super) likeness: Option<Likeness<'a>>,
    levels: Levels,
}

impl Subject<'_> {
    pub(super) fn levels(&self, statistic: Statistic) -> [Level; 2] {
        self.levels[statistic as usize]
    }

    /// The logarithm of new time to base time.
    pub(super) fn growth(&self, statistic: Statistic) -> f64 {
        let [base, new] = self.levels(statistic);
        (new.ns / base.ns).ln()
    }

    /// What its change adds to a pass.
    pub(super) fn effect_ns(&self, statistic: Statistic) -> f64 {
        let [base, new] = self.levels(statistic);
        (new.ns - base.ns) * self.calls_per_pass
    }

    /// Its share of a pass, on the side where that is larger.
    pub(super) fn share_of(&self, whole: &Self) -> f64 {
        let levels = self.levels.as_flattened().iter().zip(whole.levels.as_flattened());
        levels.map(|(ours, whole)| ours.ns * self.calls_per_pass / whole.ns).fold(0.0, f64::max).min(1.0)
    }

    pub(super) fn is_measurable(&self) -> bool {
        self.calls >= FEWEST_CALLS && !self.too_short
    }
}

/// One run's rows: its layers, or without any its scopes and operations.
struct Rows<'a> {
    /// Each row with its parent and its likeness.
    list: Vec<(Key<'a>, Option<Key<'a>>, Option<Likeness<'a>>)>,
    by_key: HashMap<Key<'a>, &'a Pass>,
    /// The rows whose times add up to the whole.
    outermost: Vec<&'a Pass>,
    passes: f64,
}

impl<'a> Rows<'a> {
    fn of(profile: &'a Profile, passes: f64) -> Self {
        let mut rows = Self { list: Vec::new(), by_key: HashMap::new(), outermost: Vec::new(), passes };
        let halves = halves(profile);
        for half in &halves {
            let (kind, forward) = (&*half.layer.kind, half.layer.forward.as_ref().unwrap_or(half.pass));
            let likeness = (half.twins, half.backward, &forward.input_shapes[..], &forward.output_shapes[..]);
            let parent = half.parent.map(|parent| halves[parent].key());
            rows.list.push((half.key(), parent, (!kind.is_empty()).then_some(likeness)));
            // A group's time has no known scatter, and has the first call in it. Its children stand for it.
            if !is_group(half.pass) {
                rows.by_key.insert(half.key(), half.pass);
            }
            rows.outermost.extend(half.parent.is_none().then_some(half.pass));
        }
        if halves.is_empty() {
            let scopes = profile.scopes.iter().map(|scope| ((&*scope.name, false), &scope.pass));
            let named = scopes.chain(profile.ops.iter().map(|op| ((&*op.name, false), &op.pass)));
            rows.list.extend(named.clone().map(|(key, _)| (key, None, None)));
            rows.by_key.extend(named.clone());
            // How these nest is not saved, but the longest is inside no other.
            rows.outermost.extend(named.map(|(_, pass)| pass).max_by_key(|pass| pass.total_ns));
        }
        rows
    }

    fn whole(&self, statistic: Statistic) -> Option<Reading> {
        let parts = self.outermost.iter().map(|pass| {
            let (reading, weight) = (statistic.read(pass), outer_calls(pass) / self.passes);
            Reading { ns: weight * reading.ns, error_ns: weight * reading.error_ns }
        });
        parts.reduce(|sum, part| Reading { ns: sum.ns + part.ns, error_ns: sum.error_ns + part.error_ns })
    }
}

/// The whole, then every row that both sides have. `None` if there is no such row.
pub(super) fn subjects<'a>(base: &[&'a Profile], new: &[&'a Profile]) -> Option<Vec<Subject<'a>>> {
    let all = [base, new].concat();
    let runs: Vec<_> =
        all.iter().zip(model_passes(&all)).map(|(run, passes)| Rows::of(run, passes)).collect();
    let sides: [&[Rows]; 2] = runs.split_at(base.len()).into();
    let whole = Subject {
        key: ("total", false),
        parent: None,
        is_leaf: false,
        calls_per_pass: 1.0,
        calls: fewer(sides, |run| run.passes),
        too_short: sides[1].iter().flat_map(|run| &run.outermost).all(|pass| pass.too_short),
        is_uniform: false,
        likeness: None,
        levels: levels(sides, Rows::whole)?,
    };
    let (mut subjects, mut positions) = (vec![whole], HashMap::new());
    for &(key, parent, likeness) in sides[1].iter().flat_map(|run| &run.list) {
        if positions.contains_key(&key) {
            continue;
        }
        let pass_in = |run: &Rows<'a>| run.by_key.get(&key).copied();
        let parent = parent.and_then(|parent| positions.get(&parent).copied()).unwrap_or(0);
        let Some(levels) = levels(sides, |run, statistic| Some(statistic.read(pass_in(run)?))) else {
            // The layers below an added one belong to the nearest that both sides have.
            positions.insert(key, parent);
            continue;
        };
        let per_pass = sides[1].iter().filter_map(|run| Some(outer_calls(pass_in(run)?) / run.passes));
        subjects[parent].is_leaf = false;
        positions.insert(key, subjects.len());
        subjects.push(Subject {
            key,
            parent: Some(parent),
            is_leaf: true,
            calls_per_pass: median(per_pass)?,
            calls: fewer(sides, |run| pass_in(run).map_or(0.0, outer_calls)),
            too_short: sides[1].iter().filter_map(pass_in).all(|pass| pass.too_short),
            is_uniform: runs.iter().filter_map(pass_in).all(|pass| pass.signatures.len() <= 1),
            likeness,
            levels,
        });
    }
    (subjects.len() > 1).then_some(subjects)
}

/// A time that is no row's, such as that between tokens. `None` unless every run has it.
pub(super) fn apart(
    name: &'static str,
    sides: [&[&Profile]; 2],
    times: fn(&Profile) -> Option<Pass>,
) -> Option<Subject<'static>> {
    let [base, new] = sides.map(|runs| runs.iter().map(|run| times(run)).collect::<Option<Vec<_>>>());
    let (base, new) = base.zip(new)?;
    let sides = [&base[..], &new[..]];
    Some(Subject {
        key: (name, false),
        parent: None,
        is_leaf: false,
        calls_per_pass: 1.0,
        calls: fewer(sides, outer_calls),
        too_short: false,
        is_uniform: false,
        likeness: None,
        levels: levels(sides, |pass, statistic| Some(statistic.read(pass)))?,
    })
}

fn levels<R>(sides: [&[R]; 2], read: impl Fn(&R, Statistic) -> Option<Reading>) -> Option<Levels> {
    let [faster_half, mean, fastest] = Statistic::ALL.map(|statistic| {
        let [base, new] = sides
            .map(|runs| Level::of(&runs.iter().filter_map(|run| read(run, statistic)).collect::<Vec<_>>()));
        Some([base?, new?])
    });
    Some([faster_half?, mean?, fastest?])
}

fn fewer<R>(sides: [&[R]; 2], calls: impl Fn(&R) -> f64) -> f64 {
    let [base, new] = sides.map(|runs| runs.iter().map(&calls).sum::<f64>());
    base.min(new)
}
