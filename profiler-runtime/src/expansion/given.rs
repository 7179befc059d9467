//! The values of an attribute's options.

use crate::recorder::shielded;
use crate::tally::{Count, WorkTally};
use profiler_model::flops::Cost;
use std::fmt::{Display, Write};

/// An option's expression. It may use `?`, which leaves the figure unknown.
type Evaluate<'a> = Option<&'a dyn Fn() -> Result<Amount, AnyError>>;
type WriteName<'a> = Option<&'a dyn Fn(&mut String) -> Result<(), AnyError>>;

/// The options that are expressions, each evaluated only if it is needed.
#[derive(Default)]
pub struct Given<'a> {
    /// Writes the name with [`Given::display`].
    pub name: WriteName<'a>,
    /// The `flops` option.
    pub flops: Evaluate<'a>,
    /// The `bytes` option.
    pub bytes: Evaluate<'a>,
    /// The `params` option.
    pub params: Evaluate<'a>,
}

impl Given<'_> {
    /// No options.
    pub const NONE: Self = Self { name: None, flops: None, bytes: None, params: None };

    /// Appends `value` to `name`.
    pub fn display<T: Display + ?Sized>(name: &mut String, value: &T) -> Result<(), AnyError> {
        Ok(write!(name, "{value}")?)
    }

    pub(crate) fn write_name(&self, name: &mut String) -> bool {
        self.name.is_none_or(|write| write(name).is_ok())
    }

    pub(crate) fn has_params(&self) -> bool {
        self.params.is_some()
    }

    pub(crate) fn params(&self) -> Option<u64> {
        self.params?().ok()?.count.get()?.try_into().ok()
    }

    pub(crate) fn work(&self) -> WorkTally {
        let evaluate = |option: Evaluate<'_>| match option {
            Some(evaluate) => shielded(evaluate).and_then(Result::ok).unwrap_or(Amount::whole(None)),
            None => Amount { count: Count::Empty, elementwise: Count::Empty },
        };
        let flops = evaluate(self.flops);
        WorkTally {
            flops: flops.count,
            elementwise_flops: flops.elementwise,
            bytes: evaluate(self.bytes).count,
        }
    }
}

/// Whatever error a `?` in an option met.
pub struct AnyError;

impl<E: Display> From<E> for AnyError {
    fn from(_: E) -> Self {
        Self
    }
}

/// A count from an option.
pub struct Amount {
    count: Count,
    elementwise: Count,
}

impl Amount {
    /// Converts an option's value.
    pub fn of<A: IntoAmount>(value: A) -> Result<Self, AnyError> {
        Ok(value.into_amount())
    }

    fn whole(count: Option<u128>) -> Self {
        Self { count: count.into(), elementwise: Count::Empty }
    }
}

/// What `flops`, `bytes` and `params` accept.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a count",
    label = "expected a number, or a `Cost` from `profiler::flops`"
)]
pub trait IntoAmount {
    /// A negative number is unknown.
    fn into_amount(self) -> Amount;
}

impl IntoAmount for Cost {
    fn into_amount(self) -> Amount {
        Amount { count: self.flops().into(), elementwise: self.elementwise_flops().into() }
    }
}

macro_rules! amounts {
    ($($integer:ty)*; $($float:ty)*) => {
        $(impl IntoAmount for $integer {
            fn into_amount(self) -> Amount {
                Amount::whole(u128::try_from(self).ok())
            }
        })*
        $(impl IntoAmount for $float {
            fn into_amount(self) -> Amount {
                Amount::whole((0.0..u128::MAX as $float).contains(&self).then(|| self.round() as u128))
            }
        })*
    };
}

amounts!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize; f32 f64);
