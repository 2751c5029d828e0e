//! All the children of a guard: its servers, and the orphans that it adopts from them.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};

use crate::child::spawn;
use crate::{Pipes, Signals, exit_code};

/// How long what is left at the end is given after SIGTERM, and again after SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

type Order = (Command, Sender<io::Result<Child>>);

/// It reaps every child of this process, so a process that has one starts no [`Child`](crate::Child).
#[derive(Debug)]
pub struct Family {
    /// Children are reaped and signalled only under this lock, so a signal cannot reach a process that reuses an id.
    state: Mutex<State>,
    has_reaped: Condvar,
    orders: Sender<Order>,
}

/// A server that a [`Family`] started. It is killed if this process dies.
#[derive(Debug)]
pub struct Member {
    family: Arc<Family>,
    pid: Pid,
    /// Disconnected when the server exits.
    exit: Receiver<()>,
}

#[derive(Debug, Default)]
struct State {
    /// Each sender is dropped when its server exits.
    servers: HashMap<Pid, Sender<()>>,
    last_code: u8,
}

impl Family {
    /// `stop` is given the exit code for a signal that asks to end when there is no server to pass it to.
    pub fn start(stop: impl Fn(u8) + Send + 'static) -> io::Result<Arc<Self>> {
        let mut signals = Signals::catch()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let (orders, ordered) = mpsc::channel::<Order>();
        // A server is killed when the thread that started it ends, so this one starts them all.
        thread::Builder::new().spawn(move || {
            for (command, reply) in ordered {
                let _ = reply.send(spawn_tied(command));
            }
        })?;
        let family = Arc::new(Self { state: Mutex::default(), has_reaped: Condvar::new(), orders });
        let ours = Arc::clone(&family);
        thread::Builder::new().spawn(move || {
            loop {
                let received = signals.receive();
                let mut state = ours.lock();
                if received.is_child_exit() {
                    state.reap();
                    ours.has_reaped.notify_all();
                } else if state.servers.is_empty() {
                    if let Some(code) = received.stop_code() {
                        stop(code);
                    }
                } else if let Some(signal) = received.to_forward() {
                    send(state.servers.keys().copied(), signal);
                }
            }
        })?;
        Ok(family)
    }

    /// The error names the program.
    pub fn spawn(self: &Arc<Self>, command: Command) -> io::Result<(Member, Pipes)> {
        let mut state = self.lock();
        let (reply, replied) = mpsc::channel();
        let _ = self.orders.send((command, reply));
        let mut child = replied.recv().map_err(io::Error::other)??;
        let pid = Pid::from_child(&child);
        let (alive, exit) = mpsc::channel();
        state.servers.insert(pid, alive);
        Ok((Member { family: Arc::clone(self), pid, exit }, Pipes::take(&mut child)))
    }

    /// Lets the servers exit, ends whatever is left, and returns the last server's exit code.
    pub fn finish(&self) -> u8 {
        let waited = self
            .has_reaped
            .wait_timeout_while(self.lock(), GRACE, |state| !state.servers.is_empty());
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        for signal in [Signal::TERM, Signal::KILL] {
            let deadline = Instant::now() + GRACE;
            let mut told = Vec::new();
            // Each that ends may leave more orphans.
            while state.reap() && Instant::now() < deadline {
                let mut left: Vec<_> = state.servers.keys().copied().collect();
                left.extend(children().filter(|child| !state.servers.contains_key(child)));
                left.retain(|child| !told.contains(child));
                send(left.iter().copied(), signal);
                told.extend(left);
                let waited = self.has_reaped.wait_timeout(state, GRACE / 20);
                state = waited.unwrap_or_else(PoisonError::into_inner).0;
            }
        }
        state.last_code
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Member {
    /// Waits that long at most, and returns whether the server is still running.
    pub fn outlives(&self, time: Duration) -> bool {
        self.exit.recv_timeout(time) == Err(RecvTimeoutError::Timeout)
    }

    /// Does nothing once the server has exited.
    pub fn signal(&self, signal: Signal) {
        let state = self.family.lock();
        send(state.servers.contains_key(&self.pid).then_some(self.pid), signal);
    }
}

impl State {
    /// Returns whether any child is left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) if self.servers.remove(&pid).is_some() => {
                    self.last_code = exit_code(ExitStatus::from_raw(status.as_raw()));
                }
                Ok(Some(_)) => {}
                outcome => return outcome.is_ok(),
            }
        }
    }
}

/// It fails only for a child that has just ended, or has become another user.
fn send(children: impl IntoIterator<Item = Pid>, signal: Signal) {
    for child in children {
        let _ = kill_process(child, signal);
    }
}

/// Empty on a system without procfs, where the guard adopts no orphans either.
fn children() -> impl Iterator<Item = Pid> {
    let threads = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let pids = |list: String| -> Vec<_> { list.split_whitespace().flat_map(str::parse).collect() };
    lists.flat_map(pids).filter_map(Pid::from_raw)
}

/// A client that kills the guard means to kill the server.
#[cfg(target_os = "linux")]
fn spawn_tied(mut command: Command) -> io::Result<Child> {
    use std::os::unix::process::CommandExt;
    let tie = || Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: between fork and exec, `tie` makes one system call. It neither allocates nor takes a lock.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(tie)
    };
    spawn(&mut command)
}

#[cfg(not(target_os = "linux"))]
fn spawn_tied(mut command: Command) -> io::Result<Child> {
    spawn(&mut command)
}
