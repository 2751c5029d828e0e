//! Whom a connection trusts, and who it says that it is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    ClientConfig, ConfigBuilder, DigitallySignedStruct, RootCertStore, SignatureScheme,
    WantsVerifier,
};

use super::Error;

/// libpq's `sslrootcert`, `sslcert` and `sslkey`.
#[derive(Clone, Default)]
pub(super) struct Tls {
    pub authority: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
}

/// As libpq does, it also takes a self-signed certificate that the user named, though that calls itself an authority.
#[derive(Debug)]
struct Verifier {
    named: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl Tls {
    /// The files are read for each connection, so that renewing one takes no restart.
    pub fn client_config(&self) -> Result<ClientConfig, Error> {
        let named = self.authority.as_deref().map(certificates).transpose()?;
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(
            named.clone().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs),
        );
        let builder = builder();
        let usual = WebPkiServerVerifier::builder_with_provider(
            roots.into(),
            builder.crypto_provider().clone(),
        )
        .build();
        let verifier = Verifier {
            named: named.unwrap_or_default(),
            usual: usual.map_err(|_| Error::NoAuthority)?,
        };
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let Some((certificate, path)) = self.certificate.as_ref().zip(self.key.as_ref()) else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_file(path).map_err(unreadable("a key", path))?;
        builder
            .with_client_auth_cert(certificates(certificate)?, key)
            .map_err(unreadable("the certificate's key", path))
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.usual.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // Its dates are checked before what it calls itself, and fail with errors of their own.
            Err(rustls::Error::InvalidCertificate(rustls::CertificateError::Other(_)))
                if self.named.contains(certificate) =>
            {
                verify_server_name(&certificate.try_into()?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verified => verified,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}

/// For a connection that will not use TLS, since the driver wants a connector all the same.
pub(super) fn trusting_nobody() -> ClientConfig {
    builder().with_root_certificates(RootCertStore::empty()).with_no_client_auth()
}

fn builder() -> ConfigBuilder<ClientConfig, WantsVerifier> {
    let builder = ClientConfig::builder_with_provider(sigilo_http::Tls::provider());
    builder.with_safe_default_protocol_versions().expect("a provider has the usual versions")
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, Error> {
    CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) })
        .map_err(unreadable("a certificate", path))
}

fn unreadable<E: fmt::Display>(what: &'static str, path: &Path) -> impl FnOnce(E) -> Error {
    move |why| Error::Pem { what, path: path.into(), why: why.to_string() }
}
