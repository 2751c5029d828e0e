//! A policy as its author writes it, in code or in `sigilo.toml`.

use std::ops::Range;

use sigilo_core::{Config, HttpConfig};

use super::Policy;

/// The lists that all tools share, or those of one tool. They mirror the `[http]` table.
///
/// ```
/// use sigilo_http::{Lists, Policy};
///
/// let policy = Policy::builder()
///     .allow(["api.example.com", "*.example.org"])
///     .tool("read_docs", Lists::new().allow(["docs.example.org"]))
///     .build()?;
/// assert!(policy.judge_url("https://api.example.com/", Some("read_docs")).is_refused());
/// # Ok::<(), sigilo_http::PolicyError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Lists {
    pub(super) allow: Option<Vec<Entry>>,
    pub(super) deny: Vec<Entry>,
    pub(super) allow_private: Option<Vec<Entry>>,
    pub(super) ports: Option<Vec<Entry>>,
    pub(super) deny_ports: Vec<Entry>,
    pub(super) report_only: Option<bool>,
    pub(super) replace: bool,
    pub(super) tools: Vec<(Entry, Lists)>,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub text: String,
    /// Its place in `sigilo.toml`.
    pub span: Option<Range<usize>>,
}

/// An entry that makes no sense.
#[derive(Debug, thiserror::Error)]
#[error("{entry:?}: {problem}")]
pub struct PolicyError {
    entry: String,
    problem: &'static str,
    span: Option<Range<usize>>,
}

impl Lists {
    /// No entries. As the shared lists, that allows public addresses on ports 443 and 80.
    pub fn new() -> Self {
        Self::default()
    }

    /// Allows only these domains and ranges. An empty list allows nothing.
    pub fn allow(mut self, hosts: impl IntoIterator<Item: ToString>) -> Self {
        self.allow.get_or_insert_default().extend(typed(hosts));
        self
    }

    /// Refuses these ranges, and these domains with all that is under them, whatever else allows them.
    pub fn deny(mut self, hosts: impl IntoIterator<Item: ToString>) -> Self {
        self.deny.extend(typed(hosts));
        self
    }

    /// Treats these ranges as if they were public, but for any metadata address in them.
    pub fn allow_private(mut self, ranges: impl IntoIterator<Item: ToString>) -> Self {
        self.allow_private.get_or_insert_default().extend(typed(ranges));
        self
    }

    /// Allows these instead of 443 and 80: numbers, or ranges such as `"8000-8099"`.
    pub fn ports(mut self, ports: impl IntoIterator<Item: ToString>) -> Self {
        self.ports.get_or_insert_default().extend(typed(ports));
        self
    }

    /// Refuses these ports, even if [`ports`](Self::ports) has them: numbers, or ranges such as `"8000-8099"`.
    pub fn deny_ports(mut self, ports: impl IntoIterator<Item: ToString>) -> Self {
        self.deny_ports.extend(typed(ports));
        self
    }

    /// Reports what the lists of hosts and ports would refuse, and lets it pass. Addresses that are not public stay
    /// refused. On a tool, it previews that tool's lists while the shared ones stay in force.
    pub fn report_only(mut self) -> Self {
        self.report_only = Some(true);
        self
    }

    /// Has a tool's `allow`, `allow_private` and `ports` replace the shared ones instead of narrowing them.
    pub fn dangerous_replace(mut self) -> Self {
        self.replace = true;
        self
    }

    /// Gives a tool lists of its own, which a request must pass as well as the shared ones.
    pub fn tool(mut self, name: &str, lists: Self) -> Self {
        self.tools.push((Entry { text: name.into(), span: None }, lists));
        self
    }

    /// Fails on the first entry that is malformed, that allows a metadata service, or with which a tool would widen the
    /// shared lists. A tool that is given twice, or has tools of its own, is an error too.
    pub fn build(&self) -> Result<Policy, PolicyError> {
        Policy::compile(self)
    }

    fn configured(table: &HttpConfig) -> Self {
        fn placed<T: ToString>(entry: &sigilo_core::Spanned<T>) -> Entry {
            Entry { text: entry.get_ref().to_string(), span: Some(entry.span()) }
        }
        fn all<T: ToString>(entries: &[sigilo_core::Spanned<T>]) -> Vec<Entry> {
            entries.iter().map(placed).collect()
        }
        let tools = table.tool.iter().map(|(name, table)| (placed(name), Self::configured(table)));
        Self {
            allow: table.allow.as_deref().map(all),
            deny: all(&table.deny),
            allow_private: table.allow_private.as_deref().map(all),
            ports: table.ports.as_deref().map(all),
            deny_ports: all(&table.deny_ports),
            report_only: table.report_only.as_ref().map(|flag| *flag.get_ref()),
            replace: table.dangerous_replace.as_ref().is_some_and(|flag| *flag.get_ref()),
            tools: tools.collect(),
        }
    }
}

impl Policy {
    /// Empty [`Lists`], to write a policy in code. `sigilo.toml` is not read.
    pub fn builder() -> Lists {
        Lists::new()
    }

    /// The `[http]` table. An error names the line.
    pub fn from_config(config: &Config) -> Result<Self, sigilo_core::Error> {
        Self::from_config_with(config, |lists| lists)
    }

    /// The `[http]` table, after `adjust` has had its say.
    pub fn from_config_with(
        config: &Config,
        adjust: impl FnOnce(Lists) -> Lists,
    ) -> Result<Self, sigilo_core::Error> {
        let table = &config.http()?;
        if let Some(flag) = &table.dangerous_replace {
            let problem = "`dangerous_replace` belongs to a tool, under [http.tool.NAME]";
            return Err(config.error_at(Some(flag.span()), problem));
        }
        adjust(Lists::configured(table)).build().map_err(|error| match &error.span {
            Some(span) => config.error_at(Some(span.clone()), &error.to_string()),
            None => sigilo_core::Error::Setting(error.to_string()),
        })
    }
}

impl Entry {
    pub fn error(&self, problem: &'static str) -> PolicyError {
        PolicyError { entry: self.text.clone(), problem, span: self.span.clone() }
    }

    pub fn read<T>(
        &self,
        parse: impl Fn(&str) -> Result<T, &'static str>,
    ) -> Result<T, PolicyError> {
        parse(self.text.trim()).map_err(|problem| self.error(problem))
    }
}

fn typed(entries: impl IntoIterator<Item: ToString>) -> impl Iterator<Item = Entry> {
    entries.into_iter().map(|entry| Entry { text: entry.to_string(), span: None })
}
