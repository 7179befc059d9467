//! Annotated code, run and reported within this process.

mod autograd;
mod findings;
mod health;
mod marks;
mod rows;
mod steps;
mod support;
mod threads;
mod trees;
