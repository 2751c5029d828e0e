//! `[[agent]]`: how to know the user's own agents among a machine's processes.

use serde::Deserialize;

/// A process must meet every condition that is given. Patterns may hold `*` and `?`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentRule {
    /// What events and baselines call the agent. It cannot be empty.
    pub name: String,
    /// Makes what matches one of the agent's servers.
    pub server: Option<String>,
    /// A program or script: its path if the pattern has a `/`, and else its name.
    pub executable: Option<String>,
    /// Any one argument.
    pub argument: Option<String>,
    /// The account that the process runs as.
    pub user: Option<User>,
    /// A cgroup, or any above it: its path if the pattern has a `/`, and else its name.
    pub cgroup: Option<String>,
    /// It fetches web pages from its own process.
    #[serde(default)]
    pub browses: bool,
}

/// An account of this machine, written as a number or as a name.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected an account's name or number")]
pub enum User {
    /// A numeric user id.
    Id(u32),
    /// An account's name. Checking a rule turns it into an [`Id`](Self::Id), and fails if there is no such account.
    Name(String),
}

impl AgentRule {
    pub(super) fn checked(
        mut self,
        uid_of: impl Fn(&str) -> Option<u32>,
    ) -> Result<Self, &'static str> {
        let patterns = [&self.executable, &self.argument, &self.cgroup];
        if patterns.iter().all(|pattern| pattern.is_none()) && self.user.is_none() {
            return Err("an agent needs one of `executable`, `argument`, `user` and `cgroup`");
        }
        if patterns
            .into_iter()
            .chain([&self.server])
            .flatten()
            .chain([&self.name])
            .any(String::is_empty)
        {
            return Err("an agent's name, server and patterns cannot be empty");
        }
        if let Some(User::Name(name)) = &self.user {
            let uid = uid_of(name).or(name.parse().ok());
            self.user = Some(User::Id(
                uid.ok_or("this agent's `user` is no account here; give its number")?,
            ));
        }
        Ok(self)
    }
}
