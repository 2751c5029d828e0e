//! TLS settings that belong to one client. Nothing is installed for the whole process.

use std::fmt;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;

/// An authority to trust.
#[derive(Clone, Debug)]
pub struct Certificate(CertificateDer<'static>);

/// A client's own certificates and private key.
#[derive(Clone)]
pub struct Identity {
    chain: Vec<CertificateDer<'static>>,
    key: Arc<PrivateKeyDer<'static>>,
}

/// Whom a client trusts, and how it names itself. The default trusts the system's authorities.
#[derive(Clone, Debug, Default)]
pub struct Tls {
    /// Trusted as well as the system's, or in their place.
    pub authorities: Vec<Certificate>,
    /// Leaves the system's authorities out.
    pub ignores_system: bool,
    /// Shown to any server that asks for one.
    pub identity: Option<Identity>,
}

/// Why a certificate, a key or the system's authorities could not be used. It quotes none of them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TlsError {
    /// The text has no such section, or a damaged one.
    #[error("it holds no {0} in PEM form")]
    Pem(&'static str),
    /// rustls refused what was read.
    #[error(transparent)]
    Refused(#[from] rustls::Error),
}

impl Certificate {
    /// From the binary form, which is checked when the client is built.
    pub fn from_der(der: &[u8]) -> Result<Self, TlsError> {
        Ok(Self(der.to_vec().into()))
    }

    /// The first certificate in `pem`. For a file of several, use [`from_pem_bundle`](Self::from_pem_bundle).
    pub fn from_pem(pem: &[u8]) -> Result<Self, TlsError> {
        Ok(Self(certificates(pem)?.swap_remove(0)))
    }

    /// Every certificate in `pem`, which must have one at least.
    pub fn from_pem_bundle(pem: &[u8]) -> Result<Vec<Self>, TlsError> {
        Ok(certificates(pem)?.into_iter().map(Self).collect())
    }
}

impl Identity {
    /// From a private key that is not encrypted and its certificates, the client's own first.
    pub fn from_pem(pem: &[u8]) -> Result<Self, TlsError> {
        let key = PrivateKeyDer::from_pem_slice(pem).map_err(|_| TlsError::Pem("private key"))?;
        Ok(Self { chain: certificates(pem)?, key: Arc::new(key) })
    }
}

impl Tls {
    /// The cryptography that the program has chosen for rustls, or else `ring`'s.
    pub fn provider() -> Arc<CryptoProvider> {
        #[allow(deprecated, reason = "only for its lack of post-quantum key exchange")]
        let ring = || Arc::new(rustls::crypto::ring::default_provider());
        CryptoProvider::get_default().cloned().unwrap_or_else(ring)
    }

    /// For reqwest's `tls_backend_preconfigured`.
    pub fn config(&self) -> Result<ClientConfig, TlsError> {
        let provider = Self::provider();
        let builder = ClientConfig::builder_with_provider(Arc::clone(&provider))
            .with_safe_default_protocol_versions()?;
        let authorities = self.authorities.iter().map(|authority| authority.0.clone());
        let builder = if self.ignores_system {
            let mut roots = RootCertStore::empty();
            for authority in authorities {
                roots.add(authority)?;
            }
            builder.with_root_certificates(roots)
        } else {
            let verifier = if self.authorities.is_empty() {
                Verifier::new(provider)?
            } else {
                Verifier::new_with_extra_roots(authorities, provider)?
            };
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        };
        let mut config = match &self.identity {
            Some(Identity { chain, key }) => {
                builder.with_client_auth_cert(chain.clone(), key.clone_key())?
            }
            None => builder.with_no_client_auth(),
        };
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(config)
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Identity").finish_non_exhaustive()
    }
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    all.ok().filter(|all| !all.is_empty()).ok_or(TlsError::Pem("certificate"))
}
