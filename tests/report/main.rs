//! `sigilo report`, through the real binary.

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod chromium;
mod content;
mod samples;

use std::process::Output;

use common::{SIGILO, Scratch};
use samples::Story;
use sigilo_core::Home;
use sigilo_ledger::Ledger;

sigilo_testing::common!();

impl Scratch {
    fn store(&self, home: &str, story: &Story) {
        Ledger::open(&Home::at(self.path(home))).unwrap().append(&story.events).unwrap();
    }

    fn sigilo(&self, arguments: &str) -> Output {
        self.program(SIGILO, arguments.split_whitespace()).output().unwrap()
    }

    #[track_caller]
    fn page(&self, options: &str) -> String {
        let output = self.sigilo(&format!("report {options}"));
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

#[track_caller]
fn page_of(story: &Story, options: &str) -> String {
    let scratch = Scratch::new();
    scratch.store("home", story);
    scratch.page(options)
}

/// A section's words, with a space for each run of tags.
#[track_caller]
fn section(page: &str, id: &str) -> String {
    let rest = page.split_once(&format!("<section id=\"{id}\">")).unwrap().1;
    let pieces = rest.split_once("</section>").unwrap().0.split('<');
    let texts = pieces.filter_map(|piece| Some(piece.split_once('>')?.1));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

/// Asserts that the parts occur, in this order.
#[track_caller]
fn has(text: &str, parts: &[&str]) {
    parts.iter().fold(text, |rest, part| match rest.split_once(part) {
        Some((_, rest)) => rest,
        None => panic!("no {part:?} at its place in: {text:.3000}"),
    });
}
