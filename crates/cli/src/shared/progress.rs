//! The progress bar, which indicatif draws only if stderr is a terminal.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use sigilo_scan::Scanner;

const REDRAW: Duration = Duration::from_millis(100);

pub struct Progress(ProgressBar);

impl Progress {
    pub fn new(total: Option<u64>, is_wanted: bool) -> Self {
        let template = match total {
            Some(_) => "{wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "{spinner} {decimal_bytes}",
        };
        let style = ProgressStyle::with_template(template).expect("the templates are valid");
        let target =
            if is_wanted { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        Self(ProgressBar::with_draw_target(total, target).with_style(style))
    }

    pub fn show_during<T>(&self, scanner: &Scanner, work: impl FnOnce() -> T) -> T {
        if self.0.is_hidden() {
            return work();
        }
        thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                    self.0.set_position(scanner.bytes_read());
                }
                self.0.finish_and_clear();
            });
            work()
        })
    }

    /// Takes the bar off the screen while `print` writes there.
    pub fn suspend(&self, print: impl FnOnce()) {
        self.0.suspend(print);
    }
}
