//! Tells one row's slowdown from noise. `docs/regressions.md` explains the method.

use std::collections::HashMap;

use super::reading::Statistic::{self, FasterHalf, Fastest, Mean};
use super::subjects::{Likeness, Subject};
use super::{Check, Slowdown};
use crate::runs::stats::{centre_and_spread, upper_tail};

/// How far a layer strays from the others between identical runs, even on an idle machine.
const LAYER_NOISE: f64 = 0.03;
/// The assumed noise between runs weighs as much as this many more runs.
const ASSUMED_RUNS: f64 = 3.0;
/// How far the faster half of calls lies above the fastest, at most, on a machine with cores to spare.
const IDLE_LAG: f64 = 0.25;
/// The noise of a reading, for each part of lag beyond that. Identical runs of MiniLM on two cores
/// with a load of 10 to 18 needed this much.
const NOISE_OF_LAG: f64 = 1.5;
/// The part of the variance from scatter and crowding that twins, in the same passes, do not share.
const UNSHARED: f64 = 0.25;
/// With fewer, a handful of interruptions makes a mean, and their scatter says little.
const FEWEST_CALLS_FOR_MEAN: f64 = 30.0;
/// Less of a pass than this does not show how fast the machine was.
const LEAST_SHARE_OF_OTHERS: f64 = 0.05;
/// How unevenly layers follow a change of the machine's speed, as a part of that change.
const UNEVENNESS: f64 = 0.18;
const MOST_PEERS: usize = 256;
const FEWEST_TWINS: usize = 3;
const LEAST_PEER_SHARE: f64 = 0.001;

pub(super) struct Significance {
    pub(super) slowdown: Slowdown,
    /// That noise alone gives such a change; 1 for a change that no comparison puts past the limit.
    pub(super) chance: f64,
}

/// The growth of a row's twins.
#[derive(Clone, Copy)]
struct Twins {
    centre: f64,
    spread: f64,
    count: f64,
}

impl Twins {
    /// How many standard deviations a row's growth lies above theirs.
    fn score(self, growth: f64, own_variance: f64) -> f64 {
        // A few twins give only a rough spread, so the row's own scatter has an equal say.
        let noise = self.spread.powi(2).midpoint(own_variance) + (UNEVENNESS * self.centre).powi(2);
        (growth - self.centre) / ((noise + LAYER_NOISE.powi(2)) * (1.0 + 1.0 / self.count)).sqrt()
    }
}

pub(super) struct NoiseModel<'a> {
    check: &'a Check,
    subjects: &'a [Subject<'a>],
    shares: &'a [f64],
    /// The innermost layers, which together show how fast the machine was.
    peers: Vec<usize>,
    twins: HashMap<Likeness<'a>, Vec<usize>>,
    /// For each side, the logarithm of the peers' mean time to their faster half's.
    interruptions: [f64; 2],
    /// The standard deviation that waiting for a core adds to a change. It holds up long calls and
    /// spares short ones, so the peers cannot stand for it.
    pub(super) crowding: f64,
}

