//! Scans many files on all cores, and reports on them in their order.

use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::thread;

use crate::locate::Located;
use crate::walk::Input;
use crate::{Finding, Inputs, Report, Scanner};

/// A worker that is ahead of its turn waits once it holds this many batches of findings.
const MAX_BATCHES: usize = 64;
const BATCH: usize = 4096;
/// How many files each worker may finish ahead of their turn.
const FILES_AHEAD: usize = 16;

/// For each input in turn: its findings in order, then its report.
#[derive(Debug)]
pub enum Event<'a> {
    Finding(Finding<'a>),
    Report(Box<Report>),
}

enum Message {
    Findings(Vec<Located>),
    Report(Box<Report>),
}

impl Scanner {
    /// Calls `handle` on this thread until it fails. Without `each_finding` it gets only reports.
    pub fn run<E>(
        &self,
        inputs: Inputs,
        each_finding: bool,
        mut handle: impl FnMut(&Path, Event<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let workers = thread::available_parallelism().map_or(1, NonZero::get).min(inputs.len());
        let (queue, has_ended) = (&Mutex::new(inputs.files.into_iter()), &AtomicBool::new(false));
        thread::scope(|scope| {
            let (announce, turns) = sync_channel(workers * FILES_AHEAD);
            for announce in std::iter::repeat_n(announce, workers) {
                // Announcing under the lock is what keeps the turns in order.
                let next = move || {
                    let mut queue = queue.lock().ok()?;
                    let (input, (sender, receiver)) = (queue.next()?, sync_channel(MAX_BATCHES));
                    announce.send((input.path.clone(), receiver)).ok()?;
                    Some((input, sender))
                };
                scope.spawn(move || {
                    while let Some((input, sender)) = next() {
                        self.work(input, each_finding, &sender, has_ended);
                    }
                });
            }
            let result = turns.into_iter().try_for_each(|(path, messages)| {
                messages.into_iter().try_for_each(|message| match message {
                    Message::Findings(batch) => batch.iter().try_for_each(|located| {
                        handle(&path, Event::Finding(self.finding(located)))
                    }),
                    Message::Report(report) => handle(&path, Event::Report(report)),
                })
            });
            has_ended.store(true, Ordering::Relaxed);
            result
        })
    }

    /// A send fails only when the run has ended, which `has_ended` tells as well.
    fn work(
        &self,
        input: Input,
        each_finding: bool,
        out: &SyncSender<Message>,
        has_ended: &AtomicBool,
    ) {
        let mut held = Vec::new();
        let mut listener = |batch: &[Located]| {
            if each_finding {
                held.extend_from_slice(batch);
            }
            if held.len() >= BATCH {
                let _ = out.send(Message::Findings(std::mem::take(&mut held)));
            }
            match has_ended.load(Ordering::Relaxed) {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            }
        };
        let report = match input.problem {
            None => self.scan_path(&input.path, input.stamp, &mut listener),
            problem => Report { problem, ..Report::default() },
        };
        if !held.is_empty() {
            let _ = out.send(Message::Findings(held));
        }
        let _ = out.send(Message::Report(Box::new(report)));
    }
}
