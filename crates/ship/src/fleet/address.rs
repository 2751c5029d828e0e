//! A `postgres://` URL, and connecting to it. Anything that leaves the machine goes over TLS to a verified name.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;
use std::{env, fmt};

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Error;
use super::tls::{Tls, trusting_nobody};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEPALIVE: Duration = Duration::from_secs(30);

/// Shown as host, port and database, with no password.
#[derive(Clone)]
pub struct Address {
    pub(super) config: Config,
    tls: Option<Tls>,
}

impl Address {
    fn is_url(text: &str) -> bool {
        ["postgres://", "postgresql://"].iter().any(|scheme| text.trim_start().starts_with(scheme))
    }

    /// For all its hosts in turn, and the handshake.
    pub(super) fn time_to_connect(&self) -> Duration {
        let each = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        each.saturating_mul(self.config.get_hosts().len() as u32 + 1)
    }

    pub(super) fn connector(&self) -> Result<MakeRustlsConnect, Error> {
        let config = self.tls.as_ref().map_or_else(|| Ok(trusting_nobody()), Tls::client_config);
        config.map(MakeRustlsConnect::new)
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        let bad = |why: &str| Err(Error::BadUrl(why.into()));
        if !Self::is_url(url) {
            return bad("must start with postgres://");
        } else if url.split_once('@').is_some_and(|(login, rest)| {
            rest.contains('@')
                || login.split_once('?').is_some_and(|(_, query)| query.contains('='))
        }) {
            return bad("has an @ that does not end the login; write it as %40");
        }
        let (url, mode, mut tls) = split_off_tls(url.trim());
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
        let has_tls = match mode.as_deref() {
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
        config.keepalives_idle(KEEPALIVE);
        if config.get_application_name().is_none() {
            config.application_name("sigilo");
        }
        Ok(Self { config, tls: has_tls.then_some(tls) })
    }
}

/// Takes what libpq knows and the driver does not. Returns the rest of the URL, and its `sslmode`.
fn split_off_tls(url: &str) -> (String, Option<String>, Tls) {
    let past_password = url.find('@').unwrap_or(0);
    let end = url[past_password..].find('?').map_or(url.len(), |at| past_password + at);
    let (mut mode, mut tls, mut others) = (None, Tls::default(), Vec::new());
    for pair in url[end..].trim_start_matches('?').split('&') {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        let value = percent_decode_str(value).decode_utf8_lossy().into_owned();
        match name {
            "sslmode" => mode = Some(value),
            "sslrootcert" => tls.authority = Some(value.into()),
            "sslcert" => tls.certificate = Some(value.into()),
            "sslkey" => tls.key = Some(value.into()),
            _ => others.push(pair),
        }
    }
    (format!("{}?{}", &url[..end], others.join("&")), mode, tls)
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
        Host::Tcp(name) => sigilo_core::net::is_loopback(name),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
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
            ("postgres://db.example/fleet?password=wo@rds", None),
            ("postgres://web:words/fleet", None),
            ("host=db.example password=words", None),
        ] {
            let parsed = url.parse::<Address>();
            assert_eq!(parsed.as_ref().ok().map(Address::to_string).as_deref(), shown);
            assert!(parsed.err().is_none_or(|error| !error.to_string().contains("rds")), "{url}");
        }
    }
}
