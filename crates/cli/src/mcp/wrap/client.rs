//! The client on our own stdin and stdout.

use std::fs::File;
use std::sync::mpsc::{Receiver, Sender};
use std::{io, thread};

use sigilo_mcp::guard::{Outlet, Packet, Switchboard};
use sigilo_mcp::stdio;

use crate::redact::unbuffered;

/// Ends the serving: the exit code for a signal, or `None` once the client has all that the server said.
pub type Ending = Option<u8>;

struct Stdout {
    file: File,
    end: Sender<Ending>,
}

pub fn serve(
    switchboard: &Switchboard,
    (end, ended): (Sender<Ending>, Receiver<Ending>),
) -> io::Result<Ending> {
    let (input, file) = (unbuffered(&io::stdin())?, unbuffered(&io::stdout())?);
    let inbox = switchboard.open(Box::new(Stdout { file, end }))?;
    thread::Builder::new().spawn(move || {
        // An input that cannot be read has ended.
        let _ = stdio::read_lines(input, &inbox);
        inbox.end();
    })?;
    Ok(ended.recv().unwrap_or_default())
}

impl Outlet for Stdout {
    fn send(&self, packet: &Packet) -> io::Result<()> {
        stdio::write_line(&self.file, &packet.bytes)
    }

    fn close(&self) {
        let _ = self.end.send(None);
    }
}
