//! `sigilo scan` and the file side of `sigilo redact`, through the real binary.

mod cores;
mod counting;
mod envelopes;
mod formats;
#[cfg(target_os = "linux")]
mod in_place;
mod journal;
mod packed;
mod pauses;
mod reading;
mod recording;
mod reporting;
mod times;

use std::fs;
use std::io::Read;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use sigilo_testing::people::cpf as cpf_of;
use sigilo_testing::stored;
use sigilo_testing::terminal;
use tempfile::TempDir;

const LEAK: &str = "2027-01-02T10:00:00Z não achei 529.982.247-25\r\n";
const MASKED: &str = "2027-01-02T10:00:00Z não achei [CPF]\r\n";

/// A working directory, in which the home would be made.
struct Folder(TempDir);

impl Folder {
    fn with<C: AsRef<[u8]>>(files: impl IntoIterator<Item = (&'static str, C)>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, content) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), content).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn sigilo(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sigilo"));
        command.env_clear().env("SIGILO_HOME", self.path("home")).current_dir(&self.0);
        command.env("SIGILO_SYSTEM_HOME", self.path("system")).env("TZ", "UTC");
        command.args(arguments.split(' ')).stdin(Stdio::null());
        command
    }

    #[track_caller]
    fn run(&self, code: i32, arguments: &str) -> Output {
        let output = self.sigilo(arguments).output().unwrap();
        assert_eq!(
            output.status.code(),
            Some(code),
            "sigilo {arguments}: {}",
            text(&output.stderr)
        );
        output
    }

    /// The findings and the summary.
    #[track_caller]
    fn scan(&self, code: i32, arguments: &str) -> (Vec<Value>, Value) {
        let stdout = self.run(code, &format!("scan --json {arguments}")).stdout;
        let mut lines: Vec<Value> =
            text(&stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let summary = lines.pop().filter(|last| last["type"] == "summary").unwrap();
        lines.retain(|line| line["type"] == "finding");
        (lines, summary)
    }

    /// The `incident` line for these logs.
    #[track_caller]
    fn incident(&self, logs: &str) -> Value {
        let opened = self.run(0, &format!("incident open --json --aware 2026-04-01 --logs {logs}"));
        serde_json::from_slice(&opened.stdout).unwrap()
    }

    #[track_caller]
    fn fails(&self, arguments: &str, words: &str) -> Output {
        let output = self.run(2, arguments);
        assert!(text(&output.stderr).contains(words), "{words:?}: {}", text(&output.stderr));
        output
    }
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

/// Some fields of each finding, a space apart.
fn columns(findings: &[Value], names: &[&str]) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let row = |finding: &Value| names.iter().map(|&name| cell(&finding[name])).collect::<Vec<_>>();
    findings.iter().map(|finding| row(finding).join(" ")).collect()
}

/// A valid CPF, different for each `index`.
fn cpf(index: u32) -> String {
    cpf_of(310_000_000 + index * 37)
}

fn drain(mut source: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    source.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    drain(flate2::read::GzEncoder::new(content.as_ref(), flate2::Compression::fast()))
}

fn zstd(content: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(content.as_ref(), 1).unwrap()
}

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()
}
