//! Calls that wait for `sigilo mcp approve`.
//!
//! Each is a socket in a folder that only its owner can enter. The arguments go from the guard's memory to the
//! person's screen without touching the disk, and an answer can reach no call but the one that was shown.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use sigilo_core::Home;

use super::grants::random_name;
use super::{Answer, Question};

const FOLDER: &str = "approvals";
const MAX_VIEWERS: usize = 8;
const MAX_QUESTION_BYTES: u64 = 16 << 20;
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 4096;

/// The guard's end. Dropping it withdraws the question.
pub struct Pending {
    path: PathBuf,
    listener: UnixListener,
    question: Vec<u8>,
    viewers: Vec<Viewer>,
}

struct Viewer {
    stream: UnixStream,
    /// How much of the question.
    sent: usize,
    heard: Vec<u8>,
}

/// The person's end. Dropping it leaves the call waiting.
#[derive(Debug)]
pub struct Waiting {
    pub question: Question,
    stream: UnixStream,
}

impl Pending {
    pub fn open(home: &Home, question: &Question) -> io::Result<Self> {
        let folder = Home::at(home.path().join(FOLDER));
        let folder = folder.create().map_err(io::Error::other)?;
        let name = random_name::<8>()?;
        // A socket that refuses connections is taken for a dead guard's, so it listens before it gets its name.
        let unready = format!(".{name}");
        let listener = at_socket(folder, &unready, UnixListener::bind)?;
        listener.set_nonblocking(true)?;
        let path = folder.join(name);
        fs::rename(folder.join(unready), &path)?;
        let mut question = serde_json::to_vec(question)?;
        question.push(b'\n');
        Ok(Self { path, listener, question, viewers: Vec::new() })
    }

    /// Never blocks. Call it several times a second until it gives the answer, then drop this.
    pub fn poll(&mut self) -> Option<Answer> {
        while self.viewers.len() < MAX_VIEWERS
            && let Ok((stream, _)) = self.listener.accept()
        {
            if stream.set_nonblocking(true).is_ok() {
                self.viewers.push(Viewer { stream, sent: 0, heard: Vec::new() });
            }
        }
        let mut answer = None;
        self.viewers.retain_mut(|viewer| {
            if answer.is_none() {
                match viewer.converse(&self.question) {
                    Ok(given) => answer = Some(given),
                    Err(error) => return error.kind() == ErrorKind::WouldBlock,
                }
            }
            true
        });
        answer
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl std::fmt::Debug for Pending {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Pending").field("path", &self.path).finish_non_exhaustive()
    }
}

impl Waiting {
    /// The calls that wait in `home`, oldest first.
    pub fn all(home: &Home) -> io::Result<Vec<Self>> {
        let folder = home.path().join(FOLDER);
        let mut entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?.collect::<io::Result<Vec<_>>>()?,
        };
        entries.sort_by_cached_key(|entry| entry.metadata().and_then(|file| file.modified()).ok());
        let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
        let mut streams = Vec::new();
        for name in names.filter(|name| !name.starts_with('.')) {
            match at_socket(&folder, &name, UnixStream::connect) {
                Ok(stream) => streams.push(stream),
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                    let _ = fs::remove_file(folder.join(name));
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        // A call may stop waiting at any moment.
        Ok(streams.into_iter().filter_map(|stream| Self::read(stream).ok()).collect())
    }

    /// Whether the guard took the answer. It does not once the call has stopped waiting.
    pub fn answer(mut self, answer: &Answer) -> bool {
        serde_json::to_writer(&self.stream, answer).is_ok()
            && self.stream.shutdown(Shutdown::Write).is_ok()
            && self.stream.read_exact(&mut [0]).is_ok()
    }

    fn read(stream: UnixStream) -> io::Result<Self> {
        stream.set_read_timeout(Some(PATIENCE))?;
        let mut line = String::new();
        BufReader::new((&stream).take(MAX_QUESTION_BYTES)).read_line(&mut line)?;
        Ok(Self { question: serde_json::from_str(&line)?, stream })
    }
}

impl Viewer {
    /// Sends what is left of the question, then reads the answer to its end and sends a receipt.
    fn converse(&mut self, question: &[u8]) -> io::Result<Answer> {
        while self.sent < question.len() {
            self.sent += self.stream.write(&question[self.sent..])?;
        }
        let room = MAX_ANSWER_BYTES - self.heard.len();
        (&self.stream).take(room as u64).read_to_end(&mut self.heard)?;
        let answer = serde_json::from_slice(&self.heard)?;
        self.stream.write_all(b"\n")?;
        Ok(answer)
    }
}

/// A socket's address holds about 100 bytes, so on Linux the folder is reached through a descriptor.
fn at_socket<T>(folder: &Path, name: &str, open: fn(PathBuf) -> io::Result<T>) -> io::Result<T> {
    use std::os::fd::AsRawFd;
    let path = folder.join(name);
    if cfg!(target_os = "linux") && path.as_os_str().len() > 100 {
        let folder = File::open(folder)?;
        return open(format!("/proc/self/fd/{}/{name}", folder.as_raw_fd()).into());
    }
    open(path)
}
