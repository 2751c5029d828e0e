//! Runs a command with its output masked. Signals go to it, and its exit status is ours.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::thread;

use anyhow::Context as _;
use rustix::process::{Pid, Signal, kill_process};
use sigilo_redact::Redactor;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

use super::filter::{self, Failure};
use super::report_unless_closed;
use crate::FAILED;
use crate::output::Escaped;

type Signals = SignalsInfo<WithOrigin>;

pub fn run(
    redactor: &Redactor,
    program: &OsStr,
    arguments: &[OsString],
    stderr_only: bool,
) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let (stdout, stderr) = (filter::unbuffered(&io::stdout())?, filter::unbuffered(&io::stderr())?);
    let mut child = Command::new(program)
        .args(arguments)
        .stdout(if stderr_only { Stdio::inherit() } else { Stdio::piped() })
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {}", Escaped(&program.to_string_lossy())))?;
    let pipes = [
        (child.stdout.take().map(OwnedFd::from), stdout),
        (child.stderr.take().map(OwnedFd::from), stderr),
    ];
    let copies = pipes.map(|(pipe, mut out)| {
        let redactor = redactor.clone();
        thread::spawn(move || {
            pipe.map_or(Ok(()), |pipe| filter::copy(&redactor, File::from(pipe), &mut out))
        })
    });
    let code = exit_code(wait_forwarding(&mut child, &mut signals)?);

    // The command's own children may still be writing. Now that there is nobody to pass it to, a signal ends the wait.
    thread::spawn(move || {
        if signals
            .forever()
            .any(|origin| matches!(origin.signal, SIGHUP | SIGINT | SIGQUIT | SIGTERM))
        {
            std::process::exit(code.into());
        }
    });
    let mut lost_output = false;
    for copy in copies {
        let error = match copy.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
            Ok(()) => continue,
            Err(Failure::Read(error)) => anyhow::Error::new(error),
            Err(Failure::Write(error)) => anyhow::Error::new(error),
        };
        lost_output |= report_unless_closed(error.context("cannot pass the command's output on"));
    }
    Ok(ExitCode::from(if lost_output && code == 0 { FAILED } else { code }))
}

/// The child is reaped here and nowhere else, so a signal cannot reach a process that inherited its id.
fn wait_forwarding(child: &mut Child, signals: &mut Signals) -> io::Result<ExitStatus> {
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        for origin in signals.wait() {
            // The terminal sends its keys to the whole process group, so the child has those already.
            let is_typed = origin.process.is_none() && matches!(origin.signal, SIGINT | SIGQUIT);
            if let Some(signal) = Signal::from_named_raw(origin.signal)
                .filter(|_| origin.signal != SIGCHLD && !is_typed)
            {
                // It fails only if the child has just ended, or has become another user.
                let _ = kill_process(Pid::from_child(child), signal);
            }
        }
    }
}

/// As a shell reports it.
fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).map_or(FAILED, |code| code as u8)
}
