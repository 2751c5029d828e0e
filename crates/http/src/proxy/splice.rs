//! Linux's shortcuts: a pipe for a tunnel's bulk, so that it is not copied, and one packet for its end.

use std::io::ErrorKind::WouldBlock;
use std::time::Duration;

use rustix::net::{SendFlags, send};
use rustix::pipe::{PipeFlags, SpliceFlags, fcntl_setpipe_size, pipe_with, splice};
use tokio::io::Interest;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::failure::Failure;

const PIPE_SIZE: usize = 1 << 20;
/// A user's pipes share one allowance of memory, 64 MiB by default, which other programs need too.
static PIPES: Semaphore = Semaphore::const_new(8);
/// After a pause this long, the pipe is left to another tunnel.
const PAUSE: Duration = Duration::from_millis(100);

/// Returns when `from` pauses or ends, and at once if there is no pipe to be had.
pub async fn burst(
    from: &TcpStream,
    to: &TcpStream,
    moved: &(dyn Fn(usize) + Sync),
) -> Result<(), Failure> {
    let Ok(_permit) = PIPES.try_acquire() else { return Ok(()) };
    let Ok((outlet, inlet)) = pipe_with(PipeFlags::CLOEXEC) else { return Ok(()) };
    // A narrow pipe is only slower.
    let _ = fcntl_setpipe_size(&inlet, PIPE_SIZE);
    let flags = SpliceFlags::NONBLOCK;
    while timeout(PAUSE, from.readable()).await.is_ok() {
        let fill = || Ok(splice(from, None, &inlet, None, PIPE_SIZE, flags)?);
        let mut held = match from.try_io(Interest::READABLE, fill) {
            Ok(0) => break,
            Ok(held) => held,
            Err(error) if error.kind() == WouldBlock => continue,
            Err(_) => return Err(Failure::SenderGone),
        };
        while held > 0 {
            let drain = || Ok(splice(&outlet, None, to, None, held, flags)?);
            let written = to.async_io(Interest::WRITABLE, drain).await;
            let written = written.ok().filter(|length| *length > 0).ok_or(Failure::ReceiverGone)?;
            moved(written);
            held -= written;
        }
    }
    Ok(())
}

/// If `from` has hung up, sends `bytes` to leave in one packet with the hang-up. Returns how many it sent.
pub async fn last_words(
    from: &TcpStream,
    to: &TcpStream,
    bytes: &[u8],
    moved: &(dyn Fn(usize) + Sync),
) -> usize {
    let has_hung_up = tokio::select! {
        biased;
        ready = from.ready(Interest::READABLE) => ready.is_ok_and(|ready| ready.is_read_closed()),
        () = std::future::ready(()) => false,
    };
    let sent = has_hung_up.then(|| send(to, bytes, SendFlags::MORE | SendFlags::NOSIGNAL));
    // A failure comes up again in the ordinary write.
    sent.and_then(Result::ok).inspect(|length| moved(*length)).unwrap_or(0)
}
