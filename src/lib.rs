//! A privacy proxy for MCP.

mod audit;
#[cfg(unix)]
mod code;
mod detect;
mod json;
mod kind;
mod quote;
mod mcp;
mod policy;
mod store;
mod tls;
mod vault;

pub use kind::{InvalidKind, Kind};

/// The settings of every property test: the same cases on each run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
