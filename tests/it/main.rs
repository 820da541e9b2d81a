//! Tests of the built binary, as its users run it. One crate, so that it links once.
#[cfg(unix)]
mod install;
mod audit;
mod kill;
mod scan;
#[cfg(unix)]
mod code;
mod support;
mod commands;
#[cfg(unix)]
mod real;
mod policy;
mod scan;
mod support;
mod wrap;
mod viewer;
