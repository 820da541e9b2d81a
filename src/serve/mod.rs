//! What standin serves over HTTP.

pub mod viewer;
