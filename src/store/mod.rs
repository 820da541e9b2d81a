//! Where state lives: the databases, and the keys that protect what is in them.
//!
//! The vault and the audit log are each written once, in SQL that SQLite and PostgreSQL share, over
//! the small synchronous layer in [`sql`]. Every table has a `tenant` column. Nothing here knows
//! what the rows mean.

mod cipher;
pub mod files;
mod keyring;
mod master;
mod pool;
mod postgres;
#[cfg(test)]
pub mod scratch;
mod sql;
mod sqlite;
mod transfer;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use cipher::{Cipher, random};
pub use keyring::{Keyring, Secret};
pub use master::MasterKey;
pub use postgres::Address;
pub(crate) use sql::params;
pub use sql::{Database, Durability, Param, Row, Schema, Transaction};

/// One tenant's view of the databases and the keys.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    tenant: Arc<str>,
}

impl Store {
    /// The tenant of a laptop, and of every command that is not told another.
    pub const DEFAULT_TENANT: &str = "default";

    /// Opens the store, and checks that the master key is the one it was made with.
    pub fn open(location: Location) -> Result<Self, Error> {
        files::create_private_folder(&location.home)?;
        let shared = Shared { location, databases: Mutex::default() };
        let store = Self { shared: Arc::new(shared), tenant: Self::DEFAULT_TENANT.into() };
        store.keyring().prepare()?;
        Ok(store)
    }

    /// The same databases, as another tenant sees them.
    pub fn for_tenant(&self, tenant: &str) -> Self {
        Self { shared: self.shared.clone(), tenant: tenant.into() }
    }

    pub fn tenant(&self) -> &str {
        &self.tenant
    }

    /// Fails for a tenant that was never used, so that a misspelled one does not pass for empty.
    pub fn require_tenant(&self) -> Result<(), Error> {
        match self.tenant() == Self::DEFAULT_TENANT || !self.keyring().is_empty()? {
            true => Ok(()),
            false => Err(Error::NoTenant(self.tenant().to_owned())),
        }
    }

    pub fn home(&self) -> &Path {
        &self.shared.location.home
    }

    pub fn keyring(&self) -> Keyring<'_> {
        Keyring::new(self)
    }

    /// Whether the database answers, and the master key is still the one that opens it.
    pub fn check(&self) -> Result<(), Error> {
        self.keyring().check()
    }

    /// The tables of `schema`, made or migrated on first use.
    pub fn database(&self, schema: &'static Schema) -> Result<Database, Error> {
        let mut databases = self.shared.databases.lock();
        if let Some(database) = databases.get(schema.name) {
            return Ok(database.clone());
        }
        let backend: Box<dyn sql::Backend> = match &self.shared.location.postgres {
            Some(address) => Box::new(postgres::Server::open(address)?),
            None => Box::new(sqlite::File::open(self.home(), schema)?),
        };
        let database = Database::open(backend, schema)?;
        databases.insert(schema.name, database.clone());
        Ok(database)
    }
}

/// Where a store is, and the key to it.
#[derive(Clone)]
pub struct Location {
    pub home: PathBuf,
    /// Overrides the key file in `home`.
    pub key: Option<MasterKey>,
    /// Tried after `key`, so that a running process outlives a rotation to it.
    pub next_key: Option<MasterKey>,
    /// Takes the place of the SQLite files in `home`.
    pub postgres: Option<Address>,
}

impl Location {
    /// The SQLite store in `home`, with its own key file.
    pub fn at(home: impl Into<PathBuf>) -> Self {
        Self { home: home.into(), key: None, next_key: None, postgres: None }
    }

    /// What `STANDIN_HOME`, `STANDIN_KEY` and `STANDIN_DATABASE_URL` say, or else SQLite in the
    /// platform's data directory.
    pub fn from_env() -> Result<Self, Error> {
        let home = match std::env::var_os("STANDIN_HOME").filter(|home| !home.is_empty()) {
            Some(home) => std::path::absolute(&home).map_err(Error::file(Path::new(&home)))?,
            None => dirs::data_local_dir().ok_or(Error::NoHome)?.join("standin"),
        };
        let url = std::env::var_os("STANDIN_DATABASE_URL").filter(|url| !url.is_empty());
        let postgres = url.map(|url| Address::parse(&url.to_string_lossy())).transpose()?;
        let (key, next_key) =
            (MasterKey::from_env("STANDIN_KEY")?, MasterKey::from_env("STANDIN_NEW_KEY")?);
        Ok(Self { home, key, next_key, postgres })
    }
}

/// Why the store cannot be used. No variant holds stored data.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this platform has no data directory: set STANDIN_HOME")]
    NoHome,
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{0} does not hold a key: a key is 64 hexadecimal digits")]
    MalformedKey(String),
    #[error(
        "the key {} is missing, and the stored data cannot be read without it: put it back, or set STANDIN_KEY",
        .0.display()
    )]
    MissingKey(PathBuf),
    #[error("the key in {0} is the wrong key: the stored data was encrypted under another")]
    WrongKey(String),
    #[error(
        "the key comes from STANDIN_KEY, so standin cannot store a new one: give it in STANDIN_NEW_KEY"
    )]
    NoNewKey,
    #[error("{0} is damaged: restore it from a backup")]
    Damaged(String),
    #[error(
        "the {name} data has format {found}, and this standin reads up to {known}: upgrade standin"
    )]
    NewerFormat { name: &'static str, found: i64, known: i64 },
    #[error("STANDIN_DATABASE_URL cannot be used: {0}")]
    DatabaseUrl(String),
    #[error("there is no tenant {0:?}: nothing was ever stored under that name")]
    NoTenant(String),
    #[error("the tenant {0:?} already holds values or records: a move needs an empty one")]
    TenantInUse(String),
    #[error("there is no vault or log to move in {}", .0.display())]
    NothingToMove(PathBuf),
    #[error("the database failed: {0}")]
    Database(String),
    #[error("the system's random number generator failed")]
    Random,
}

impl Error {
    /// For `map_err` on an operation on `path`.
    pub fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

struct Shared {
    location: Location,
    databases: Mutex<HashMap<&'static str, Database>>,
}
