//! What the end-to-end tests and the benchmarks share. It is not published.
//!
//! A [`Scratch`] is a home to run the binary in. [`people`], [`samples`], [`logs`] and [`traffic`] invent input,
//! [`postgres`], [`running`], `lab` and `agents` start servers, networks and agents, and [`stored`] reads back what was
//! recorded.

#![allow(missing_debug_implementations, clippy::new_without_default, reason = "only tests use it")]

#[cfg(target_os = "linux")]
pub mod agents;
pub mod cost;
pub mod dependencies;
pub mod fleet_traffic;
pub mod history;
#[cfg(target_os = "linux")]
pub mod lab;
pub mod logs;
pub mod people;
pub mod postgres;
pub mod running;
pub mod samples;
mod scratch;
pub mod server;
pub mod stored;
#[cfg(target_os = "linux")]
pub mod terminal;
pub mod traffic;
pub mod unzip;

pub use scratch::Scratch;

/// Declares a module `common`, with the binary's path and a `Scratch` that the calling test can add methods to.
#[macro_export]
macro_rules! common {
    () => {
        mod common {
            pub const SIGILO: &str = env!("CARGO_BIN_EXE_sigilo");

            pub struct Scratch($crate::Scratch);

            impl Scratch {
                pub fn new() -> Self {
                    Self($crate::Scratch::new())
                }
            }

            impl std::ops::Deref for Scratch {
                type Target = $crate::Scratch;

                fn deref(&self) -> &Self::Target {
                    &self.0
                }
            }
        }
    };
}

/// The binary under test.
fn sigilo() -> String {
    std::env::var("CARGO_BIN_EXE_sigilo").expect("Cargo names the binary to tests and benchmarks")
}

/// Whether `unshare` works with these flags. If not, the test says that it is skipped; under CI that is a failure.
pub fn can_unshare(flags: &[&str]) -> bool {
    let probe = std::process::Command::new("unshare").args(flags).arg("true").output();
    let can = probe.is_ok_and(|probe| probe.status.success());
    if !can {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        assert!(std::env::var_os("CI").is_none(), "{test} needs root, and CI may not skip it");
        // Not `eprintln!`, which the harness hides when a test passes.
        let note = format!("skipped {test}: namespaces need root\n");
        let _ = std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes());
    }
    can
}

/// Waits for something. The limit is only there so that a broken build fails rather than hangs.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(started.elapsed().as_secs() < 120, "it never came to hold");
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}
