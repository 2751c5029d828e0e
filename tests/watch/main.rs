//! `sigilo watch --read` and `sigilo baseline`, through the real binary.

mod evidence;
mod failures;
mod journal;
mod rare;
mod recording;
mod reporting;
mod review;
#[path = "../../examples/captures/samples.rs"]
mod samples;

use std::fs;
use std::process::Command;

use common::{SIGILO, Scratch};
use serde_json::Value;
use sigilo_testing::stored;
use stored::columns;

sigilo_testing::common!();

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Scratch {
    /// Holds the sample captures.
    fn with_samples() -> Self {
        let scratch = Self::new();
        samples::samples().iter().for_each(|(name, contents)| scratch.write(name, contents));
        scratch
    }

    fn trained() -> Self {
        let scratch = Self::with_samples();
        scratch.expect(0, "watch --learn --read usual.pcap");
        scratch
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, arguments: &str) -> Command {
        self.program(SIGILO, arguments.split(' '))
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
