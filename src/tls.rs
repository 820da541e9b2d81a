//! The cryptography behind every TLS connection.

use rustls::crypto::{CryptoProvider, ring};

/// `ring`, which the vault uses too, so the binary carries one cryptographic library.
#[expect(deprecated, reason = "rustls prefers aws-lc, for its post-quantum key exchange")]
pub fn provider() -> CryptoProvider {
    ring::default_provider()
}
