//! A `postgres://` URL, and how to connect to it. Anything that leaves the machine goes over TLS to a verified server.

use std::net::IpAddr;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;
use std::{env, fmt};

use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::Error;
use super::libpq::{Environment, Login, Parameters, own_file, password_in};
use super::tls::{Proof, Tls};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEPALIVE: Duration = Duration::from_secs(30);

/// Shown as host, port and database, with no password.
#[derive(Clone)]
pub struct Address {
    config: Config,
    tls: Tls,
    password_file: Option<PathBuf>,
}

impl Address {
    /// For all its hosts in turn, and the handshake.
    pub(super) fn time_to_connect(&self) -> Duration {
        let each = self.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        each.saturating_mul(self.config.get_hosts().len() as u32 + 1)
    }

    pub(super) fn connector(&self) -> Result<MakeRustlsConnect, Error> {
        self.tls.client_config().map(MakeRustlsConnect::new)
    }

    /// With its password. The file is read for each connection, so that changing one takes no restart.
    pub(super) fn config(&self) -> Result<Config, Error> {
        let mut config = self.config.clone();
        if let (None, Some(path)) = (config.get_password(), &self.password_file)
            && let Some(password) = password_in(path, &self.logins())?
        {
            config.password(password);
        }
        Ok(config)
    }

    fn logins(&self) -> Vec<Login> {
        let user = self.config.get_user().map(String::from).or_else(|| whoami::username().ok());
        let user = user.unwrap_or_default();
        let database = self.config.get_dbname().unwrap_or(&user);
        let mut logins = Vec::new();
        for (host, port) in self.servers() {
            let hosts = match host {
                Host::Tcp(name) => vec![name.clone()],
                #[cfg(unix)]
                Host::Unix(folder) => vec![folder.display().to_string(), "localhost".into()],
            };
            logins.push(Login {
                hosts,
                port: port.to_string(),
                database: database.into(),
                user: user.clone(),
            });
        }
        logins
    }

    fn servers(&self) -> impl Iterator<Item = (&Host, u16)> {
        let ports = self.config.get_ports();
        let port = |index| *ports.get(index).or(ports.first()).unwrap_or(&5432);
        self.config.get_hosts().iter().enumerate().map(move |(index, host)| (host, port(index)))
    }

