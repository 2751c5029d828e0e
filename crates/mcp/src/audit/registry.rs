//! Asks the user's own npm and uv which version a package would get, and when that was published.

use std::collections::{HashMap, HashSet};
use std::io::{Read, Seek};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use jiff::Timestamp;
use serde_json::Value;
use sigilo_model::launcher::{Package, Registry};
use sigilo_process::Child;

const AT_ONCE: usize = 8;
const LARGEST_ANSWER: u64 = 16 << 20;
/// The whole round may take this many times one question's timeout.
const ROUND: u32 = 4;
const ARCHIVES: [&str; 7] = [".tgz", ".tar", ".gz", ".whl", ".zip", ".bz2", ".xz"];

/// A name and version that can be nothing else: no option, file, URL or repository.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Question {
    Npm { name: String, version: String, is_exact: bool },
    Pypi { requirement: String },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Release {
    pub version: String,
    pub published: Option<Timestamp>,
}

/// The error says why there is no answer.
pub(super) type Answer<T = Release> = Result<T, String>;

impl Question {
    pub fn about(package: &Package) -> Option<Self> {
        let is_made_of = |text: &str, marks: &str| {
            text.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it))
                && !ARCHIVES.iter().any(|end| text.trim().to_lowercase().ends_with(end))
        };
        let is_name = |text: &str| {
            text.starts_with(|it: char| it.is_ascii_alphanumeric()) && is_made_of(text, "._-")
        };
        let (name, version) =
            (package.name.clone(), package.version.as_deref().unwrap_or("latest"));
        if !is_made_of(version, ".^~<>=!*|+,_ -") || version.starts_with('.') {
            return None;
        }
        match package.registry {
            Registry::Npm => {
                let scoped = name.strip_prefix('@').and_then(|name| name.split_once('/'));
                let is_valid =
                    scoped.map_or(is_name(&name), |(scope, name)| is_name(scope) && is_name(name));
                let version = if package.is_pinned {
                    version.trim_start_matches(['=', 'v'])
                } else {
                    version
                };
                is_valid.then(|| Self::Npm {
                    name,
                    version: version.into(),
                    is_exact: package.is_pinned,
                })
            }
            Registry::Pypi if is_name(&name) && !version.contains(" -") => {
                let requirement = match version {
                    "latest" => name,
                    _ if version.starts_with(char::is_alphanumeric) => format!("{name}=={version}"),
                    _ => name + version,
                };
                Some(Self::Pypi { requirement })
            }
            _ => None,
        }
    }
}

pub(super) fn ask(questions: HashSet<Question>, timeout: Duration) -> HashMap<Question, Answer> {
    let (workers, end) = (questions.len().min(AT_ONCE), Instant::now() + timeout * ROUND);
    let (queue, answers) = (Mutex::new(questions.into_iter()), Mutex::new(HashMap::new()));
    thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                while let Some(question) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                    let answer = answer(&question, end.min(Instant::now() + timeout));
                    if let Ok(mut answers) = answers.lock() {
                        answers.insert(question, answer);
                    }
                }
            });
        }
    });
    answers.into_inner().unwrap_or_default()
}

/// Both tools run in an empty project of their own, so that no other project's settings are found.
fn answer(question: &Question, deadline: Instant) -> Answer {
    let prepare = || {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("package.json"), "{}")?;
        fs::write(folder.path().join("uv.toml"), "")?;
        if let Question::Pypi { requirement } = question {
            fs::write(folder.path().join("wanted.in"), requirement)?;
        }
        std::io::Result::Ok(folder)
    };
    let folder = prepare().map_err(|error| format!("no temporary folder: {}", error.kind()))?;
    let release = match question {
        Question::Npm { name, version, is_exact } => {
            npm(name, version, *is_exact, folder.path(), deadline)?
        }
        Question::Pypi { .. } => uv(folder.path(), deadline)?,
    };
    release.ok_or_else(|| "the registry named no such version".into())
}

