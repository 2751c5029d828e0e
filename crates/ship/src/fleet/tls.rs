//! Whom a connection trusts, and who it says that it is.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use super::Error;
use super::libpq::{Environment, Parameters, own_file};

/// The `sslrootcert` that stands for the system's authorities.
const SYSTEM: &str = "system";

/// What the server must prove.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Proof {
    Nothing,
    /// That the user's own authority issued its certificate, to whatever name.
    Chain,
    #[default]
    Name,
}

/// libpq's `sslrootcert`, `sslcrl`, `sslcert`, `sslkey` and `ssl_min_protocol_version`.
#[derive(Clone, Default)]
pub(super) struct Tls {
    proof: Proof,
    authority: Option<PathBuf>,
    revoked: Option<PathBuf>,
    identity: Option<(PathBuf, PathBuf)>,
    only_newest: bool,
}

/// As libpq does, it also takes a self-signed certificate that the user named, though that calls itself an authority.
#[derive(Debug)]
struct Verifier {
    proof: Proof,
    named: Vec<CertificateDer<'static>>,
    /// `None` if there is nothing to prove.
    usual: Option<Arc<WebPkiServerVerifier>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Tls {
    /// Takes the parameters that libpq knows and the driver does not.
    pub fn take_from(parameters: &mut Parameters) -> Result<Self, Error> {
        let bad = |why: &str| Err(Error::BadUrl(format!("or a PG… variable {why}")));
        let mut path = |name| parameters.take(name).map(PathBuf::from);
        let (authority, revoked) = (path("sslrootcert"), path("sslcrl"));
        let identity = match (path("sslcert"), path("sslkey")) {
            (Some(certificate), Some(key)) => Some((certificate, key)),
            (None, None) => None,
            _ => return bad("needs both sslcert and sslkey, or neither"),
        };
        if parameters.take("gssencmode").is_some_and(|mode| mode == "require") {
            return bad("sets gssencmode to require, and Sigilo encrypts only with TLS");
        }
        let least = parameters.take("ssl_min_protocol_version");
        let only_newest = least.is_some_and(|version| version.eq_ignore_ascii_case("TLSv1.3"));
        Ok(Self { proof: Proof::Name, authority, revoked, identity, only_newest })
    }

    pub fn names_a_file(&self) -> bool {
        self.authority.is_some() || self.identity.is_some()
    }

    /// Sets what must be proved, and fills in the files that libpq looks for by itself.
    pub fn settle(&mut self, proof: Proof, environment: Environment<'_>) {
        self.proof = proof;
        if proof == Proof::Nothing {
            return;
        }
        let own = |name| {
            own_file(&format!(".postgresql/{name}"), name, environment).filter(|path| path.exists())
        };
        self.authority = self
            .authority
            .take()
            .or_else(|| own("root.crt"))
            .filter(|path| path != Path::new(SYSTEM));
        self.identity =
            self.identity.take().or_else(|| own("postgresql.crt").zip(own("postgresql.key")));
        match self.authority {
            Some(_) => self.revoked = self.revoked.take().or_else(|| own("root.crl")),
            // Anybody can get a certificate from one of the system's authorities, for a name of their own.
            None => self.proof = Proof::Name,
        }
    }

    /// The files are read for each connection, so that renewing one takes no restart.
    pub fn client_config(&self) -> Result<ClientConfig, Error> {
        let versions =
            if self.only_newest { &[&rustls::version::TLS13] } else { rustls::DEFAULT_VERSIONS };
        let builder = ClientConfig::builder_with_provider(sigilo_http::Tls::provider())
            .with_protocol_versions(versions)
            .expect("a provider has the usual versions")
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.verifier()?));
        let Some((certificate, path)) = &self.identity else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_file(path).map_err(unreadable("a key", path))?;
        builder
            .with_client_auth_cert(all_in(certificate, "a certificate")?, key)
            .map_err(unreadable("the certificate's key", path))
    }

    fn verifier(&self) -> Result<Verifier, Error> {
        let provider = sigilo_http::Tls::provider();
        let algorithms = provider.signature_verification_algorithms;
        let mut verifier =
            Verifier { proof: self.proof, named: Vec::new(), usual: None, algorithms };
        if self.proof == Proof::Nothing {
            return Ok(verifier);
        }
        let mut roots = RootCertStore::empty();
        match &self.authority {
            Some(path) => verifier.named = all_in(path, "a certificate")?,
            None => {
                _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs)
            }
        }
        roots.add_parsable_certificates(verifier.named.clone());
        let mut usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider);
        if let Some(path) = &self.revoked {
            usual = usual.with_crls(all_in(path, "a revocation list")?);
        }
        verifier.usual = Some(usual.build().map_err(|error| match (error, &self.revoked) {
            (error @ rustls::client::VerifierBuilderError::InvalidCrl(_), Some(path)) => {
                unreadable("a revocation list", path)(error)
            }
            _ => Error::NoAuthority,
        })?);
        Ok(verifier)
    }
}

impl Verifier {
    /// A certificate that proves nothing need not be readable, as one of version 1 is not.
    fn check_signature(
        &self,
        check: impl FnOnce() -> Result<HandshakeSignatureValid, rustls::Error>,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        if self.proof == Proof::Nothing {
            Ok(HandshakeSignatureValid::assertion())
        } else {
            check()
        }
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
        let Some(usual) = &self.usual else { return Ok(ServerCertVerified::assertion()) };
        let verified = match usual.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // Its dates are checked before what it calls itself, and fail with errors of their own.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.named.contains(certificate) =>
            {
                verify_server_name(&certificate.try_into()?, name)
                    .map(|()| ServerCertVerified::assertion())
            }
            verified => verified,
        };
        match verified {
            // The name is checked last.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if self.proof == Proof::Chain => Ok(ServerCertVerified::assertion()),
            verified => verified,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.check_signature(|| {
            verify_tls12_signature(message, certificate, signature, &self.algorithms)
        })
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.check_signature(|| {
            verify_tls13_signature(message, certificate, signature, &self.algorithms)
        })
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

fn all_in<T: PemObject>(path: &Path, what: &'static str) -> Result<Vec<T>, Error> {
    T::pem_file_iter(path)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .and_then(|all| if all.is_empty() { Err(pem::Error::NoItemsFound) } else { Ok(all) })
        .map_err(unreadable(what, path))
}

fn unreadable<E: fmt::Display>(what: &'static str, path: &Path) -> impl FnOnce(E) -> Error {
    move |why| Error::BadFile { what, path: path.into(), why: why.to_string() }
}
