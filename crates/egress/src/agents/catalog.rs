//! The agents that can be recognised: the user's own, then the common ones.

use std::sync::LazyLock;

use regex_automata::meta::Regex;
use serde::Deserialize;
use sigilo_core::{AgentRule, User};
use wildmatch::WildMatch;

use super::program::Program;
use crate::process::Process;

static COMMON: LazyLock<Common> =
    LazyLock::new(|| toml::from_str(sigilo_patterns::AGENTS).expect("valid embedded data"));

/// For each row of `COMMON.sends`.
static SENDS_ARGUMENTS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    COMMON
        .sends
        .iter()
        .map(|row| Regex::new(&row.arguments).expect("valid embedded data"))
        .collect()
});

/// What a command's arguments say that it sends.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Sends {
    Unknown,
    Data,
    /// For downloads.
    Requests,
}

#[derive(Debug)]
pub(super) struct Catalog(Vec<Rule>);

#[derive(Debug, Default)]
pub(super) struct Rule {
    pub name: String,
    pub server: Option<String>,
    pub browses: bool,
    pub detaches_commands: bool,
    pub is_common: bool,
    daemon: Option<&'static Daemon>,
    /// Any one of these, if there are any.
    executables: Vec<PathPattern>,
    argument: Option<WildMatch>,
    unless: Vec<WildMatch>,
    uid: Option<u32>,
    cgroup: Option<PathPattern>,
}

#[derive(Debug)]
struct PathPattern {
    pattern: WildMatch,
    is_whole_path: bool,
}

#[derive(Deserialize)]
struct Common {
    commands: String,
    sends: Vec<SendsRow>,
    agent: Vec<CommonAgent>,
}

#[derive(Deserialize)]
struct SendsRow {
    command: String,
    arguments: String,
    sends: Sends,
}

#[derive(Deserialize)]
struct CommonAgent {
    name: String,
    executables: Vec<String>,
    #[serde(default)]
    unless: Vec<String>,
    #[serde(default)]
    browses: bool,
    #[serde(default)]
    detaches_commands: bool,
    daemon: Option<Daemon>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Daemon {
    is: Vec<String>,
    when: Vec<String>,
    unless: Vec<String>,
}

impl Catalog {
    pub fn new(own: Vec<AgentRule>) -> Self {
        Self(own.into_iter().map(Rule::from).chain(COMMON.agent.iter().map(Rule::from)).collect())
    }

    /// The rule that says that this very process is an agent, or one of its servers.
    pub fn identify(&self, program: &Program<'_>) -> Option<&Rule> {
        let is_command = is_command(program.name());
        let mut rules = self.0.iter().filter(|rule| !rule.is_umbrella());
        rules.find(|rule| !(rule.is_common && is_command) && rule.matches(program))
    }

    /// Whether `other` is an instance of the same agent that may be doing `agent`'s work.
    pub fn is_daemon_of(&self, agent: &Process, other: &Process) -> bool {
        let Some(rule) = self.identify(&Program::of(agent)) else { return false };
        let is_marked = |Daemon { is, .. }: &Daemon| {
            is.is_empty() || (other.leads_session && has_any(other, is))
        };
        other.uid == agent.uid
            && rule.daemon.is_some_and(is_marked)
            && rule.matches(&Program::of(other))
    }

