//! Finds what is unsafe in the way that clients start their servers.

mod packages;
mod registry;
pub(crate) mod secrets;

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use registry::{Answer, Question};
use serde::Serialize;
use sigilo_model::launcher::{Package, Registry};
use sigilo_redact::Redactor;
use url::{Host, Url};

use crate::clients::{Server, Transport};
use crate::review::Severity;

/// Local programs that only relay to a remote server.
const BRIDGES: [&str; 3] = ["mcp-remote", "mcp-proxy", "supergateway"];

#[derive(Debug)]
pub struct Auditor<'a> {
    redactor: &'a Redactor,
    /// `None` when offline.
    answers: Option<HashMap<Question, Answer>>,
    now: Timestamp,
}

/// Its texts hold no secret's value, but may hold names from the config: mask and escape them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub rule: Rule,
    pub message: String,
    /// What to write in place of a floating package.
    pub pin: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    Secret,
    PlainHttp,
    Floating,
    Fresh,
    Unguarded,
    AgeUnknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fetched {
    pub name: String,
    pub pinned: bool,
    /// What it resolves to, if a registry said.
    pub version: Option<String>,
    pub published: Option<Timestamp>,
}

impl<'a> Auditor<'a> {
    pub fn offline(redactor: &'a Redactor) -> Self {
        Self { redactor, answers: None, now: Timestamp::now() }
    }

    /// Asks about every package of these servers, for up to `timeout` each.
    pub fn online<'s>(
        redactor: &'a Redactor,
        servers: impl Iterator<Item = &'s Server>,
        timeout: Duration,
    ) -> Self {
        let mut auditor = Self::offline(redactor);
        let questions = servers.filter(|server| server.is_enabled).flat_map(|server| {
            let packages = server.launch().packages;
            packages
                .iter()
                .filter_map(|package| auditor.question(server, package).ok())
                .collect::<Vec<_>>()
        });
        auditor.answers = Some(registry::ask(questions.collect(), timeout));
        auditor
    }

    /// The most severe first. A server that is switched off can only leak its secrets.
    pub fn findings(&self, server: &Server) -> Vec<Finding> {
        let secret = |place| {
            Finding::new(Rule::Secret, format!("{place} is in plain text; refer to a variable"))
        };
        let mut findings: Vec<_> =
            secrets::places(self.redactor, server).into_iter().map(secret).collect();
        if !server.is_enabled {
            return findings;
        }
        findings.extend(addresses(server).iter().filter_map(|address| plain_http(server, address)));
        for package in &server.launch().packages {
            findings.extend(packages::judge(
                package,
                self.answer(server, package).as_ref(),
                self.now,
            ));
        }
        let unguarded = match server.transport {
            _ if server.is_guarded() => None,
            Transport::BuiltIn => None,
            Transport::Stdio { .. } => {
                Some("its tools can change unnoticed; run `sigilo mcp install`")
            }
            Transport::Remote { .. } => {
                Some("only the guard can pin a remote server; run `sigilo mcp install`")
            }
            Transport::Extension => {
                Some("the client fetches and starts it, so it cannot be checked or guarded")
            }
        };
        findings.extend(unguarded.map(|message| Finding::new(Rule::Unguarded, message.into())));
        findings.sort_by_key(|finding| finding.rule);
        findings
    }

    pub fn fetched(&self, server: &Server) -> Vec<Fetched> {
        let fetched = |package: &Package| {
            let release = self.answer(server, package).and_then(Result::ok);
            Fetched {
                name: self.redactor.redact(&packages::shown(package)).into(),
                pinned: package.is_pinned,
                published: release.as_ref().and_then(|release| release.published),
                version: release.map(|release| release.version),
            }
        };
        server.launch().packages.iter().map(fetched).collect()
    }

    fn question(&self, server: &Server, package: &Package) -> Answer<Question> {
        if packages::has_own_registry(server) {
            return Err("it comes from a registry of its own".into());
        }
        let question = Question::about(package)
            .filter(|_| self.redactor.redact(&package.name) == package.name);
        question.ok_or_else(|| "that is not a plain name and version".into())
    }

    fn answer(&self, server: &Server, package: &Package) -> Option<Answer> {
        let answers = self
            .answers
            .as_ref()
            .filter(|_| matches!(package.registry, Registry::Npm | Registry::Pypi))?;
        match self.question(server, package) {
            Ok(question) => answers.get(&question).cloned(),
            Err(why) => Some(Err(why)),
        }
    }
}

impl Finding {
    fn new(rule: Rule, message: String) -> Self {
        Self { rule, message, pin: None }
    }
}

impl Rule {
    pub fn id(self) -> &'static str {
        match self {
            Self::Secret => "secret",
            Self::PlainHttp => "plain-http",
            Self::Floating => "floating",
            Self::Fresh => "fresh",
            Self::Unguarded => "unguarded",
            Self::AgeUnknown => "age-unknown",
        }
    }

    pub fn severity(self) -> Severity {
        match self {
            Self::Secret | Self::PlainHttp | Self::Floating => Severity::High,
            Self::Fresh | Self::Unguarded => Severity::Medium,
            Self::AgeUnknown => Severity::Low,
        }
    }
}

/// Whatever may be the address of the server, or of its code.
fn addresses(server: &Server) -> Vec<String> {
    let launch = server.launch();
    let mut addresses: Vec<_> =
        launch.packages.iter().map(|it| it.name.trim_start_matches("git+").into()).collect();
    match server.upstream() {
        Transport::Remote { url, .. } => addresses.push(url),
        Transport::Stdio { command } => {
            let words = command.iter().flat_map(|word| word.split_whitespace());
            let after =
                words.skip_while(|word| !BRIDGES.iter().any(|bridge| word.contains(bridge)));
            let values = after.map(|word| {
                word.split_once('=').filter(|_| word.starts_with('-')).map_or(word, |it| it.1)
            });
            addresses.extend(values.map(|word| word.trim_matches(['"', '\'']).into()));
        }
        _ => {}
    }
    addresses
}

fn plain_http(server: &Server, address: &str) -> Option<Finding> {
    let address = server.expand(address.trim(), |_| None).unwrap_or_else(|_| address.trim().into());
    let (scheme, rest) = address.split_once("://")?;
    // A variable in the password or port does not hide the host.
    let authority = rest.split(['/', '?', '#', '\\']).next()?.rsplit('@').next()?;
    let origin = format!("http://{}", authority.split('$').next()?);
    let is_plain =
        ["http", "ws"].contains(&scheme.to_lowercase().as_str()) && !is_loopback(&origin);
    let host = Url::parse(&origin).ok().and_then(|url| url.host_str().map(String::from));
    let host = host.unwrap_or_else(|| "its host".into());
    is_plain
        .then(|| Finding::new(Rule::PlainHttp, format!("{host} is reached without TLS; use https")))
}

pub(crate) fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| match url.host() {
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        Some(Host::Ipv4(ip)) => ip.is_loopback() || ip.is_unspecified(),
        Some(Host::Ipv6(ip)) => ip.to_canonical().is_loopback(),
        None => false,
    })
}
