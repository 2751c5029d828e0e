//! The server as a child process, one for each session.

use std::ffi::OsString;
use std::process::{ChildStdin, Command, Stdio};
use std::{io, thread};

use sigilo_mcp::guard::{Inbox, Outlet, Packet, Upstream};
use sigilo_mcp::stdio;

pub struct Launcher {
    command: Vec<OsString>,
}

struct Stdin(ChildStdin);

impl Launcher {
    pub fn new(command: Vec<OsString>) -> Self {
        Self { command }
    }
}

impl Upstream for Launcher {
    fn connect(&self, inbox: Inbox) -> io::Result<Box<dyn Outlet>> {
        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn()?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        thread::spawn(move || {
            let _ = stdio::read_lines(stdout, &inbox);
            let _ = child.wait();
            inbox.end();
        });
        Ok(Box::new(Stdin(stdin)))
    }
}

impl Outlet for Stdin {
    fn send(&self, packet: &Packet) -> io::Result<()> {
        stdio::write_line(&self.0, &packet.bytes)
    }

    fn close(&self) {}
}
