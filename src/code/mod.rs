//! Code mode: an execute server whose programs call other MCP servers from inside a sandbox.

mod sandbox;

pub use sandbox::probe;