fn npm(
    name: &str,
    wanted: &str,
    is_exact: bool,
    folder: &Path,
    deadline: Instant,
) -> Answer<Option<Release>> {
    let view = |version: &str, fields: &[&str]| {
        let mut command = Command::new(if cfg!(windows) { "npm.cmd" } else { "npm" });
        command.args(
            "view --json --workspaces=false --no-update-notifier --fetch-retries=0 --".split(' '),
        );
        command.arg(format!("{name}@{version}")).args(fields);
        // `npm run` and `npx` export their project's settings.
        let names =
            env::vars_os().map(|(name, _)| name).filter(|_| env::var_os("npm_execpath").is_some());
        for name in names.filter(|name| name.as_encoded_bytes().starts_with(b"npm_config_")) {
            command.env_remove(name);
        }
        Answer::Ok(match serde_json::from_str(&run(command, folder, deadline)?) {
            Ok(Value::Array(matches)) => matches,
            one => one.into_iter().collect(),
        })
    };
    let version = if is_exact {
        wanted.to_string()
    } else {
        // npm takes the `latest` tag if the range allows it, and else the highest.
        let matches = view(wanted, &["version", "dist-tags.latest"])?;
        let versions = matches.iter().filter_map(|it| {
            let version = it["version"].as_str().or(it.as_str())?;
            Some((it["dist-tags.latest"] == version, semver::Version::parse(version).ok()?))
        });
        let Some((_, version)) = versions.max() else { return Ok(None) };
        version.to_string()
    };
    let times = view(&version, &["time"])?;
    let published = times.first().and_then(|times| times[&version].as_str()?.parse().ok());
    Ok(Some(Release { version, published }))
}

/// Resolving reads a wheel's metadata. `--no-build` refuses a source package, whose code would run.
fn uv(folder: &Path, deadline: Instant) -> Answer<Option<Release>> {
    let mut command = Command::new("uv");
    command.args(
        "pip compile wanted.in --format pylock.toml --no-deps --no-build --system".split(' '),
    );
    command
        .args("--python-version 3.13 --no-python-downloads --no-header --color never".split(' '));
    let lock: Option<toml::Table> = run(command, folder, deadline)?.parse().ok();
    let Some(package) = lock.as_ref().and_then(|lock| lock.get("packages")?.get(0)) else {
        return Ok(None);
    };
    let wheels = package.get("wheels").and_then(toml::Value::as_array).into_iter().flatten();
    // A file can be added to an old release, so the newest counts.
    let times = wheels
        .filter_map(|wheel| wheel.get("upload-time")?.as_datetime()?.to_string().parse().ok());
    let version = package.get("version").and_then(toml::Value::as_str);
    Ok(version.map(|version| Release { version: version.into(), published: times.max() }))
}

/// The tool's own errors are not shown, since they may quote a mirror's password.
fn run(mut command: Command, folder: &Path, deadline: Instant) -> Answer<String> {
    let tool = command.get_program().display().to_string();
    let late = || format!("{tool} did not answer in time");
    let failed = |error: std::io::Error| format!("{tool} could not be run: {}", error.kind());
    if Instant::now() >= deadline {
        return Err(late());
    }
    let mut output = tempfile::tempfile_in(folder).map_err(failed)?;
    command.current_dir(folder).stdin(Stdio::null()).stderr(Stdio::null());
    command.stdout(output.try_clone().map_err(failed)?);
    let mut child = Child::start(&mut command).map_err(failed)?;
    let status = child.wait_until(deadline).map_err(failed)?.ok_or_else(late)?;
    let mut text = String::new();
    output
        .rewind()
        .and_then(|()| output.take(LARGEST_ANSWER).read_to_string(&mut text))
        .map_err(failed)?;
    status.success().then_some(text).ok_or_else(|| format!("{tool} could not look it up"))
}
