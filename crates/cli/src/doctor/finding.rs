//! What a check has to say.

use std::io::{self, ErrorKind};
use std::path::Path;

use serde::Serialize;
use sigilo_redact::Redactor;

use crate::output::Escaped;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Worth knowing, and neither fine nor wrong.
    Note,
    Problem,
    /// It could not be checked.
    Unknown,
}

#[derive(Serialize)]
pub struct Finding {
    pub status: Status,
    pub message: String,
    pub fix: Option<String>,
    /// A line for a shell that carries out the fix.
    pub command: Option<String>,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Note => "note",
            Self::Problem => "PROBLEM",
            Self::Unknown => "UNKNOWN",
        }
    }
}

impl Finding {
    pub fn ok(message: impl Into<String>) -> Self {
        Self { status: Status::Ok, message: message.into(), fix: None, command: None }
    }

    pub fn note(message: impl Into<String>) -> Self {
        Self { status: Status::Note, ..Self::ok(message) }
    }

    pub fn problem(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Problem, fix: Some(fix.into()), ..Self::ok(message) }
    }

    pub fn unknown(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Unknown, ..Self::problem(message, fix) }
    }

    /// A check that an error stopped.
    pub fn failed(error: &anyhow::Error) -> Self {
        let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
        let fix = match causes.any(|cause| cause.kind() == ErrorKind::PermissionDenied) {
            true => "run this as the account that owns it",
            false => "mend that, and run this again",
        };
        Self::unknown(format!("{error:#}"), fix)
    }

    /// `start` is ours, and `last` is outside text.
    pub fn run(self, start: &str, last: &str) -> Self {
        Self { command: shlex::try_quote(last).ok().map(|last| format!("{start} {last}")), ..self }
    }

    pub fn run_on(self, start: &str, path: &Path) -> Self {
        match std::path::absolute(path).ok().as_deref().and_then(Path::to_str) {
            Some(path) => self.run(start, path),
            None => self,
        }
    }

    pub fn invoking(self, sigilo: &str) -> Self {
        let own = self.command.as_ref().and_then(|line| line.strip_prefix("sigilo "));
        Self { command: own.map(|rest| format!("{sigilo}{rest}")).or(self.command), ..self }
    }

    /// A command that masking or escaping would change is no longer exact, and becomes part of the advice.
    pub fn masked(self, redactor: &Redactor) -> Self {
        let mask = |text: &str| redactor.redact(text).into_owned();
        let (mut fix, mut command) = (self.fix, self.command);
        if let Some(inexact) = command.take_if(|line| Escaped(&mask(line)).to_string() != *line) {
            fix = fix.map(|fix| format!("{fix}, with the real name in: {inexact}"));
        }
        Self { message: mask(&self.message), fix: fix.as_deref().map(mask), command, ..self }
    }
}
