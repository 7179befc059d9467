//! Annotated code, run and reported within this process.

mod findings;
mod marks;
mod rows;
mod steps;
mod support;
mod threads;
mod trees;
