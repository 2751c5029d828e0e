//! `plan.toml`: what the examples need, and which of them cannot run.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;

use crate::page::{self, Page};
use crate::{ROOT, assert_none, shell};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Plan {
    /// By page, shell commands that run before its examples. They may call the functions of `stage.sh`.
    pub setup: BTreeMap<String, String>,
    case: Vec<Case>,
}

/// How to treat the commands, blocks and inline code that begin with one of `starts`. The first case that fits counts.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    starts: Vec<String>,
    /// Every page, if absent.
    page: Option<String>,
    /// Why it cannot run. Its `sigilo` commands are still parsed.
    pub unrun: Option<String>,
    /// Why it is not even parsed.
    pub unparsed: Option<String>,
    pub exits: i32,
    /// It runs until it is stopped, and passes once it has printed something.
    pub endless: bool,
    /// It gets a terminal, at which this line is typed.
    pub typed: Option<String>,
    /// For a block that is not shell: commands that must succeed, with its text in the file `block`.
    pub check: Option<String>,
}

impl Plan {
    pub fn read() -> Self {
        let text = fs::read_to_string(format!("{ROOT}/tests/manual/plan.toml")).unwrap();
        toml::from_str(&text).unwrap()
    }

    pub fn case(&self, page: &Page, text: &str) -> Case {
        let fits = |case: &&Case| case.starts.iter().any(|start| case.fits(start, page, text));
        self.case.iter().find(fits).cloned().unwrap_or_default()
    }
}

impl Case {
    fn fits(&self, start: &str, page: &Page, text: &str) -> bool {
        text.starts_with(start) && self.page.as_ref().is_none_or(|name| *name == page.name)
    }
}

#[test]
fn the_plan_speaks_only_of_what_the_manual_has() {
    let (plan, pages, mut texts) = (Plan::read(), page::all(), Vec::new());
    for page in &pages {
        let typed = page.blocks.iter().flat_map(shell::examples).map(|example| example.typed);
        let blocks = page.blocks.iter().map(|block| block.text.clone());
        texts.extend(typed.chain(blocks).chain(page.inline_code.clone()).map(|text| (page, text)));
    }
    let mut stale: Vec<_> = plan.setup.into_keys().collect();
    stale.retain(|name| pages.iter().all(|page| page.name != *name));
    for case in &plan.case {
        let is_used = |start: &str| texts.iter().any(|(page, text)| case.fits(start, page, text));
        stale.extend(case.starts.iter().filter(|start| !is_used(start)).cloned());
    }
    assert_none(stale);
}
