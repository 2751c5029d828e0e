//! The client on our own stdin and stdout.

use std::fs::File;
use std::{io, thread};

use sigilo_process::unbuffered;

use super::{read_lines, write_line};
use crate::guard::{Outlet, Packet, Relays};

struct Stdout<F> {
    file: File,
    on_end: F,
}

/// Opens the session and returns. `on_end` is called once the client has been sent all that the server said.
pub fn serve_client(relays: &Relays, on_end: impl Fn() + Send + Sync + 'static) -> io::Result<()> {
    let input = unbuffered(&io::stdin())?;
    let inbox = relays.open(Box::new(Stdout { file: unbuffered(&io::stdout())?, on_end }))?;
    thread::Builder::new().spawn(move || {
        // An input that cannot be read has ended.
        let _ = read_lines(input, &inbox);
        inbox.end();
    })?;
    Ok(())
}

impl<F: Fn() + Send + Sync + 'static> Outlet for Stdout<F> {
    fn send(&self, packet: &Packet) -> io::Result<()> {
        write_line(&self.file, &packet.bytes)
    }

    fn close(&self) {
        (self.on_end)();
    }
}
