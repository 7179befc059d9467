//! Puts a finding together, and grades it.

use profiler_model::profile::{
    Effort, Evidence, Finding, FindingKind, FindingRule, Layer, Priority, Recommendation, Saving, Severity,
    Source, Unit,
};

use super::facts::Facts;

/// What a rule recommends.
pub(super) struct Advice {
    pub effort: Effort,
    pub text: &'static str,
    pub example: Option<&'static str>,
}

/// Boxed, since each step of the building moves it.
pub(super) struct Draft(Box<Finding>);

impl Draft {
    #[inline(never)]
    pub fn new(kind: FindingKind, rule: FindingRule, title: &str, message: String) -> Self {
        let mut finding = Finding::default();
        (finding.kind, finding.rule, finding.title, finding.message) = (kind, rule, title.into(), message);
        Self(Box::new(finding))
    }

    #[inline(never)]
    pub fn at<'a>(mut self, layer: impl Into<Option<&'a Layer>>) -> Self {
        if let Some(layer) = layer.into() {
            (self.0.path, self.0.source) = (Some(layer.path.clone()), layer.source.clone());
        }
        self
    }

    /// Keeps the path even where the profile has no row for it.
    #[inline(never)]
    pub fn at_path(mut self, path: Option<&str>, facts: &Facts) -> Self {
        self.0.path = path.map(Into::into);
        self.at(facts.layer(path))
    }

    /// Points at a line other than the layer's own, where one is known.
    #[inline(never)]
    pub fn on_line(mut self, source: Option<&Source>) -> Self {
        self.0.source = source.cloned().or(self.0.source.take());
        self
    }

    pub fn share(mut self, share_of_time: f64) -> Self {
        self.0.share = Some(share_of_time).filter(|share| share.is_finite());
        self
    }

    #[inline(never)]
    pub fn evidence(mut self, label: &str, value: impl Into<Option<f64>>, unit: Unit) -> Self {
        // JSON has no NaN.
        if let Some(value) = value.into().filter(|value| value.is_finite()) {
            let mut evidence = Evidence::default();
            (evidence.label, evidence.value, evidence.unit) = (label.into(), value, unit);
            self.0.evidence.push(evidence);
        }
        self
    }

    /// The saving's share sets the severity, unless [`Self::severity`] follows.
    #[inline(never)]
    pub fn advise(mut self, advice: &Advice, saving: impl Into<Option<Saving>>) -> Self {
        let mut recommendation = Recommendation::default();
        (recommendation.effort, recommendation.saving) = (advice.effort, saving.into());
        (recommendation.advice, recommendation.example) =
            (advice.text.into(), advice.example.map(Into::into));
        let share = recommendation.saving.and_then(|saving| saving.share);
        self.0.recommendation = Some(recommendation);
        self.severity(severity_of(share.unwrap_or(0.0)))
    }

    pub fn severity(mut self, severity: Severity) -> Self {
        self.0.severity = severity;
        self
    }

    pub fn finish(mut self) -> Finding {
        if let Some(recommendation) = &mut self.0.recommendation {
            recommendation.priority = match (self.0.severity, recommendation.effort) {
                (Severity::Critical, _) | (Severity::High, Effort::Low | Effort::Medium) => Priority::High,
                (Severity::High, _) | (Severity::Medium, Effort::Low | Effort::Medium) => Priority::Medium,
                _ => Priority::Low,
            };
        }
        *self.0
    }
}

pub(super) fn severity_of(share: f64) -> Severity {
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
