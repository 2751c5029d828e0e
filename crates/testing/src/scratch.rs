//! A place of its own for each test.

use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// A working directory with the user's `home` and the `system` service's inside.
pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    /// Edits the home's ledger behind Sigilo's back.
    pub fn edit_ledger(&self, sql: &str) {
        let script =
            "import sqlite3, sys; sqlite3.connect('home/ledger.db').executescript(sys.argv[1])";
        let output = self.program("python3", ["-c", script, sql]).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }

    /// Runs here with its streams piped, and sees none of the developer's own Sigilo settings.
    pub fn program(
        &self,
        program: &str,
        arguments: impl IntoIterator<Item: AsRef<OsStr>>,
    ) -> Command {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.0.path());
        command
            .env("SIGILO_HOME", self.path("home"))
            .env("SIGILO_SYSTEM_HOME", self.path("system"));
        for name in ["AGENT", "CONFIG", "KEY_FILE", "RUN", "SERVER"] {
            command.env_remove(format!("SIGILO_{name}"));
        }
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("PG"))
        {
            command.env_remove(name);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }
}
