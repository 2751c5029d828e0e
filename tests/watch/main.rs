//! `sigilo watch --read` and `sigilo baseline`, through the real binary.

mod failures;
mod journal;
mod recording;
mod reporting;
mod review;
#[path = "../../examples/captures/samples.rs"]
mod samples;
mod stored;

use std::fs;
use std::process::{Command, Stdio};

use serde_json::Value;
use stored::columns;
use tempfile::TempDir;

/// A working directory that holds the sample captures, with a home of its own inside.
struct Scratch(TempDir);

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Scratch {
    fn new() -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        samples::samples().iter().for_each(|(name, contents)| scratch.write(name, contents));
        scratch
    }

    fn trained() -> Self {
        let scratch = Self::new();
        scratch.expect(0, "watch --learn --read usual.pcap");
        scratch
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sigilo"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command.env("SIGILO_HOME", self.0.path().join("home")).env_remove("SIGILO_CONFIG");
        command.env("SIGILO_SYSTEM_HOME", self.0.path().join("system"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    #[track_caller]
    fn events(&self, types: &str) -> Vec<Value> {
        stored::events(|arguments| self.command(arguments), types)
    }

    #[track_caller]
    fn expect(&self, code: i32, arguments: &str) -> Ran {
        let ran = Ran::from(self.command(arguments).output().unwrap());
        assert_eq!(ran.code, code, "sigilo {arguments}\n{}{}", ran.stdout, ran.stderr);
        ran
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|out| String::from_utf8(out).unwrap());
        Self { code: output.status.code().expect("an exit, not a signal"), stdout, stderr }
    }
}

impl Ran {
    fn lines(&self, kind: &str) -> Vec<Value> {
        let lines = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        lines.filter(|line| line["type"] == kind).collect()
    }

    #[track_caller]
    fn says(&self, words: &str) {
        assert!(self.stderr.contains(words), "{words:?} is not in {:?}", self.stderr);
    }
}

#[test]
fn the_sample_captures_are_what_their_generator_makes() {
    for (name, contents) in samples::samples() {
        let path = format!("{}/examples/captures/{name}", env!("CARGO_MANIFEST_DIR"));
        assert!(fs::read(path).unwrap() == contents, "run `cargo run --example captures`");
    }
}
