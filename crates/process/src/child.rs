//! One program, from its start until it is reaped.

use std::process::{self, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{io, thread};

use sigilo_core::text::Escaped;

const POLL: Duration = Duration::from_millis(10);

/// Dropping it kills and reaps a program that is still running. Nothing else may reap it, so that a signal cannot
/// reach a process that has inherited its id.
#[derive(Debug)]
pub struct Child {
    process: process::Child,
    #[cfg(unix)]
    leads_group: bool,
    status: Option<ExitStatus>,
}

/// Those of a child's streams that its command asked to be piped.
#[derive(Debug)]
pub struct Pipes {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
}

impl Child {
    /// The error names the program.
    pub fn start(command: &mut Command) -> io::Result<Self> {
        Ok(Self {
            process: spawn(command)?,
            #[cfg(unix)]
            leads_group: false,
            status: None,
        })
    }

    pub fn take_pipes(&mut self) -> Pipes {
        Pipes::take(&mut self.process)
    }

    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        Ok(*self.status.insert(self.process.wait()?))
    }

    /// `None` if it is still running at the deadline.
    pub fn wait_until(&mut self, deadline: Instant) -> io::Result<Option<ExitStatus>> {
        while self.try_wait()?.is_none() && Instant::now() < deadline {
            thread::sleep(POLL);
        }
        Ok(self.status)
    }

    fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.status = self.process.try_wait()?;
        Ok(self.status)
    }
}

#[cfg(unix)]
impl Child {
    /// In a process group of its own, which the terminal's keys do not reach and which is signalled as a whole.
    pub fn start_group(command: &mut Command) -> io::Result<Self> {
        let mut child = Self::start(std::os::unix::process::CommandExt::process_group(command, 0))?;
        child.leads_group = true;
        Ok(child)
    }

    /// Does nothing once the child has been reaped.
    pub fn signal(&self, signal: crate::Signal) {
        use rustix::process::{Pid, kill_process, kill_process_group};
        if self.status.is_none() {
            let send = if self.leads_group { kill_process_group } else { kill_process };
            // It fails only if the child has just ended, or has become another user.
            let _ = send(Pid::from_child(&self.process), signal);
        }
    }

    /// Passes on each signal that this process gets meanwhile.
    pub fn wait_forwarding(&mut self, signals: &mut crate::Signals) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.try_wait()? {
                return Ok(status);
            }
            if let Some(signal) = signals.receive().to_forward() {
                self.signal(signal);
            }
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        #[cfg(unix)]
        self.signal(crate::Signal::KILL);
        // One that has become another user cannot be killed, and must not be awaited.
        if self.process.kill().is_ok() {
            let _ = self.process.wait();
        }
    }
}

impl Pipes {
    pub(crate) fn take(process: &mut process::Child) -> Self {
        Self {
            stdin: process.stdin.take(),
            stdout: process.stdout.take(),
            stderr: process.stderr.take(),
        }
    }
}

/// Every program is started here.
pub(crate) fn spawn(command: &mut Command) -> io::Result<process::Child> {
    #[cfg(unix)]
    crate::signals::inherit_nohup(command);
    command.spawn().map_err(|error| {
        let program = command.get_program().to_string_lossy();
        io::Error::new(error.kind(), format!("cannot run {}: {error}", Escaped(&program)))
    })
}

#[cfg(all(test, unix))]
mod tests {
    use std::io::Read;
    use std::process::Stdio;

    use super::*;

    #[test]
    fn an_error_names_the_program_and_keeps_its_kind() {
        let error = Child::start(&mut Command::new("/no/such\nprogram")).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::NotFound);
        assert!(error.to_string().starts_with("cannot run /no/such\\nprogram: "), "{error}");
    }

    #[test]
    fn a_deadline_leaves_the_child_running_and_a_signal_ends_it() {
        let mut child = Child::start(Command::new("sleep").arg("600")).unwrap();
        assert_eq!(child.wait_until(Instant::now() + POLL).unwrap(), None);
        child.signal(crate::Signal::TERM);
        assert_eq!(crate::exit_code(child.wait().unwrap()), 143);
    }

    #[test]
    fn dropping_a_group_ends_what_its_leader_started() {
        let mut command = Command::new("sh");
        command.args(["-c", "sleep 600 & echo; wait"]).stdout(Stdio::piped());
        let mut child = Child::start_group(&mut command).unwrap();
        let mut output = child.take_pipes().stdout.unwrap();
        output.read_exact(&mut [0]).unwrap();
        drop(child);
        // The pipe ends only when the last process that holds it is gone.
        assert_eq!(output.read(&mut [0]).unwrap(), 0);
    }
}