    /// The rule that takes in all of the process's user or cgroup.
    pub fn umbrella(&self, program: &Program<'_>) -> Option<&Rule> {
        self.0.iter().find(|rule| rule.is_umbrella() && rule.matches(program))
    }
}

/// Whether this is an everyday command, such as `git`, and so no server.
pub(super) fn is_command(name: &str) -> bool {
    COMMON.commands.split_whitespace().any(|command| command == name)
}

/// Git connects through helpers, and only the command above them says what for.
pub(super) fn sends(process: &Process) -> Sends {
    let own = Program::of(process);
    let above = process.lineage().skip(1).map(Program::of).take_while(is_part_of_git);
    let helped = is_part_of_git(&own).then_some(above).into_iter().flatten();
    [own].into_iter().chain(helped).find_map(|it| said_by(&it)).unwrap_or(Sends::Unknown)
}

fn is_part_of_git(program: &Program<'_>) -> bool {
    program.name().starts_with("git-remote-") || ["git", "ssh"].contains(&program.name())
}

fn said_by(program: &Program<'_>) -> Option<Sends> {
    let line = program.process.arguments.join(" ");
    let is_named = |name: &str| name == program.name() || name == program.launch.name;
    let mut rows = COMMON.sends.iter().zip(&*SENDS_ARGUMENTS);
    let fitting = rows
        .find(|(row, arguments)| row.command.split(' ').any(is_named) && arguments.is_match(&line));
    fitting.map(|(row, _)| row.sends)
}

fn has_argument(process: &Process, pattern: &WildMatch) -> bool {
    process.arguments.iter().skip(1).any(|word| pattern.matches(word))
}

fn has_any(process: &Process, patterns: &[String]) -> bool {
    patterns.iter().any(|pattern| has_argument(process, &WildMatch::new(pattern)))
}

impl Rule {
    /// Whether an agent that was started so hands its work to a daemon, if there is one.
    pub fn may_delegate(&self, agent: &Process) -> bool {
        self.daemon.is_some_and(|Daemon { when, unless, .. }| {
            (when.is_empty() || has_any(agent, when)) && !has_any(agent, unless)
        })
    }

    pub fn is_umbrella(&self) -> bool {
        self.executables.is_empty() && self.argument.is_none()
    }

    fn matches(&self, program: &Program<'_>) -> bool {
        let process = program.process;
        let has_argument = |pattern| has_argument(process, pattern);
        let is_run = |pattern: &PathPattern| program.paths().any(|path| pattern.matches(path));
        let cgroups =
            std::iter::successors(Some(&*process.cgroup), |path| Some(path.rsplit_once('/')?.0));
        (self.executables.is_empty() || self.executables.iter().any(is_run))
            && self.argument.as_ref().is_none_or(has_argument)
            && !self.unless.iter().any(has_argument)
            && self.uid.is_none_or(|uid| uid == process.uid)
            && self
                .cgroup
                .as_ref()
                .is_none_or(|pattern| { cgroups }.any(|path| pattern.matches(path)))
    }
}

impl From<AgentRule> for Rule {
    fn from(rule: AgentRule) -> Self {
        let cgroup = rule.cgroup.as_deref().map(|path| {
            PathPattern::new(path.trim_start_matches("/sys/fs/cgroup").trim_end_matches('/'))
        });
        Self {
            executables: rule.executable.as_deref().map(PathPattern::new).into_iter().collect(),
            argument: rule.argument.as_deref().map(WildMatch::new),
            // No process has this number, so a name that was never looked up matches none.
            uid: rule.user.map(|user| if let User::Id(uid) = user { uid } else { u32::MAX }),
            cgroup,
            name: rule.name,
            server: rule.server,
            browses: rule.browses,
            ..Self::default()
        }
    }
}

impl From<&'static CommonAgent> for Rule {
    fn from(agent: &'static CommonAgent) -> Self {
        Self {
            name: agent.name.clone(),
            browses: agent.browses,
            detaches_commands: agent.detaches_commands,
            daemon: agent.daemon.as_ref(),
            executables: agent.executables.iter().map(|text| PathPattern::new(text)).collect(),
            unless: agent.unless.iter().map(|text| WildMatch::new(text)).collect(),
            is_common: true,
            ..Self::default()
        }
    }
}

impl PathPattern {
    fn new(text: &str) -> Self {
        Self { pattern: WildMatch::new(text), is_whole_path: text.contains('/') }
    }

    fn matches(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        self.pattern.matches(if self.is_whole_path { path } else { name })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_agent_takes_its_examples_and_none_takes_a_near_miss() {
        let catalog = Catalog::new(Vec::new());
        let data: toml::Table = toml::from_str(sigilo_patterns::AGENTS).unwrap();
        for agent in data["agent"].as_array().unwrap() {
            for (key, wanted) in [("examples", agent["name"].as_str()), ("near_misses", None)] {
                let lines = agent[key].as_array().unwrap();
                assert!(!lines.is_empty());
                for line in lines {
                    let mut words = line.as_str().unwrap().split(' ').map(String::from);
                    let (executable, arguments) = (words.next().unwrap(), words.collect());
                    let process = Process { executable, arguments, ..Process::default() };
                    let found = catalog.identify(&Program::of(&process));
                    assert_eq!(found.map(|rule| rule.name.as_str()), wanted, "{line}");
                }
            }
        }
    }
}
