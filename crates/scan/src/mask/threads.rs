//! When a text gets more threads than its own.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::crew::Crew;

/// One text at a time has helpers, since they keep every core busy.
static HAS_CREW: AtomicBool = AtomicBool::new(false);

pub(super) enum Threads {
    One,
    /// After so many more bytes, as soon as no other text has them.
    Wanted(usize),
    All(Box<Crew>),
}

impl Threads {
    /// A shorter text does not repay starting threads.
    pub const WANTED: Self = Self::Wanted(1 << 20);

    /// To be called with the length of each piece that was read.
    pub fn count(&mut self, length: usize) {
        let Self::Wanted(left) = self else { return };
        *left = left.saturating_sub(length);
        if *left == 0 && !HAS_CREW.swap(true, Ordering::Relaxed) {
            let cores = thread::available_parallelism().map_or(1, NonZero::get);
            match Crew::start(cores - 1) {
                Some(crew) => *self = Self::All(Box::new(crew)),
                None => {
                    *self = Self::One;
                    HAS_CREW.store(false, Ordering::Relaxed);
                }
            }
        }
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        if let Self::All(_) = self {
            HAS_CREW.store(false, Ordering::Relaxed);
        }
    }
}
