//! The client on our own stdin and stdout.

use std::fs::File;
use std::os::fd::AsFd;
use std::sync::mpsc;
use std::{io, thread};

use sigilo_mcp::guard::{Outlet, Packet, Switchboard};
use sigilo_mcp::stdio;

struct Stdout {
    file: File,
    closed: mpsc::Sender<()>,
}

/// Returns once the server has ended and the client has all that it said.
pub fn serve(switchboard: &Switchboard) -> io::Result<()> {
    let (closed, has_closed) = mpsc::channel();
    let file = io::stdout().as_fd().try_clone_to_owned()?.into();
    let inbox = switchboard.open(Box::new(Stdout { file, closed }))?;
    thread::spawn(move || {
        // An input that cannot be read has ended.
        let _ = stdio::read_lines(io::stdin(), &inbox);
        inbox.end();
    });
    let _ = has_closed.recv();
    Ok(())
}

impl Outlet for Stdout {
    fn send(&self, packet: &Packet) -> io::Result<()> {
        stdio::write_line(&self.file, &packet.bytes)
    }

    fn close(&self) {
        let _ = self.closed.send(());
    }
}
