//! The values of an attribute's options.

use crate::inside::shielded;
use profiler_model::flops::Cost;
use profiler_model::work::{Count, Counts};
use std::fmt::{Display, Write};

/// An option's expression. It may use `?`, which leaves the figure unknown.
type Evaluate<'a> = Option<&'a dyn Fn() -> Result<Counts, AnyError>>;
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

    /// Converts the value of `flops`, `bytes` or `params`. A plain number goes into the field `flops`.
    pub fn count<A: IntoAmount>(value: A) -> Result<Counts, AnyError> {
        Ok(value.into_amount())
    }

    pub(crate) fn has_name(&self) -> bool {
        self.name.is_some()
    }

    pub(crate) fn write_name(&self, name: &mut String) -> bool {
        self.name.is_none_or(|write| write(name).is_ok())
    }

    pub(crate) fn has_params(&self) -> bool {
        self.params.is_some()
    }

    pub(crate) fn params(&self) -> Option<u64> {
        self.params?().ok()?.flops.get()?.try_into().ok()
    }

    pub(crate) fn work(&self) -> Counts {
        let evaluate = |option: Evaluate<'_>| match option {
            Some(evaluate) => shielded(evaluate).and_then(Result::ok).unwrap_or(plain(None)),
            None => Counts::default(),
        };
        let work = evaluate(self.flops);
        Counts { bytes: evaluate(self.bytes).flops, ..work }
    }
}

/// Whatever error a `?` in an option met.
pub struct AnyError;

impl<E: Display> From<E> for AnyError {
    fn from(_: E) -> Self {
        Self
    }
}

fn plain(count: Option<u128>) -> Counts {
    Counts { flops: Count::from(count), ..Counts::default() }
}

/// What `flops`, `bytes` and `params` accept.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a count",
    label = "expected a number, or a `Cost` from `profiler::flops`"
)]
pub trait IntoAmount {
    /// A negative number is unknown.
    fn into_amount(self) -> Counts;
}

impl IntoAmount for Cost {
    fn into_amount(self) -> Counts {
        self.into()
    }
}

macro_rules! amounts {
    ($($integer:ty)*; $($float:ty)*) => {
        $(impl IntoAmount for $integer {
            fn into_amount(self) -> Counts {
                plain(u128::try_from(self).ok())
            }
        })*
        $(impl IntoAmount for $float {
            fn into_amount(self) -> Counts {
                plain((0.0..u128::MAX as $float).contains(&self).then(|| self.round() as u128))
            }
        })*
    };
}

amounts!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize; f32 f64);
