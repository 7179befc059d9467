//! Enums that a user picks from by name, as on a command line.

use std::fmt;

/// Declares the enum with `ALL`, `name`, `Display` and `FromStr`.
macro_rules! choice {
    ($(#[$meta:meta])* pub enum $choice:ident: $what:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $name:literal $(| $alias:literal)*,)*
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $choice { $($(#[$variant_meta])* $variant,)* }

        impl $choice {
            /// Every value that this release knows.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name that `Display` writes and `FromStr` reads.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl std::fmt::Display for $choice {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }

        impl std::str::FromStr for $choice {
            type Err = crate::UnknownName;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                match text.to_ascii_lowercase().as_str() {
                    $($name $(| $alias)* => Ok(Self::$variant),)*
                    _ => Err(crate::UnknownName { given: text.into(), what: $what, known: &[$($name,)*] }),
                }
            }
        }
    };
}
pub(crate) use choice;

/// A name that could not be parsed. Its message lists the names that can.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnknownName {
    pub(crate) given: String,
    pub(crate) what: &'static str,
    pub(crate) known: &'static [&'static str],
}

impl fmt::Display for UnknownName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} is not a {}; choose from {}", self.given, self.what, self.known.join(", "))
    }
}

impl std::error::Error for UnknownName {}
