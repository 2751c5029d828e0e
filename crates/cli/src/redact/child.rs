//! Runs a command with its output masked. Signals go to it, and its exit status is ours.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread;

use anyhow::Context as _;
use rustix::process::{Pid, Signal, kill_process};
use sigilo_core::Auditor;
use sigilo_redact::Redactor;
use sigilo_scan::ReadError;
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

use super::filter::{self, Failure};
use super::recorder::Plan;
use super::shared_log::SharedLog;
use crate::FAILED;
use crate::output::Escaped;

type Signals = SignalsInfo<WithOrigin>;

pub fn run(
    redactor: &Redactor,
    program: &OsStr,
    arguments: &[OsString],
    stderr_only: bool,
    plan: Option<Plan>,
) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::new([SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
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
fn relay(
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
