//! A read lease, which Linux grants only while nobody has the file open for writing.
//! Whoever opens it for writing afterwards waits until the file is closed here.

use std::fs::File;
use std::io;

/// `WouldBlock` means that there is a writer. The lease ends when `file` is closed.
#[cfg(target_os = "linux")]
pub(super) fn take(file: &File) -> io::Result<()> {
    /// The libc crate lacks it; this is its value in the kernel's `asm-generic/fcntl.h`.
    const F_SETSIG: libc::c_int = 10;
    // A writer is announced with SIGIO, which would end the process. SIGURG is ignored by default.
    fcntl(file, F_SETSIG, libc::SIGURG)?;
    fcntl(file, libc::F_SETLEASE, libc::F_RDLCK).map(drop)
}

/// `false` from the moment that a writer asks for the file.
#[cfg(target_os = "linux")]
pub(super) fn is_held(file: &File) -> bool {
    fcntl(file, libc::F_GETLEASE, 0).is_ok_and(|kind| kind == libc::F_RDLCK)
}

/// Neither std, rustix nor nix offers leases.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn fcntl(file: &File, command: libc::c_int, argument: libc::c_int) -> io::Result<libc::c_int> {
    use std::os::fd::AsRawFd;
    // SAFETY: the descriptor is open while `file` is borrowed. The three commands used in this
    // module take an integer or nothing, touch none of our memory, and open or close no descriptor.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, argument) } {
        -1 => Err(io::Error::last_os_error()),
        result => Ok(result),
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn take(_: &File) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "linux"))]
pub(super) fn is_held(_: &File) -> bool {
    false
}
