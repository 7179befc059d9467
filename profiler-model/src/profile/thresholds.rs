//! What it takes to be a finding.

record! {
    /// What it takes to be a finding. Shares run from 0 to 1.
    #[derive(Copy)]
    #[must_use]
    pub struct Thresholds {
        /// A layer is a bottleneck from this share of the time or of the allocated bytes. With neither
        /// this nor a percentile, it needs 0.25 and must stand out from the other layers.
        pub bottleneck_share: Option<f64>,
        /// A layer is a bottleneck above this percentile of the layers, from 0 to 100. With a share
        /// too, it must meet both.
        pub bottleneck_percentile: Option<f64>,
        /// A recommendation must be able to save this share of the time or the memory. `None` for
        /// the default of 0.1.
        pub min_saving: Option<f64>,
    }
}

impl Thresholds {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names every layer with this share of the time or of the allocated bytes, or more.
    pub fn bottleneck_share(self, share: f64) -> Self {
        Self { bottleneck_share: Some(share), ..self }
    }

    /// Names every layer above this percentile of the layers.
    pub fn bottleneck_percentile(self, percentile: f64) -> Self {
        Self { bottleneck_percentile: Some(percentile), ..self }
    }

    /// Recommends only what could save this share of the time or the memory.
    pub fn min_saving(self, share: f64) -> Self {
        Self { min_saving: Some(share), ..self }
    }

    /// Puts the default in place of each value that is out of range, and gives a warning for it.
    #[doc(hidden)]
    pub fn drop_bad_values(&mut self) -> Vec<String> {
        let ranges = [
            ("bottleneck_share", &mut self.bottleneck_share, 1.0),
            ("bottleneck_percentile", &mut self.bottleneck_percentile, 100.0),
            ("min_saving", &mut self.min_saving, 1.0),
        ];
        let warning = |(name, value, most): (&str, &mut Option<f64>, f64)| {
            let bad = value.take_if(|value| !(0.0..=most).contains(value))?;
            Some(format!("The threshold `{name}` is {bad}, and not from 0 to {most}. The default was used."))
        };
        ranges.into_iter().filter_map(warning).collect()
    }
}
