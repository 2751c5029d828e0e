//! What one run of a program costs.

use std::process::{Command, Stdio};
use std::time::Instant;

#[derive(Clone, Copy)]
pub struct Cost {
    /// By the wall clock.
    pub seconds: f64,
    /// The peak of resident memory.
    pub megabytes: f64,
}

impl Cost {
    /// Runs `words` under `time`, which is GNU's with no arguments yet. They must end with `status`.
    pub fn of(mut time: Command, words: &[&str], status: i32) -> Self {
        time.args(["-f", "\n%M"]).args(words).stderr(Stdio::piped());
        let started = Instant::now();
        let output = time.output().expect("GNU time is missing: run scripts/setup.sh bench");
        let seconds = started.elapsed().as_secs_f64();
        let said = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(status), "{words:?}: {said}");
        let kibibytes: f64 = said.lines().last().unwrap().parse().unwrap();
        Self { seconds, megabytes: kibibytes * 1024.0 / 1e6 }
    }
}
