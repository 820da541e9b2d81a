//! The options by which a command finds its vault.

use std::sync::Arc;

use anyhow::Result;

use super::policy::PolicyOptions;
use crate::engine::{self, Engine};
use crate::store::{Location, Store};

#[derive(clap::Args, Clone)]
pub struct ScopeOptions {
    /// The set of placeholders to use [default: the git root, or else the working directory]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub scope: Option<String>,
}

impl ScopeOptions {
    pub fn name(&self) -> Result<String> {
        Ok(self.scope.clone().map_or_else(engine::default_scope, Ok)?)
    }
}

/// The scope and the policy.
#[derive(clap::Args, Clone)]
pub struct EngineOptions {
    #[command(flatten)]
    pub scope: ScopeOptions,
    #[command(flatten)]
    pub policy: PolicyOptions,
}

impl EngineOptions {
    pub fn open(&self) -> Result<Arc<Engine>> {
        let location = Location::from_env()?;
        let policy = self.policy.source(&location.home)?;
        Ok(Arc::new(Engine::open(&Store::open(location)?, &self.scope.name()?, policy)?))
    }
}
