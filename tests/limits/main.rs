//! Every kind of input, past the limit that docs/limits.md states, through the real binary under a cap on memory.
#![cfg(target_os = "linux")]

mod evidence;
mod logs;
mod mcp;
mod network;
mod settings;

use std::fs::File;
use std::process::{Command, Stdio};

use common::{SIGILO, Scratch};
use sigilo_testing::running;

sigilo_testing::common!();

const MIB: usize = 1 << 20;
/// For what is read as a stream. Threads' stacks count too.
const LITTLE: usize = 128 * MIB;
/// For what is read whole.
const MUCH: usize = 640 * MIB;

/// Runs in a scratch folder that has `huge`: 8 GB of zeros, which take no disk and no cap has room for.
struct Capped {
    scratch: Scratch,
    bytes: usize,
}

impl Capped {
    fn at(bytes: usize) -> Self {
        let scratch = Scratch::new();
        File::create(scratch.path("huge")).unwrap().set_len(8 << 30).unwrap();
        Self { scratch, bytes }
    }

    /// `line` is for a shell, and follows `sigilo`.
    fn command(&self, line: &str) -> Command {
        let script = format!("ulimit -d {} && exec \"$0\" {line}", self.bytes >> 10);
        let mut command = self.scratch.program("sh", ["-c", &script, SIGILO]);
        command.env("HOME", self.scratch.path("user")).stdin(Stdio::null());
        command
    }

    /// Runs with `input` in the file `in`, and returns stdout and stderr together.
    #[track_caller]
    fn run(&self, line: &str, input: impl AsRef<[u8]>, code: i32) -> String {
        self.scratch.write("in", input);
        let output = self.command(line).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert_eq!(output.status.code(), Some(code), "{line}: {said:.600}");
        said
    }

    #[track_caller]
    fn says(&self, line: &str, input: impl AsRef<[u8]>, code: i32, words: &str) {
        let said = self.run(line, input, code);
        assert!(said.contains(words) && said.len() < 2000, "{line}: {said:.600}");
    }

    #[track_caller]
    fn refuses(&self, line: &str, input: impl AsRef<[u8]>, reason: &str) {
        self.says(line, input, 2, reason);
    }
}

/// A JSON list.
fn list(element: &str, count: usize) -> String {
    format!("[{}{element}]", format!("{element},").repeat(count - 1))
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn the_cap_binds() {
    let line = format!("{{\"jsonrpc\":\"2.0\",\"method\":\"{}\"}}", "a".repeat(60 * MIB));
    let capped = Capped::at(32 * MIB);
    capped.scratch.write("in", line);
    let output = capped.command("mcp audit --offline in").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("memory"), "{output:?}");
}