impl<'a> NoiseModel<'a> {
    pub(super) fn new(check: &'a Check, subjects: &'a [Subject<'a>], shares: &'a [f64]) -> Self {
        let is_peer = |&row: &usize| {
            subjects[row].is_leaf && subjects[row].is_measurable() && shares[row] >= LEAST_PEER_SHARE
        };
        let mut peers: Vec<usize> = (0..subjects.len()).filter(is_peer).collect();
        peers.sort_by(|&one, &other| shares[other].total_cmp(&shares[one]));
        peers.truncate(MOST_PEERS);
        let lag = |side: usize, statistics: [Statistic; 2], counts: fn(&Subject) -> bool| {
            let [faster, slower] = statistics.map(|statistic| {
                let peers = peers.iter().map(|&peer| &subjects[peer]).filter(|peer| counts(peer));
                peers.map(|peer| peer.levels(statistic)[side].ns * peer.calls_per_pass).sum::<f64>()
            });
            (slower / faster).ln().max(0.0)
        };
        let interruptions = [0, 1].map(|side| lag(side, [FasterHalf, Mean], |_| true));
        let [base, new] = [0, 1].map(|side| {
            let excess = (lag(side, [Fastest, FasterHalf], |peer| peer.is_uniform) - IDLE_LAG).max(0.0);
            NOISE_OF_LAG * excess / subjects[0].levels(FasterHalf)[side].runs.sqrt()
        });
        let mut twins: HashMap<_, Vec<_>> = HashMap::new();
        for (row, subject) in subjects.iter().enumerate().filter(|(_, subject)| subject.is_measurable()) {
            if let Some(likeness) = subject.likeness {
                twins.entry(likeness).or_default().push(row);
            }
        }
        Self { check, subjects, shares, peers, twins, interruptions, crowding: base.hypot(new) }
    }

    pub(super) fn test(&self, row: usize, allowed_chance: f64) -> Significance {
        let mut others: Vec<usize> =
            self.peers.iter().copied().filter(|&peer| !self.is_within(peer, row)).collect();
        if others.iter().map(|&other| self.shares[other]).sum::<f64>() < LEAST_SHARE_OF_OTHERS {
            others.clear();
        }
        let [faster_half, mean] =
            [FasterHalf, Mean].map(|statistic| self.test_by(row, &others, statistic, allowed_chance));
        let mean_decides = mean.slowdown.significant && self.subjects[row].calls >= FEWEST_CALLS_FOR_MEAN;
        if mean_decides && !faster_half.slowdown.significant { mean } else { faster_half }
    }

    fn test_by(
        &self,
        row: usize,
        others: &[usize],
        statistic: Statistic,
        allowed_chance: f64,
    ) -> Significance {
        let subject = &self.subjects[row];
        let ([base, new], growth) = (subject.levels(statistic), subject.growth(statistic));
        let (limit, scatter) = (self.check.max_regression.ln_1p(), base.variance + new.variance);
        // A long call is interrupted even in its faster half, which its short peers are not.
        let interrupted =
            if subject.is_leaf { 0.0 } else { (self.interruptions[1] - self.interruptions[0]).max(0.0) };

        // The mean takes in the slower half too, where most of the waiting is.
        let crowding = (self.crowding * if statistic == Mean { 2.0 } else { 1.0 }).powi(2);
        let assumed = self.check.run_noise.powi(2) * ASSUMED_RUNS;
        let between_runs =
            (assumed + base.squares + new.squares) / (ASSUMED_RUNS + base.runs + new.runs - 2.0);
        let variance = between_runs * (1.0 / base.runs + 1.0 / new.runs) + scatter;
        let on_its_own = (growth - interrupted) / (variance + crowding).sqrt();

        let growths: Vec<f64> = others.iter().map(|&other| self.subjects[other].growth(statistic)).collect();
        let common = centre_and_spread(&growths);
        let against_others =
            common.filter(|(centre, _)| growth - centre > limit).map_or(0.0, |(centre, spread)| {
                let noise = spread.powi(2).max(scatter) + (UNEVENNESS * centre).powi(2);
                let variance = (noise + LAYER_NOISE.powi(2)) * (1.0 + 1.0 / growths.len() as f64);
                (growth - centre - interrupted) / (variance + crowding).sqrt()
            });

        let mut score = if growth > limit { on_its_own.max(against_others) } else { 0.0 };
        let mut centre = common.map(|(centre, _)| centre);

        if let Some(twins) = self.twins_of(row, statistic) {
            let unshared = if statistic == Mean { 2.0 } else { UNSHARED };
            let stands_out = growth > 0.0 && growth - twins.centre > limit;
            let against_twins =
                if stands_out { twins.score(growth, unshared * (scatter + crowding)) } else { 0.0 };
            // Only where the twins got slower too is there more to learn from the other layers.
            let against_rest = if twins.centre > limit / 2.0 { score } else { 0.0 };
            // One long interruption moves a mean, so there both must agree.
            let alone = if statistic == Mean { against_twins.min(score) } else { against_twins };
            centre = if alone > against_rest { Some(twins.centre) } else { centre };
            score = alone.max(against_rest);
        }

        let chance = upper_tail(score);
        let slowdown = Slowdown {
            name: subject.key.0.into(),
            backward: subject.key.1,
            base_ns: base.ns,
            new_ns: new.ns,
            by_mean: statistic == Mean,
            others_ratio: centre.map(f64::exp),
            effect_ns: subject.effect_ns(statistic),
            significant: chance < allowed_chance,
        };
        Significance { slowdown, chance }
    }

    fn twins_of(&self, row: usize, statistic: Statistic) -> Option<Twins> {
        let is_apart = |&&twin: &&usize| !self.is_within(twin, row) && !self.is_within(row, twin);
        let apart = self.twins.get(&self.subjects[row].likeness?)?.iter().filter(is_apart).take(MOST_PEERS);
        let growths: Vec<f64> = apart.map(|&twin| self.subjects[twin].growth(statistic)).collect();
        let (centre, spread) = centre_and_spread(&growths).filter(|_| growths.len() >= FEWEST_TWINS)?;
        Some(Twins { centre, spread, count: growths.len() as f64 })
    }

    fn is_within(&self, row: usize, ancestor: usize) -> bool {
        std::iter::successors(Some(row), |&row| self.subjects[row].parent).any(|row| row == ancestor)
    }
}
