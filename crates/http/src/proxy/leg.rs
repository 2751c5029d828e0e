//! One direction of a connection: bytes from one socket to another.

use bytes::{Buf, BytesMut};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::net::tcp::{ReadHalf, WriteHalf};

use super::failure::Failure;
use super::message::{self, Framing, LONGEST_HEAD};

/// Enough for most requests, so that a short connection costs little memory.
const FIRST_READ: usize = 4 << 10;
const BULK_READ: usize = 64 << 10;

/// A socket, and what was read from it but not used yet.
pub struct Peer {
    pub socket: TcpStream,
    pub unread: BytesMut,
}

pub struct Leg<'a> {
    from: ReadHalf<'a>,
    unread: &'a mut BytesMut,
    to: WriteHalf<'a>,
    /// Written before the next read, so that a head and its body leave together.
    pub queued: Vec<u8>,
    /// Told of each write.
    moved: &'a (dyn Fn(usize) + Sync),
}

impl Peer {
    pub fn new(socket: TcpStream) -> Self {
        Self { socket, unread: BytesMut::new() }
    }

    /// `None` if the peer hangs up without beginning one.
    pub async fn head(&mut self) -> Result<Option<BytesMut>, Failure> {
        read_head(&mut self.socket.split().0, &mut self.unread).await
    }

    /// From here to `other`, and back.
    pub fn legs<'a>(
        &'a mut self,
        other: &'a mut Self,
        (sent, received): (&'a (dyn Fn(usize) + Sync), &'a (dyn Fn(usize) + Sync)),
    ) -> (Leg<'a>, Leg<'a>) {
        let ((from_here, to_here), (from_other, to_other)) =
            (self.socket.split(), other.socket.split());
        let leg = |from, unread, to, moved| Leg { from, unread, to, queued: Vec::new(), moved };
        (
            leg(from_here, &mut self.unread, to_other, sent),
            leg(from_other, &mut other.unread, to_here, received),
        )
    }
}

impl Leg<'_> {
    pub async fn head(&mut self) -> Result<Option<BytesMut>, Failure> {
        self.flush().await?;
        read_head(&mut self.from, self.unread).await
    }

    pub async fn body(&mut self, framing: Framing) -> Result<(), Failure> {
        match framing {
            Framing::Length(length) => self.pass(length).await?,
            Framing::Chunked => self.chunks().await?,
            Framing::UntilClosed => self.stream().await?,
        }
        self.flush().await
    }

    /// Passes everything on, until the sender has no more to say.
    pub async fn stream(&mut self) -> Result<(), Failure> {
        loop {
            #[cfg(target_os = "linux")]
            let is_bulk = self.unread.len() >= FIRST_READ;
            self.take(self.unread.len()).await?;
            #[cfg(target_os = "linux")]
            if !is_bulk && !self.queued.is_empty() {
                let (from, to) = (self.from.as_ref(), self.to.as_ref());
                let written = super::splice::last_words(from, to, &self.queued, self.moved).await;
                self.queued.drain(..written);
            }
            self.flush().await?;
            #[cfg(target_os = "linux")]
            if is_bulk {
                super::splice::burst(self.from.as_ref(), self.to.as_ref(), self.moved).await?;
            }
            if read(&mut self.from, self.unread).await? == 0 {
                return Ok(());
            }
        }
    }

    /// It fails only if the receiver has gone, which the other leg then finds.
    pub async fn close(&mut self) {
        let _ = self.to.shutdown().await;
    }

    async fn pass(&mut self, mut length: u64) -> Result<(), Failure> {
        while length > 0 {
            if self.unread.is_empty() {
                self.more().await?;
            }
            let part = self.unread.len().min(usize::try_from(length).unwrap_or(usize::MAX));
            self.take(part).await?;
            length -= part as u64;
        }
        Ok(())
    }

    /// The framing is written anew, so that the receiver cannot read it another way.
    async fn chunks(&mut self) -> Result<(), Failure> {
        loop {
            let size = message::chunk_size(&self.line().await?)?;
            self.queued.extend_from_slice(format!("{size:x}\r\n").as_bytes());
            if size == 0 {
                return self.trailers().await;
            }
            self.pass(size).await?;
            if self.line().await? != b"\r\n"[..] {
                return Err(Failure::Malformed("a chunk is longer than its stated size"));
            }
            self.queued.extend_from_slice(b"\r\n");
        }
    }

    async fn trailers(&mut self) -> Result<(), Failure> {
        let mut section = Vec::new();
        loop {
            let line = self.line().await?;
            section.extend_from_slice(&line);
            if section.len() > LONGEST_HEAD {
                return Err(Failure::TooLarge);
            }
            if line.trim_ascii().is_empty() {
                return message::write_trailers(&section, &mut self.queued);
            }
        }
    }

    async fn line(&mut self) -> Result<BytesMut, Failure> {
        let mut searched = 0;
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.unread[searched..]) {
                return Ok(self.unread.split_to(searched + end + 1));
            }
            searched = self.unread.len();
            if searched > LONGEST_HEAD {
                return Err(Failure::TooLarge);
            }
            self.more().await?;
        }
    }

    /// Queues what is short, and writes what is long without copying it.
    async fn take(&mut self, length: usize) -> Result<(), Failure> {
        if length < FIRST_READ {
            self.queued.extend_from_slice(&self.unread[..length]);
        } else {
            self.flush().await?;
            write(&mut self.to, &self.unread[..length], self.moved).await?;
        }
        self.unread.advance(length);
        if length >= FIRST_READ && self.unread.is_empty() {
            self.unread.reserve(BULK_READ);
        }
        Ok(())
    }

    async fn more(&mut self) -> Result<(), Failure> {
        self.flush().await?;
        match read(&mut self.from, self.unread).await? {
            0 => Err(Failure::SenderGone),
            _ => Ok(()),
        }
    }

    async fn flush(&mut self) -> Result<(), Failure> {
        write(&mut self.to, &self.queued, self.moved).await?;
        self.queued.clear();
        Ok(())
    }
}

async fn read_head(
    from: &mut ReadHalf<'_>,
    unread: &mut BytesMut,
) -> Result<Option<BytesMut>, Failure> {
    let mut searched = 0;
    loop {
        // Some senders put an empty line after a body.
        unread.advance(unread.iter().take_while(|byte| b"\r\n".contains(byte)).count());
        if unread.first().is_some_and(|first| !first.is_ascii_alphabetic()) {
            return Err(Failure::Malformed("it is not plain HTTP"));
        }
        match message::head_length(unread, searched) {
            Some(length) if length <= LONGEST_HEAD => return Ok(Some(unread.split_to(length))),
            _ if unread.len() > LONGEST_HEAD => return Err(Failure::TooLarge),
            _ => searched = unread.len(),
        }
        match read(from, unread).await {
            Ok(1..) => {}
            _ if unread.is_empty() => return Ok(None),
            _ => return Err(Failure::Malformed("it ends before its headers do")),
        }
    }
}

async fn read(from: &mut ReadHalf<'_>, unread: &mut BytesMut) -> Result<usize, Failure> {
    unread.reserve(FIRST_READ);
    from.read_buf(unread).await.map_err(|_| Failure::SenderGone)
}

async fn write(
    to: &mut WriteHalf<'_>,
    mut bytes: &[u8],
    moved: &(dyn Fn(usize) + Sync),
) -> Result<(), Failure> {
    while !bytes.is_empty() {
        let written = to.write(bytes).await.ok().filter(|length| *length > 0);
        let written = written.ok_or(Failure::ReceiverGone)?;
        moved(written);
        bytes = &bytes[written..];
    }
    Ok(())
}
