//! refit's library. It is public so that tests and benchmarks can reach it; the supported interface
//! is the binary.

pub mod advice;
pub mod aws;
pub mod cli;
pub mod console;
pub mod engine;
pub mod kinds;
pub mod model;
pub mod plan;
pub mod query;
pub mod render;
pub mod signals;
pub mod sim;
pub mod startup;
pub mod store;
