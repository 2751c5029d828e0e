//! A connection's parameters, from where `psql` takes them: the URL, then a service's file, then the environment.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;

use super::Error;

/// Each variable, and the parameter that it gives. One that nothing here honours is listed too, so that it is refused.
const VARIABLES: [(&str, &str); 27] = [
    ("PGDATABASE", "dbname"),
    ("PGAPPNAME", "application_name"),
    ("PGCONNECT_TIMEOUT", "connect_timeout"),
    ("PGHOST", "host"),
    ("PGHOSTADDR", "hostaddr"),
    ("PGPORT", "port"),
    ("PGUSER", "user"),
    ("PGPASSWORD", "password"),
    ("PGPASSFILE", "passfile"),
    ("PGOPTIONS", "options"),
    ("PGSSLMODE", "sslmode"),
    ("PGREQUIRESSL", "requiressl"),
    ("PGSSLROOTCERT", "sslrootcert"),
    ("PGSSLCERT", "sslcert"),
    ("PGSSLKEY", "sslkey"),
    ("PGSSLCRL", "sslcrl"),
    ("PGSSLCRLDIR", "sslcrldir"),
    ("PGSSLCERTMODE", "sslcertmode"),
    ("PGSSLNEGOTIATION", "sslnegotiation"),
    ("PGSSLMINPROTOCOLVERSION", "ssl_min_protocol_version"),
    ("PGCHANNELBINDING", "channel_binding"),
    ("PGGSSENCMODE", "gssencmode"),
    ("PGREQUIREAUTH", "require_auth"),
    ("PGREQUIREPEER", "requirepeer"),
    ("PGTARGETSESSIONATTRS", "target_session_attrs"),
    ("PGLOADBALANCEHOSTS", "load_balance_hosts"),
    ("PGSERVICE", "service"),
];

/// Looks a variable up. An empty one counts as unset.
pub(super) type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// By libpq's names for them.
#[derive(Default)]
pub(super) struct Parameters(BTreeMap<String, String>);

impl Parameters {
    /// `url` is what follows `postgres://`.
    pub fn gather(url: &str, environment: Environment<'_>) -> Result<Self, Error> {
        let mut parameters = Self::of_url(url);
        if let Some(service) = parameters.take("service").or_else(|| environment("PGSERVICE")) {
            for (name, value) in service_named(&service, environment)? {
                parameters.add(&name, value);
            }
        }
        for (variable, name) in VARIABLES {
            parameters.add(name, environment(variable).unwrap_or_default());
        }
        parameters.take("service");
        Ok(parameters)
    }

    pub fn take(&mut self, name: &str) -> Option<String> {
        self.0.remove(name)
    }

    /// All that were not taken, as `name='value'`.
    pub fn rest(&self) -> String {
        let quoted = |value: &str| value.replace('\\', r"\\").replace('\'', r"\'");
        self.0.iter().map(|(name, value)| format!("{name}='{}' ", quoted(value))).collect()
    }

