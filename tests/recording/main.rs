//! Annotated code, run and reported within this process.

mod rows;
mod support;
