//! How long each command takes to get to work: from its launch to its first output, or to its end.

use std::io::{self, Read, Write};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use crate::common::SIGILO;
use crate::desk::Desk;

const ROUNDS: usize = 11;
pub const MOST_MILLISECONDS: f64 = 15.0;

/// Each has next to nothing to do, whatever the home holds.
pub const IDLE: [&str; 36] = [
    "--version",
    "redact one.log",
    "redact -- echo ready",
    "scan one.log",
    "rules list",
    "watch --all --read one.pcap",
    "proxy --listen 0",
    "baseline show --agent nobody",
    "baseline export --agent nobody",
    "baseline review --agent nobody",
    "baseline status",
    "baseline lock --agent nobody",
    "baseline rare --since 1s",
    "mcp wrap --name idle -- ./server serve none.json <listing",
    "mcp check nobody",
    "mcp approve nobody --yes",
    "mcp history --server nobody",
    "mcp scan --tools none.json",
    "mcp audit --offline one.json",
    "mcp install --dry-run one.json",
    "mcp uninstall --dry-run one.json",
    "url check https://93.184.0.1/",
    "events --since 2020-01-01 --until 2020-01-02",
    "report --since 1s",
    "checkpoint",
    "key",
    "ingest one.log",
    "prune --dry-run --retention 9000d",
    "incident deadline 2027-01-04",
    "incident list",
    "incident show last",
    "ship status",
    "ship forget nowhere",
    "ship setup --print",
    "doctor home keys config spool disk shipping",
    "completions fish",
];

/// Puts the inputs of [`IDLE`] on the desk.
pub fn prepare(desk: &Desk) {
    desk.scratch.write("one.log", crate::samples::people(1));
    desk.scratch.write("one.pcap", crate::traffic::invent(1, 1).to_pcap());
    desk.scratch.write("none.json", r#"{"tools":[]}"#);
    desk.scratch
        .write("one.json", r#"{"mcpServers":{"files":{"command":"npx","args":["files"]}}}"#);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    /// It does not exist yet. Making a ledger and keys waits for the disk some ten times, and has no target.
    New,
    /// It holds only what this command left.
    Empty,
    /// The desk's own.
    Big,
}

/// The median.
pub fn milliseconds(desk: &Desk, line: &str, home: Home) -> io::Result<f64> {
    let (mut times, elsewhere) = (Vec::new(), tempfile::tempdir()?);
    for round in 0..ROUNDS {
        let ((mut command, words), (mut output, end)) = (desk.command(SIGILO, line), io::pipe()?);
        if home != Home::Big {
            let number = if home == Home::New { round } else { 0 };
            command.env("SIGILO_HOME", elsewhere.path().join(number.to_string()));
        }
        command.args(words).stdout(end.try_clone()?).stderr(end);
        let started = Instant::now();
        let mut child = command.spawn()?;
        drop(command);
        let mut said = Vec::new();
        output.by_ref().take(1).read_to_end(&mut said)?;
        times.push(started.elapsed().as_secs_f64() * 1e3);
        if line.starts_with("proxy") {
            kill_process(Pid::from_child(&child), Signal::TERM)?;
        }
        output.read_to_end(&mut said)?;
        // A line that the parser refuses would be quick for nothing.
        if child.wait()?.code().is_none() || said.starts_with(b"error:") {
            io::stderr().write_all(&said)?;
            return Err(io::Error::other(format!("`{line}` failed")));
        }
    }
    times.sort_by(f64::total_cmp);
    Ok(times[ROUNDS / 2])
}
