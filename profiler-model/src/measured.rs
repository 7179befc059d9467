//! A call that the program measured itself.

use std::time::Duration;

/// One call that was measured elsewhere, for `record_layer` and `record_op`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub struct Measured<'a> {
    #[doc(hidden)]
    pub time: Duration,
    #[doc(hidden)]
    pub flops: Option<u128>,
    #[doc(hidden)]
    pub bytes: Option<u128>,
    #[doc(hidden)]
    pub kind: Option<&'a str>,
    #[doc(hidden)]
    pub params: Option<u64>,
    #[doc(hidden)]
    pub backward: bool,
}

impl<'a> Measured<'a> {
    /// A call that took `time`.
    pub const fn new(time: Duration) -> Self {
        Self { time, flops: None, bytes: None, kind: None, params: None, backward: false }
    }

    /// Its matrix products and convolutions, at 2 for each multiply-add.
    pub const fn flops(self, flops: u128) -> Self {
        Self { flops: Some(flops), ..self }
    }

    /// The bytes that it read and wrote.
    pub const fn bytes(self, bytes: u128) -> Self {
        Self { bytes: Some(bytes), ..self }
    }

    /// A layer's kind. The default is its name.
    pub const fn kind(self, kind: &'a str) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// A layer's own parameters.
    pub const fn params(self, params: u64) -> Self {
        Self { params: Some(params), ..self }
    }

    /// It was a layer's backward pass.
    pub const fn backward(self) -> Self {
        Self { backward: true, ..self }
    }
}
