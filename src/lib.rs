//! A privacy proxy for MCP.

mod detect;
mod kind;

pub use kind::{InvalidKind, Kind};
