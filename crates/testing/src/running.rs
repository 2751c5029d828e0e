//! The real binary as a proxy, on a free port.

use std::io::{self, BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};

use crate::{Scratch, sigilo};

/// Ended when dropped.
pub struct Running {
    pub child: Child,
    pub address: SocketAddr,
}

impl Running {
    /// With the scratch home's configuration.
    pub fn proxy(scratch: &Scratch, flags: &str) -> Self {
        let words = format!("proxy --listen 0 {flags}");
        Self::announced(&mut scratch.program(&sigilo(), words.split_whitespace()))
    }

    /// For a program whose first line on stderr has `http://ADDRESS;`.
    pub fn announced(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        let address = line.split_once("http://").and_then(|(_, rest)| rest.split_once(';'));
        Self { address: address.expect(&line).0.parse().unwrap(), child }
    }

    /// Returns what it printed.
    pub fn stop(mut self) -> String {
        let mut printed = String::new();
        self.terminate().unwrap();
        self.child.stdout.take().unwrap().read_to_string(&mut printed).unwrap();
        assert!(self.child.wait().unwrap().success());
        printed
    }

    fn terminate(&mut self) -> io::Result<()> {
        match self.child.try_wait()? {
            Some(_) => Ok(()),
            None => Ok(kill_process(Pid::from_child(&self.child), Signal::TERM)?),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.terminate().and_then(|()| self.child.wait());
    }
}
