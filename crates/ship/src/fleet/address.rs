//! A `postgres://` URL, and connecting to it. Anything that leaves the machine goes over TLS to a verified name.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt};

use percent_encoding::percent_decode_str;
use postgres::config::{Host, SslMode};
use postgres::{Client, Config, NoTls};
use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Error, FORMAT};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// A server that has gone without a word is given up on after about twice this.
const SILENCE: Duration = Duration::from_secs(30);

/// Shown as host, port and database, with no password.
#[derive(Clone)]
pub struct Address {
    config: Config,
    tls: Option<Tls>,
}

/// What libpq takes and the driver does not.
#[derive(Clone, Default)]
struct Tls {
    mode: Option<String>,
    authority: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
}

impl Address {
    pub fn is_url(text: &str) -> bool {
        ["postgres://", "postgresql://"].iter().any(|scheme| text.trim_start().starts_with(scheme))
    }

    /// Connects to a store that is set up.
    pub(super) fn connect(&self) -> Result<Client, Error> {
        let mut client = self.connect_bare()?;
        match client.query_typed_one("SELECT sigilo.format()", &[])?.try_get(0)? {
            FORMAT => Ok(client),
            newer => Err(Error::Newer(newer)),
        }
    }

    pub(super) fn connect_bare(&self) -> Result<Client, Error> {
        Ok(match &self.tls {
            Some(tls) => self.config.connect(MakeRustlsConnect::new(tls.client_config()?)),
            None => self.config.connect(NoTls),
        }?)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let bad = |why: &str| Err(Error::BadUrl(why.into()));
        if !Self::is_url(url) {
            return bad("must start with postgres://");
        } else if url.matches('@').count() > 1 {
            return bad("has more than one @; write those in a name or password as %40");
        }
        let (url, mut tls) = Tls::take_from(url.trim());
        let mut config: Config = url.parse().map_err(|error| {
            Error::BadUrl(format!("is not readable: {}", sigilo_core::causes(&error)))
        })?;
        if config.get_hosts().is_empty() {
            return bad("names no host; write a socket's folder as ?host=/run/postgresql");
        }
        let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
        if let (None, Some(password)) = (config.get_password(), variable("PGPASSWORD")) {
            config.password(password);
        }
        let is_local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let has_tls = match tls.mode.as_deref() {
            Some("disable") if !is_local => {
                return bad("turns TLS off, which only this machine's own server may do without");
            }
            Some("disable") => false,
            None | Some("allow" | "prefer") => {
                !is_local || tls.authority.is_some() || tls.certificate.is_some()
            }
            Some("require" | "verify-ca" | "verify-full") => true,
            Some(_) => return bad("has an unknown sslmode"),
        };
        if tls.certificate.is_some() != tls.key.is_some() {
            return bad("needs both sslcert and sslkey, or neither");
        }
        tls.authority = (tls.authority.or(variable("PGSSLROOTCERT").map(PathBuf::from)))
            .filter(|path| path != Path::new("system"));
        config.ssl_mode(if has_tls { SslMode::Require } else { SslMode::Disable });
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        config.tcp_user_timeout(SILENCE * 2).keepalives_idle(SILENCE);
        if config.get_application_name().is_none() {
            config.application_name("sigilo");
        }
        Ok(Self { config, tls: has_tls.then_some(tls) })
    }
}

impl Tls {
    /// Also returns the rest of the URL.
    fn take_from(url: &str) -> (String, Self) {
        let past_password = url.find('@').unwrap_or(0);
        let end = url[past_password..].find('?').map_or(url.len(), |at| past_password + at);
        let (mut tls, mut others) = (Self::default(), Vec::new());
        for pair in url[end..].trim_start_matches('?').split('&') {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
            match name {
                "sslmode" => tls.mode = Some(value),
                "sslrootcert" => tls.authority = Some(value.into()),
                "sslcert" => tls.certificate = Some(value.into()),
                "sslkey" => tls.key = Some(value.into()),
                _ => others.push(pair),
            }
        }
        (format!("{}?{}", &url[..end], others.join("&")), tls)
    }

    /// The files are read for each connection, so that renewing one takes no restart.
    fn client_config(&self) -> Result<ClientConfig, Error> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(match &self.authority {
            Some(path) => certificates(path)?,
            None => rustls_native_certs::load_native_certs().certs,
        });
        #[allow(deprecated, reason = "only for its lack of post-quantum key exchange")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .expect("ring has the default versions")
            .with_root_certificates(roots);
        let Some((certificate, path)) = self.certificate.as_ref().zip(self.key.as_ref()) else {
            return Ok(builder.with_no_client_auth());
        };
        let key = PrivateKeyDer::from_pem_file(path).map_err(unreadable("a key", path))?;
        builder
            .with_client_auth_cert(certificates(certificate)?, key)
            .map_err(unreadable("the certificate's key", path))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ports = self.config.get_ports();
        for (index, host) in self.config.get_hosts().iter().enumerate() {
            out.write_str(if index == 0 { "" } else { "," })?;
            match host {
                Host::Tcp(name) if name.contains(':') => write!(out, "[{name}]"),
                Host::Tcp(name) => out.write_str(&name.to_lowercase()),
                #[cfg(unix)]
                Host::Unix(path) => write!(out, "{}", path.display()),
            }?;
            write!(out, ":{}", ports.get(index).or(ports.first()).unwrap_or(&5432))?;
        }
        write!(out, "/{}", self.config.get_dbname().or(self.config.get_user()).unwrap_or_default())
    }
}

impl fmt::Debug for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => {
            name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback())
        }
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machines_server_goes_without_tls() {
        for (url, has_tls) in [
            ("postgres://db.example/fleet", true),
            ("postgres://db.example/fleet?sslmode=prefer", true),
            ("postgres://localhost,db.example/fleet", true),
            ("postgres://localhost/fleet?hostaddr=192.0.2.1", true),
            ("postgres://localhost/fleet?sslmode=verify-full", true),
            ("postgres://localhost/fleet?connect_timeout=3&sslrootcert=ca.pem", true),
            ("postgres://localhost/fleet", false),
            (" postgresql://[::1]/fleet?sslmode=disable\n", false),
        ] {
            assert_eq!(url.parse::<Address>().unwrap().tls.is_some(), has_tls, "{url}");
        }
        assert!("postgres://db.example/fleet?sslmode=disable".parse::<Address>().is_err());
    }

    #[test]
    fn a_password_is_never_shown() {
        for (url, shown) in [
            ("postgres://web:wo?rd/s@DB.example/fleet", Some("db.example:5432/fleet")),
            ("postgres://web@[::1]:6432?password=words", Some("[::1]:6432/web")),
            ("postgres://web:wo@rds@db.example/fleet", None),
            ("postgres://web:words/fleet", None),
            ("host=db.example password=words", None),
        ] {
            let parsed = url.parse::<Address>();
            assert_eq!(parsed.as_ref().ok().map(Address::to_string).as_deref(), shown);
            assert!(parsed.err().is_none_or(|error| !error.to_string().contains("rds")), "{url}");
        }
    }
}
