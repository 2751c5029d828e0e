//! Runs a command with its output masked. Signals go to it, and its exit status is ours.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::thread;

use anyhow::Context as _;
use sigilo_core::Auditor;
use sigilo_redact::Redactor;
use sigilo_scan::ReadError;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::filter::{self, Failure};
use super::recorder::Plan;
use super::shared_log::SharedLog;
use crate::FAILED;
use crate::output::Escaped;
use crate::wrapping::{Signals, catch_signals, exit_code, wait_forwarding};

pub fn run(
    redactor: &Redactor,
    program: &OsStr,
    arguments: &[OsString],
    stderr_only: bool,
    plan: Option<Plan>,
) -> anyhow::Result<ExitCode> {
    let mut signals = catch_signals()?;
    let (stdout, stderr) = (filter::unbuffered(&io::stdout())?, filter::unbuffered(&io::stderr())?);
    let mut child = Command::new(program)
        .args(arguments)
        .envs(plan.iter().flat_map(|plan| plan.origin.variables()))
        .stdout(if stderr_only { Stdio::inherit() } else { Stdio::piped() })
        .stderr(Stdio::piped())
        .spawn()
        .with_context(|| format!("cannot run {}", Escaped(&program.to_string_lossy())))?;
    let is_one_stream = filter::is_same(&stdout, &stderr);
    let log = SharedLog::new(stderr);
    let auditor = plan.and_then(|plan| {
        let started = plan.start(log.clone()).map(Arc::new);
        started.inspect_err(|error| log.note(&format!("this run is not recorded: {error}"))).ok()
    });
    let pipes: [(_, Box<dyn Write + Send>); 2] = [
        (
            child.stdout.take().map(OwnedFd::from),
            if is_one_stream { Box::new(log.turn()) } else { Box::new(stdout) },
        ),
        (child.stderr.take().map(OwnedFd::from), Box::new(log.turn())),
    ];
    let code = thread::scope(|scope| {
        let copies = pipes.map(|(pipe, out)| {
            let (auditor, log) = (auditor.as_ref(), &log);
            scope.spawn(move || {
                pipe.is_none_or(|pipe| relay(redactor, pipe.into(), out, auditor, log))
            })
        });
        let code = exit_code(wait_forwarding(&mut child, &mut signals)?);
        thread::spawn(move || exit_on_signal(signals, code));
        let are_whole =
            copies.map(|copy| copy.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        io::Result::Ok(if are_whole.contains(&false) && code == 0 { FAILED } else { code })
    });
    // Any loss has been warned of, and the exit status is the command's.
    let _ = auditor.map(|auditor| auditor.finish());
    // If stderr is gone, there is nowhere to say so.
    let _ = log.close();
    Ok(code?.into())
}

/// Returns whether all that anybody wanted of the stream was passed on.
pub fn relay(
    redactor: &Redactor,
    mut pipe: File,
    mut out: impl Write,
    auditor: Option<&Arc<Auditor>>,
    log: &SharedLog,
) -> bool {
    let mut is_whole = true;
    loop {
        let error = match filter::copy(redactor, &pipe, &mut out, auditor) {
            Ok(()) => return is_whole,
            Err(Failure::Write(error)) if error.kind() == ErrorKind::BrokenPipe => return is_whole,
            Err(Failure::Write(error)) => {
                log.note(&format!("cannot pass the command's output on: {error}"));
                return false;
            }
            Err(Failure::Read(error)) => error,
        };
        log.note(&format!("withholding output of the command that cannot be masked: {error}"));
        is_whole = false;
        // One line of UTF-16 must not silence a server's log for good.
        if !(matches!(error, ReadError::MixedEncodings) && skip_to_narrow_line(&mut pipe)) {
            // Closing the pipe would kill the command.
            let _ = io::copy(&mut pipe, &mut io::sink());
            return false;
        }
    }
}

/// Reads to the end of the next whole line that has no NUL, and not beyond. Returns whether there was one.
fn skip_to_narrow_line(pipe: &mut File) -> bool {
    let (mut byte, mut has_nul) = ([0], true);
    while pipe.read_exact(&mut byte).is_ok() {
        match byte {
            [b'\n'] if !has_nul => return true,
            [b'\n'] => has_nul = false,
            [other] => has_nul |= other == 0,
        }
    }
    false
}

/// The command's own children may still be writing. Now that there is nobody to pass it to, a signal ends the wait.
fn exit_on_signal(mut signals: Signals, code: u8) {
    if signals.forever().any(|origin| matches!(origin.signal, SIGHUP | SIGINT | SIGQUIT | SIGTERM))
    {
        std::process::exit(code.into());
    }
}
