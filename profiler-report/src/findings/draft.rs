//! Puts a finding together, and grades it.

use profiler_model::profile::{
    Effort, Evidence, Finding, FindingKind, FindingRule, Layer, Priority, Recommendation, Saving, Severity,
    Source, Unit,
};

use super::advice::Advice;
use super::facts::Facts;

pub(super) struct Draft {
    /// Boxed, since each step of the building moves it.
    pub finding: Box<Finding>,
    /// The share of the time or of the peak that is lost, by which findings rank.
    pub weight: f64,
}

impl Draft {
    #[inline(never)]
    pub fn new(kind: FindingKind, rule: FindingRule, title: &str, message: String) -> Self {
        let mut finding = Finding::default();
        (finding.kind, finding.rule, finding.title, finding.message) = (kind, rule, title.into(), message);
        Self { finding: Box::new(finding), weight: 0.0 }
    }

    #[inline(never)]
    pub fn at<'a>(self, layer: impl Into<Option<&'a Layer>>) -> Self {
        let Some(layer) = layer.into() else { return self };
        self.in_layers(&[&layer.path]).on_line(layer.source.as_ref())
    }

    /// Keeps the path even where the profile has no row for it.
    #[inline(never)]
    pub fn at_path(self, path: Option<&str>, facts: &Facts) -> Self {
        self.in_layers(path.as_slice()).at(facts.layer(path))
    }

    /// The one that it concerns most comes first.
    #[inline(never)]
    pub fn in_layers(mut self, paths: &[&str]) -> Self {
        self.finding.layers = paths.iter().map(|&path| path.into()).collect();
        self.finding.path = self.finding.layers.first().cloned();
        self
    }

    /// Points at a line other than the layer's own, where one is known.
    #[inline(never)]
    pub fn on_line(mut self, source: Option<&Source>) -> Self {
        self.finding.source = source.cloned().or(self.finding.source.take());
        self
    }

    pub fn share(mut self, share_of_time: f64) -> Self {
        self.finding.share = Some(share_of_time).filter(|share| share.is_finite());
        self
    }

    #[inline(never)]
    pub fn evidence(mut self, label: &str, value: impl Into<Option<f64>>, unit: Unit) -> Self {
        // JSON has no NaN.
        if let Some(value) = value.into().filter(|value| value.is_finite()) {
            let mut evidence = Evidence::default();
            (evidence.label, evidence.value, evidence.unit) = (label.into(), value, unit);
            self.finding.evidence.push(evidence);
        }
        self
    }

    /// So much of the time or of the peak is lost. That sets the severity, unless [`Self::severity`] follows.
    #[inline(never)]
    pub fn loses(mut self, share: f64) -> Self {
        self.weight = share;
        self.severity(severity_of(share))
    }

    /// The same with what to do about it, if `advice` fits the run.
    #[inline(never)]
    pub fn advise(mut self, advice: &Advice, saving: Option<Saving>, facts: &Facts) -> Self {
        if advice.fits(facts) {
            let mut recommendation = Recommendation::default();
            (recommendation.effort, recommendation.saving) = (advice.effort, saving);
            recommendation.advice = advice.text(self.finding.source.as_ref());
            recommendation.example = advice.example(facts);
            self.finding.recommendation = Some(recommendation);
        }
        self.loses(saving.and_then(|saving| saving.share).unwrap_or(0.0))
    }

    /// For a choice that costs something, or a cost that is the framework's: no fault of the program.
    pub fn at_most_medium(self) -> Self {
        let severity = self.finding.severity.min(Severity::Medium);
        self.severity(severity)
    }

    pub fn severity(mut self, severity: Severity) -> Self {
        self.finding.severity = severity;
        self
    }

    pub fn finish(mut self) -> Finding {
        if let Some(recommendation) = &mut self.finding.recommendation {
            recommendation.priority = match (self.finding.severity, recommendation.effort) {
                (Severity::Critical, _) | (Severity::High, Effort::Low | Effort::Medium) => Priority::High,
                (Severity::High, _) | (Severity::Medium, Effort::Low | Effort::Medium) => Priority::Medium,
                _ => Priority::Low,
            };
        }
        *self.finding
    }
}

fn severity_of(share: f64) -> Severity {
    match share {
        0.3.. => Severity::High,
        0.1.. => Severity::Medium,
        _ => Severity::Low,
    }
}

pub(super) fn saving(amount: f64, unit: Unit, whole: Option<f64>) -> Saving {
    let mut saving = Saving::default();
    (saving.amount, saving.unit) = (amount.round() as u64, unit);
    saving.share = whole.filter(|&whole| whole > 0.0).map(|whole| (saving.amount as f64 / whole).min(1.0));
    saving
}
