//! `sigilo redact` and `sigilo rules`, through the real binary.

mod config;
mod recording;
mod source;
mod wrapping;

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Output, Stdio};
use std::{fs, thread};

use common::{SIGILO, Scratch};
use sigilo_testing::stored;

sigilo_testing::common!();

impl Scratch {
    fn command(&self, arguments: &[&str]) -> Command {
        self.program(SIGILO, arguments)
    }

    /// Returns stdout and stderr.
    #[track_caller]
    fn expect(&self, code: i32, arguments: &[&str], input: &str) -> (String, String) {
        let output = feed(self.command(arguments), input.as_bytes());
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|out| String::from_utf8(out).unwrap());
        assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
        (stdout, stderr)
    }
}

fn feed(mut command: Command, input: &[u8]) -> Output {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    thread::scope(|scope| {
        // The command may have refused to start.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    })
}

#[test]
fn masks_stdin_and_keeps_every_other_byte() {
    let scratch = Scratch::new();
    let output = feed(
        scratch.command(&["redact"]),
        b"a\xff\x00 529.982.247-25\r\n\r\nendere\xe7o=\"Rua S\xe3o Jo\xe3o\"\rlast",
    );
    assert_eq!(output.stdout, b"a\xff\x00 [CPF]\r\n\r\nendere\xe7o=\"[ADDRESS]\"\rlast");
    assert!(!scratch.path("home").exists(), "plain masking touches no disk");
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_the_rest_are_masked() {
    let scratch = Scratch::new();
    scratch.write("a.log", "one 123-45-1029\n");
    let (stdout, stderr) = scratch.expect(
        2,
        &["redact", "a.log", "no-529.982.247-25.log", "-"],
        "two a@example.com\n",
    );
    assert_eq!(stdout, "one [SSN]\ntwo [EMAIL]\n");
    assert!(stderr.contains("no-[CPF].log"), "{stderr}");
}

#[test]
fn each_line_comes_out_before_the_next_goes_in() {
    let scratch = Scratch::new();
    let mut child = scratch.command(&["redact"]).spawn().unwrap();
    let (mut stdin, mut lines) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for (piece, line) in [
        ("k\n", "k"),
        ("a\ndoc 529.982.", "a"),
        ("247-25\n", "doc [CPF]"),
        ("\"endereco\": {\n", "\"endereco\": {"),
        ("  \"a\": 7\n", "  \"a\": \"[ADDRESS]\""),
    ] {
        stdin.write_all(piece.as_bytes()).unwrap();
        assert_eq!(lines.next().unwrap().unwrap(), line);
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let scratch = Scratch::new();
    scratch.write("a.log", "started\n".repeat(500_000));
    let mut child = scratch.command(&["redact", "a.log"]).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 8]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_line_far_larger_than_its_memory_passes() {
    let scratch = Scratch::new();
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -d 20000 && exec \"$0\" redact", env!("CARGO_BIN_EXE_sigilo")]);
    command.env("SIGILO_HOME", scratch.path("home")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let line = format!(
        "{}senha=\"{}\" end",
        "item 529.982.247-25, ".repeat(50_000),
        "x y ".repeat(10_000_000)
    );
    let output = feed(command, line.as_bytes());
    assert!(
        output.stdout
            == format!("{}senha=\"[SECRET]\" end", "item [CPF], ".repeat(50_000)).as_bytes()
    );
}

#[test]
fn a_host_name_is_masked_before_it_is_printed_or_learned() {
    let scratch = Scratch::new();
    let mut traffic = sigilo_egress::synthetic::Traffic::default();
    traffic.visit("52998224725.coleta.example", "203.0.113.9");
    scratch.write("a.pcap", traffic.to_pcap());
    let (stdout, _) = scratch.expect(1, &["watch", "--json", "--read", "a.pcap"], "");
    scratch.expect(0, &["watch", "--learn", "--baseline", "known", "--read", "a.pcap"], "");
    for text in [stdout, fs::read_to_string(scratch.path("known")).unwrap()] {
        assert!(text.contains("].coleta.example") && !text.contains("52998224725"), "{text}");
    }
    scratch.expect(0, &["watch", "--baseline", "known", "--read", "a.pcap"], "");
}
