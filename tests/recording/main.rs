//! Annotated code, run and reported within this process.

mod autograd;
mod calls;
mod findings;
mod health;
mod interleaving;
mod kernels;
mod layout;
mod limits;
mod marks;
mod models;
mod native;
mod operations;
mod options;
mod own_tensors;
mod paths;
mod rows;
mod shapes;
mod stealing;
mod steps;
mod support;
mod tasks;
mod threads;
mod trees;
mod unseen;
mod weights;
mod work;
