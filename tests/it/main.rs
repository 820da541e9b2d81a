//! Tests of the built binary, as its users run it. One crate, so that it links once.
mod policy;
mod scan;
mod support;
