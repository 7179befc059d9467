//! Annotated code, run and reported within this process.

mod findings;
mod rows;
mod support;
