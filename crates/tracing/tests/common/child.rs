//! Runs a scenario that sets up the whole process in a process of its own.

use std::process::Command;
use std::{env, fs, thread};

use tempfile::TempDir;

const IS_CHILD: &str = "SIGILO_TEST_CHILD";

#[derive(Default)]
pub struct Child<'a> {
    pub variables: &'a [(&'a str, &'a str)],
    pub config: Option<&'a str>,
    pub fails: bool,
}

impl Child<'_> {
    /// For a scenario that must leave nothing in its home.
    pub fn stderr(self, scenario: impl FnOnce()) -> String {
        let files = self.config.iter().count();
        let (stderr, home) = self.run(scenario);
        assert_eq!(fs::read_dir(home.path()).unwrap().count(), files);
        stderr
    }

    /// Runs the calling test again in a child, where this call runs `scenario` and exits.
    /// Returns its stderr and its home.
    pub fn run(self, scenario: impl FnOnce()) -> (String, TempDir) {
        if env::var_os(IS_CHILD).is_some() {
            scenario();
            std::process::exit(0);
        }
        let home = tempfile::tempdir().unwrap();
        if let Some(config) = self.config {
            fs::write(home.path().join("sigilo.toml"), config).unwrap();
        }
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]);
        for name in [
            "RUST_LOG",
            "RUST_BACKTRACE",
            "SIGILO_CONFIG",
            "SIGILO_KEY_FILE",
            "SIGILO_LOG_FORMAT",
            "SIGILO_SERVER",
        ] {
            command.env_remove(name);
        }
        command.env(IS_CHILD, "1").env("SIGILO_HOME", home.path());
        command.env("SIGILO_SYSTEM_HOME", home.path().join("system"));
        let output = command.envs(self.variables.iter().copied()).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.success(), !self.fails, "{stderr}");
        assert!(!String::from_utf8_lossy(&output.stdout).contains("CPF"), "logged to stdout");
        (stderr, home)
    }
}

pub fn with<'a>(variables: &'a [(&'a str, &'a str)]) -> Child<'a> {
    Child { variables, ..Child::default() }
}
