//! The part of what the attributes' expansions call that needs the public traits. It turns the user's
//! values into what the runtime's part takes. None of it is for use by hand.
//!
//! No bound can be asked of a value in the user's code, so there are three ways to read one: `probe`
//! where its type is known, `select` where that may not be inferred yet, and the table of adapters for a
//! generic parameter.

mod open_types;
mod probe;
mod select;
mod slot;

pub use open_types::{operand, variable};
pub use probe::Probe;
pub use select::Witness;
pub use slot::Slot;