    fn parse(url: &str, environment: Environment<'_>) -> Result<Self, Error> {
        let url = url.trim();
        let Some(url) = url.strip_prefix("postgres://").or(url.strip_prefix("postgresql://"))
        else {
            return Err(bad("must start with postgres://"));
        };
        if url.split_once('@').is_some_and(|(login, rest)| {
            rest.contains('@')
                || login.split_once('?').is_some_and(|(_, query)| query.contains('='))
        }) {
            return Err(bad("has an @ that does not end the login; write it as %40"));
        }
        let mut parameters = Parameters::gather(url, environment)?;
        let is_required = parameters.take("requiressl").is_some_and(|value| value == "1");
        let mode = parameters.take("sslmode").or(is_required.then(|| "require".into()));
        let password_file = parameters.take("passfile").map(PathBuf::from);
        let password_file =
            password_file.or_else(|| own_file(".pgpass", "pgpass.conf", environment));
        let mut tls = Tls::take_from(&mut parameters)?;

        let mut config: Config = parameters.rest().parse().map_err(|error| {
            bad(&format!("or a PG… variable is not usable: {}", sigilo_core::causes(&error)))
        })?;
        if config.get_hosts().is_empty() {
            for address in config.get_hostaddrs().to_vec() {
                config.host(address.to_string());
            }
        }
        if config.get_hosts().is_empty() {
            return Err(bad("names no host; write a socket's folder as ?host=/run/postgresql"));
        }
        let (ssl_mode, proof) = protection(mode.as_deref(), &config, &tls)?;
        tls.settle(proof, environment);
        config.ssl_mode(ssl_mode);
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        config.keepalives_idle(KEEPALIVE);
        if config.get_application_name().is_none() {
            config.application_name("sigilo");
        }
        Ok(Self { config, tls, password_file })
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(url: &str) -> Result<Self, Error> {
        Self::parse(url, &|name| env::var(name).ok().filter(|value| !value.is_empty()))
    }
}

/// What libpq's `sslmode` comes to. Only this machine's own server may go without TLS, or unverified.
fn protection(mode: Option<&str>, config: &Config, tls: &Tls) -> Result<(SslMode, Proof), Error> {
    let (hosts, addresses) = (config.get_hosts(), config.get_hostaddrs());
    let is_socket = addresses.is_empty() && !hosts.iter().any(|host| matches!(host, Host::Tcp(_)));
    let is_local = hosts.iter().all(is_local) && addresses.iter().all(IpAddr::is_loopback);
    Ok(match mode.unwrap_or("prefer") {
        "disable" | "allow" | "prefer" | "require" | "verify-ca" | "verify-full" if is_socket => {
            (SslMode::Disable, Proof::Nothing)
        }
        "disable" if is_local => (SslMode::Disable, Proof::Nothing),
        "disable" => {
            return Err(bad(
                "or PGSSLMODE turns TLS off, which only this machine's own server may do without",
            ));
        }
        "allow" | "prefer" if is_local && !tls.names_a_file() => (SslMode::Prefer, Proof::Nothing),
        "allow" | "prefer" | "require" | "verify-full" => (SslMode::Require, Proof::Name),
        "verify-ca" => (SslMode::Require, Proof::Chain),
        _ => return Err(bad("or PGSSLMODE has an unknown sslmode")),
    })
}

fn bad(why: &str) -> Error {
    Error::BadUrl(why.into())
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (host, port)) in self.servers().enumerate() {
            out.write_str(if index == 0 { "" } else { "," })?;
            match host {
                Host::Tcp(name) if name.contains(':') => write!(out, "[{name}]"),
                Host::Tcp(name) => out.write_str(&name.to_lowercase()),
                #[cfg(unix)]
                Host::Unix(path) => write!(out, "{}", path.display()),
            }?;
            write!(out, ":{port}")?;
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

    fn bare(url: &str) -> Result<Address, Error> {
        Address::parse(url, &|_| None)
    }

    fn under(variable: &str, value: &str, url: &str) -> Result<Address, Error> {
        Address::parse(url, &|name| (name == variable).then(|| value.into()))
    }

    #[test]
    fn a_variable_gives_only_what_the_url_leaves_out() {
        let shown = |url| under("PGPORT", "6432", url).unwrap().to_string();
        assert_eq!(shown("postgres://a,b/fleet"), "a:6432,b:6432/fleet");
        assert_eq!(shown("postgres://a:7,b/it's%20a%5C"), "a:7,b:5432/it's a\\");
        let mode = |url| under("PGSSLMODE", "verify-full", url).unwrap().config.get_ssl_mode();
        assert_eq!(mode("postgres://localhost/fleet"), SslMode::Require);
        assert_eq!(mode("postgres://localhost/fleet?sslmode=disable"), SslMode::Disable);
        #[cfg(unix)]
        assert_eq!(mode("postgres:///fleet?host=/run/postgresql"), SslMode::Disable);
    }

    #[test]
    fn a_demand_that_cannot_be_met_is_refused_by_name() {
        for (variable, value, named) in [
            ("PGSSLMODE", "disable", "PGSSLMODE"),
            ("PGGSSENCMODE", "require", "gssencmode"),
            ("PGREQUIREAUTH", "scram-sha-256", "require_auth"),
            ("PGSSLCRLDIR", "/crl", "sslcrldir"),
            ("PGSERVICE", "fleet", "no service file"),
        ] {
            let error = under(variable, value, "postgres://db.example/fleet").unwrap_err();
            assert!(error.to_string().contains(named), "{error}");
        }
        assert!(under("PGGSSENCMODE", "disable", "postgres://db.example/fleet").is_ok());
    }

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
            let mode = bare(url).unwrap().config.get_ssl_mode();
            assert_eq!(mode == SslMode::Require, has_tls, "{url}");
        }
        assert!(bare("postgres://db.example/fleet?sslmode=disable").is_err());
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
            let parsed = bare(url);
            assert_eq!(parsed.as_ref().ok().map(Address::to_string).as_deref(), shown);
            assert!(parsed.err().is_none_or(|error| !error.to_string().contains("rds")), "{url}");
        }
    }
}
