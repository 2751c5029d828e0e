//! The guard's processes: its servers, and the orphans that it adopts from them.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use crate::wrapping::{catch_signals, exit_code, to_forward};

/// How long what is left at the end is given after SIGTERM, and again after SIGKILL.
const GRACE: Duration = Duration::from_secs(2);

type Order = (Command, Sender<io::Result<Child>>);

pub struct Family {
    /// Children are reaped and signalled only under this lock, so a signal cannot reach the heir of a pid.
    state: Mutex<State>,
    has_reaped: Condvar,
    orders: Sender<Order>,
}

#[derive(Default)]
struct State {
    /// Each sender is dropped when its server exits.
    servers: HashMap<Pid, Sender<()>>,
    last_code: u8,
}

impl Family {
    /// `stop` is given the exit code for a signal that asks to end when there is no server to pass it to.
    pub fn start(stop: impl Fn(u8) + Send + 'static) -> io::Result<Arc<Self>> {
        let mut signals = catch_signals()?;
        #[cfg(target_os = "linux")]
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        let (orders, ordered) = mpsc::channel::<Order>();
        // A server is killed when the thread that started it ends, so this one starts them all.
        thread::Builder::new().spawn(move || {
            ordered.into_iter().for_each(|(command, reply)| _ = reply.send(spawn_tied(command)));
        })?;
        let family = Arc::new(Self { state: Mutex::default(), has_reaped: Condvar::new(), orders });
        let ours = Arc::clone(&family);
        thread::Builder::new().spawn(move || {
            for origin in signals.forever() {
                let mut state = ours.lock();
                if origin.signal == SIGCHLD {
                    state.reap();
                    ours.has_reaped.notify_all();
                } else if !state.servers.is_empty() {
                    let signal = to_forward(&origin).into_iter();
                    signal.for_each(|signal| send(state.servers.keys().copied(), signal));
                } else if matches!(origin.signal, SIGHUP | SIGINT | SIGQUIT | SIGTERM) {
                    stop(exit_code(ExitStatus::from_raw(origin.signal)));
                }
            }
        })?;
        Ok(family)
    }

    /// The receiver is disconnected when the server exits.
    pub fn spawn(&self, command: Command) -> io::Result<(Child, Receiver<()>)> {
        let (mut state, (reply, replied), (alive, exit)) =
            (self.lock(), mpsc::channel(), mpsc::channel());
        let _ = self.orders.send((command, reply));
        let child = replied.recv().map_err(io::Error::other)??;
        state.servers.insert(Pid::from_child(&child), alive);
        Ok((child, exit))
    }

    pub fn signal(&self, server: Pid, signal: Signal) {
        let state = self.lock();
        send(state.servers.contains_key(&server).then_some(server), signal);
    }

    /// Lets the servers exit, ends whatever is left, and returns the last server's exit code.
    pub fn finish(&self) -> u8 {
        let waited = self
            .has_reaped
            .wait_timeout_while(self.lock(), GRACE, |state| !state.servers.is_empty());
        let mut state = waited.unwrap_or_else(PoisonError::into_inner).0;
        for signal in [Signal::TERM, Signal::KILL] {
            let (deadline, mut told) = (Instant::now() + GRACE, Vec::new());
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
    children.into_iter().for_each(|child| _ = kill_process(child, signal));
}

/// None where there is no procfs, and there the guard adopts nobody.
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
    command.spawn()
}

#[cfg(not(target_os = "linux"))]
fn spawn_tied(mut command: Command) -> io::Result<Child> {
    command.spawn()
}
