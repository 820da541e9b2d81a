//! MCP: which parts of which message carry data, a relay that rewrites them, and its transports.

pub mod child;
mod lines;
mod link;

pub use link::{Event, Exit, Link};
pub mod servers;
