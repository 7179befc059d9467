//! The crate as its users see it.

mod models;
mod queries;
mod support;
