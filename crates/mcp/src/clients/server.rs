//! A server as its client would start it.

use std::fmt;
use std::path::PathBuf;

use sigilo_model::launcher::{self, Launch};

/// Every string is as written: unmasked, and with its variables not yet [expanded](Self::expand).
#[derive(Clone, PartialEq, Eq)]
pub struct Server {
    pub name: String,
    /// As patterns/clients.toml spells it, if the file's path or shape tells.
    pub client: Option<&'static str>,
    /// The project that it is configured for.
    pub project: Option<PathBuf>,
    pub line: usize,
    pub is_enabled: bool,
    pub transport: Transport,
    pub env: Vec<(String, String)>,
    pub cwd: Option<String>,
    /// Every value of the entry, under its dotted path.
    pub settings: Vec<(String, String)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Transport {
    /// The program, then its arguments.
    Stdio {
        command: Vec<String>,
    },
    Remote {
        url: String,
        headers: Vec<(String, String)>,
    },
    /// Part of the client.
    BuiltIn,
    /// The client fetches it, and the config does not say what runs.
    Extension,
}

impl Server {
    pub fn launch(&self) -> Launch {
        match &self.transport {
            Transport::Stdio { command } => launcher::parse(command),
            _ => Launch::default(),
        }
    }

    /// Whether it runs behind `sigilo mcp wrap`.
    pub fn is_guarded(&self) -> bool {
        self.launch().guard.is_some_and(|guard| guard.is_mcp)
    }

    /// The guard's `--name`, which its pins are kept under.
    pub fn guard_name(&self) -> Option<String> {
        self.launch().guard.filter(|guard| guard.is_mcp)?.server
    }

    /// What is behind the guard. A guard inside a shell's string stays part of the command.
    pub fn upstream(&self) -> Transport {
        self.behind_guard().unwrap_or_else(|| self.transport.clone())
    }

    fn behind_guard(&self) -> Option<Transport> {
        let Transport::Stdio { command } = &self.transport else { return None };
        let start = command.iter().position(|word| word == "wrap").filter(|_| self.is_guarded())?;
        let (mut words, mut url, mut headers) = (command[start..].iter(), None, Vec::new());
        while let Some(word) = words.next() {
            let (option, joined) =
                word.split_once('=').map_or((&**word, None), |(a, b)| (a, Some(b)));
            let mut value = || joined.or_else(|| words.next().map(String::as_str));
            match option {
                "--" => return Some(Transport::Stdio { command: words.cloned().collect() }),
                "--url" => url = value(),
                "--header" => headers.extend(value()?.split_once(':')),
                _ => {}
            }
        }
        let headers = headers.into_iter().map(|(name, value)| (name.into(), value.trim().into()));
        Some(Transport::Remote { url: url?.into(), headers: headers.collect() })
    }

    /// Fills in `${NAME}`, `${env:NAME}`, `${NAME:-default}`, `${workspaceFolder}` and `${userHome}`.
    /// The error is a reference that `variable` has no value for, such as `input:token`.
    pub fn expand(
        &self,
        text: &str,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<String, String> {
        expand(text, |name| match name {
            "workspaceFolder" => self.project.as_ref().map(|path| path.display().to_string()),
            "userHome" => variable("HOME").or_else(|| variable("USERPROFILE")),
            _ => variable(name),
        })
    }
}

/// Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`. The error is a reference that has no value.
pub fn expand(text: &str, variable: impl Fn(&str) -> Option<String>) -> Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${")
        && let Some((reference, after)) = after.split_once('}')
    {
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |(a, b)| (a, Some(b)));
        let value = variable(name.strip_prefix("env:").unwrap_or(name));
        expanded.push_str(before);
        expanded.push_str(value.as_deref().or(default).ok_or(name)?);
        rest = after;
    }
    Ok(expanded + rest)
}

impl Transport {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Stdio { .. } => "stdio",
            Self::Remote { .. } => "remote",
            Self::BuiltIn => "built-in",
            Self::Extension => "extension",
        }
    }
}

// Commands, URLs and variables may hold secrets.
impl fmt::Debug for Server {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Server").field("name", &self.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.kind())
    }
}
