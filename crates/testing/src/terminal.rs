//! Runs a command as a person at a terminal would.

use std::fs::File;
use std::io::Read;
use std::process::Command;

use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};

/// Returns the exit code and the screen.
pub fn typing(mut command: Command, typed: &str) -> (i32, String) {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let console = openpt(flags).unwrap();
    unlockpt(&console).unwrap();
    let [input, output, errors] = [(); 3].map(|()| ioctl_tiocgptpeer(&console, flags).unwrap());
    rustix::io::write(&console, typed.as_bytes()).unwrap();
    let mut child = command.stdin(input).stdout(output).stderr(errors).spawn().unwrap();
    drop(command);
    let (mut console, mut screen) = (File::from(console), Vec::new());
    // A terminal ends with an error.
    let _ = console.read_to_end(&mut screen);
    (child.wait().unwrap().code().unwrap(), String::from_utf8(screen).unwrap())
}
