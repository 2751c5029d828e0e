//! Runs a command with its output masked. Signals go to it, and its exit status is ours.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitCode, Stdio};
use std::sync::Arc;
use std::{panic, process, thread};

use sigilo_ledger::WrappedRun;
use sigilo_process::{Child, SharedLog, Signals, exit_code, is_same_file, unbuffered};
use sigilo_redact::Redactor;
use sigilo_scan::relay_masked;

use crate::FAILED;

pub fn run(
    redactor: &Redactor,
    program: &OsStr,
    arguments: &[OsString],
    stderr_only: bool,
    recorded: Option<WrappedRun>,
) -> anyhow::Result<ExitCode> {
    let mut signals = Signals::catch()?;
    let stdout = unbuffered(&io::stdout())?;
    let stderr = unbuffered(&io::stderr())?;
    let mut child = Child::start(
        Command::new(program)
            .args(arguments)
            .envs(recorded.iter().flat_map(|run| run.origin.variables()))
            .stdout(if stderr_only { Stdio::inherit() } else { Stdio::piped() })
            .stderr(Stdio::piped()),
    )?;
    let is_one_stream = is_same_file(&stdout, &stderr);
    let log = SharedLog::new(stderr);
    let note = log.notes();
    let auditor = recorded.and_then(|run| {
        let started = run.start(log.clone(), note.clone()).map(Arc::new);
        started.inspect_err(|error| note(&format!("this run is not recorded: {error}"))).ok()
    });
    let pipes = child.take_pipes();
    let stdout: Box<dyn Write + Send> =
        if is_one_stream { Box::new(log.child_stream()) } else { Box::new(stdout) };
    let streams = [
        (pipes.stdout.map(OwnedFd::from), stdout),
        (pipes.stderr.map(OwnedFd::from), Box::new(log.child_stream())),
    ];
    let code = thread::scope(|scope| {
        let copies = streams.map(|(pipe, out)| {
            let relay =
                |pipe: OwnedFd| relay_masked(redactor, pipe.into(), out, auditor.as_ref(), &note);
            scope.spawn(move || pipe.is_none_or(relay))
        });
        let code = exit_code(child.wait_forwarding(&mut signals)?);
        // The command's own children may still be writing. With nobody to pass it to, a signal ends that wait.
        thread::spawn(move || {
            signals.wait_for_stop();
            process::exit(code.into())
        });
        let are_whole =
            copies.map(|copy| copy.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        io::Result::Ok(if are_whole.contains(&false) && code == 0 { FAILED } else { code })
    });
    // Any loss has been warned of, and the exit status is the command's.
    let _ = auditor.map(|auditor| auditor.finish());
    // If stderr is gone, there is nowhere to say so.
    let _ = log.close();
    Ok(code?.into())
}
