//! The master key, as a variable or a file holds it.

use std::io::ErrorKind;
use std::path::Path;

use zeroize::Zeroizing;

use super::{Cipher, Error, files, random};

/// The key that wraps all others.
#[derive(Clone)]
pub struct MasterKey(Zeroizing<[u8; 32]>);

impl MasterKey {
    /// The key in `variable`, if that is set.
    pub fn from_env(variable: &str) -> Result<Option<Self>, Error> {
        let text = std::env::var_os(variable).filter(|text| !text.is_empty());
        text.map(|text| Self::parse(text.as_encoded_bytes(), variable)).transpose()
    }

    pub(super) fn generate() -> Result<Self, Error> {
        Ok(Self(Zeroizing::new(random()?)))
    }

    pub(super) fn read(path: &Path) -> Result<Option<Self>, Error> {
        match std::fs::read(path).map(Zeroizing::new) {
            Ok(text) => Self::parse(&text, &path.display().to_string()).map(Some),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::file(path)(error)),
        }
    }

    pub(super) fn write(&self, path: &Path) -> Result<(), Error> {
        files::write_private(path, Zeroizing::new(hex::encode(self.0.as_slice())).as_bytes())
    }

    pub(super) fn cipher(&self) -> Cipher {
        Cipher::new(&self.0)
    }

    fn parse(text: &[u8], source: &str) -> Result<Self, Error> {
        let digits = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii();
        let mut key = Zeroizing::new([0; 32]);
        hex::decode_to_slice(digits, key.as_mut_slice())
            .map_err(|_| Error::MalformedKey(source.to_owned()))?;
        Ok(Self(key))
    }
}
