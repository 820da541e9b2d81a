//! A memory that lasts for one message, so that what is found in one place is hidden in all.

use foldhash::HashMap;

use super::fingerprints;
use crate::detect::Memory;
use crate::kind::Kind;

/// Values held in memory only.
#[derive(Debug, Default)]
pub struct Seen {
    kinds: HashMap<u64, Kind>,
}

impl Seen {
    /// Makes `value` known.
    pub fn insert(&mut self, kind: Kind, value: &str) {
        for print in fingerprints(self.key(), kind, value) {
            self.kinds.entry(print).or_insert(kind);
        }
    }
}

impl Memory for Seen {
    /// These fingerprints never leave the process, so their key need not be secret.
    fn key(&self) -> &[u8; 16] {
        &[0; 16]
    }

    fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    fn recall(&self, fingerprint: u64) -> Option<Kind> {
        self.kinds.get(&fingerprint).copied()
    }
}