    fn of_url(url: &str) -> Self {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let (login, rest) = url.split_once('@').unwrap_or(("", url));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (servers, database) = rest.split_once('/').unwrap_or((rest, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();

        let mut parameters = Self::default();
        for pair in query.rsplit('&') {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            parameters.add(name, decoded(value));
        }
        parameters.add("user", decoded(user));
        parameters.add("password", decoded(password));
        parameters.add("dbname", decoded(database));
        parameters.add("host", hosts.into_iter().map(decoded).collect::<Vec<_>>().join(","));
        if ports.iter().any(|port| !port.is_empty()) {
            parameters.add("port", ports.join(","));
        }
        parameters
    }

    /// The first value holds.
    fn add(&mut self, name: &str, value: String) {
        if !value.is_empty() {
            self.0.entry(name.into()).or_insert(value);
        }
    }
}

/// A file of the user's own: `name` in the home directory, or `windows_name` where libpq keeps them on Windows.
pub(super) fn own_file(
    name: &str,
    windows_name: &str,
    environment: Environment<'_>,
) -> Option<PathBuf> {
    Some(match cfg!(windows) {
        true => Path::new(&environment("APPDATA")?).join("postgresql").join(windows_name),
        false => Path::new(&environment("HOME")?).join(name),
    })
}

/// What a password file's line is matched against.
pub(super) struct Login {
    /// A socket goes by its folder, and by `localhost`.
    pub hosts: Vec<String>,
    pub port: String,
    pub database: String,
    pub user: String,
}

/// The password in the first line of a `.pgpass` that fits. The driver sends one to all of a URL's hosts, so they
/// must all have the same.
pub(super) fn password_in(path: &Path, logins: &[Login]) -> Result<Option<String>, Error> {
    let bad =
        |why: &str| Err(Error::BadFile { what: "a password", path: path.into(), why: why.into() });
    let text = text_of(path)?;
    let lines: Vec<_> = text.lines().filter(|line| !line.starts_with('#')).map(fields).collect();
    let mut passwords =
        logins.iter().map(|login| lines.iter().find_map(|line| password_for(login, line)));
    let found = passwords.next().flatten();
    if passwords.any(|other| other != found) {
        return bad("the URL's hosts do not all have the same one");
    }
    #[cfg(unix)]
    if found.is_some()
        && fs::metadata(path)
            .is_ok_and(|file| std::os::unix::fs::MetadataExt::mode(&file) & 0o077 != 0)
    {
        return bad("other accounts may open it; close it with `chmod 600`");
    }
    Ok(found)
}

fn password_for(login: &Login, line: &[Field]) -> Option<String> {
    let [host, port, database, user, password, ..] = line else { return None };
    let fits = |field: &Field, wanted: &str| field.is_any || field.text == wanted;
    let is_match = login.hosts.iter().any(|name| fits(host, name))
        && fits(port, &login.port)
        && fits(database, &login.database)
        && fits(user, &login.user);
    is_match.then(|| password.text.clone())
}

#[derive(Default)]
struct Field {
    text: String,
    /// It is a star, with no backslash before it.
    is_any: bool,
}

fn fields(line: &str) -> Vec<Field> {
    let mut fields = Vec::new();
    let mut field = Field::default();
    let mut characters = line.chars();
    while let Some(character) = characters.next() {
        if character == ':' {
            fields.push(std::mem::take(&mut field));
            continue;
        }
        field.is_any = character == '*' && field.text.is_empty();
        let escaped = if character == '\\' { characters.next() } else { None };
        field.text.push(escaped.unwrap_or(character));
    }
    fields.push(field);
    fields
}

fn host_and_port(server: &str) -> (&str, &str) {
    match server.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((host, port)) => (host, port.trim_start_matches(':')),
        None => server.split_once(':').unwrap_or((server, "")),
    }
}

/// The lines under `[service]` in the user's file, or else in the system's.
fn service_named(
    service: &str,
    environment: Environment<'_>,
) -> Result<Vec<(String, String)>, Error> {
    const NAME: &str = ".pg_service.conf";
    let own = environment("PGSERVICEFILE")
        .map(PathBuf::from)
        .or_else(|| own_file(NAME, NAME, environment));
    let system = environment("PGSYSCONFDIR").map(|folder| Path::new(&folder).join(&NAME[1..]));
    for path in own.into_iter().chain(system) {
        let text = text_of(&path)?;
        let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        if lines.any(|line| line == format!("[{service}]")) {
            let pairs = lines
                .take_while(|line| !line.starts_with('['))
                .filter_map(|line| line.split_once('='));
            return Ok(pairs
                .map(|(name, value)| (name.trim().into(), value.trim().into()))
                .collect());
        }
    }
    Err(Error::BadUrl(format!("names the service {service:?}, which no service file has")))
}

/// Nothing, if there is no such file or it is another account's.
fn text_of(path: &Path) -> Result<String, Error> {
    let read = || {
        let file = encoding_rs_io::DecodeReaderBytesBuilder::new()
            .strip_bom(true)
            .build(fs::File::open(path)?);
        io::Result::Ok(
            String::from_utf8_lossy(&sigilo_core::disk::read_at_most(1, file)?).into_owned(),
        )
    };
    match read() {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied
            ) =>
        {
            Ok(String::new())
        }
        text => text.map_err(|error| Error::BadFile {
            what: "settings",
            path: path.into(),
            why: error.to_string(),
        }),
    }
}
