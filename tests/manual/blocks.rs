//! Every block of every page, run or loaded in the order of reading.

use std::{fs, thread};

use crate::page::{self, Block, Page};
use crate::plan::{Case, Plan};
use crate::session::Session;
use crate::shell::{self, Example};
use crate::{ROOT, assert_none};

/// The programs that an example may run. Any other is listed in the plan, so that a new page cannot make this test
/// install software or reach another machine.
const HARMLESS: [&str; 10] =
    ["sigilo", "cat", "curl", "echo", "export", "grep", "head", "journalctl", "sha256sum", "tail"];

#[test]
fn every_example_does_what_its_page_says() {
    let (plan, pages) = (&Plan::read(), page::all());
    let pages = pages.iter().filter(|page| !page.blocks.is_empty());
    assert_none(thread::scope(|scope| {
        let readers: Vec<_> = pages.map(|page| scope.spawn(move || follow(page, plan))).collect();
        readers.into_iter().flat_map(|reader| reader.join().unwrap()).collect()
    }));
}

/// Returns the faults.
fn follow(page: &Page, plan: &Plan) -> Vec<String> {
    let (mut session, mut faults) = (Session::new(), Vec::new());
    if let Some(setup) = plan.setup.get(&page.name) {
        faults.extend(check(&mut session, setup).map(|why| format!("{}: {why}", page.name)));
    }
    for block in &page.blocks {
        let mut fault = |why: Option<String>| {
            faults.extend(why.map(|why| format!("{}: {why}", block.place)));
        };
        let examples = shell::examples(block);
        if examples.is_empty() {
            fault(load(&mut session, page, block, plan.case(page, &block.text)));
        }
        for example in examples {
            fault(run(&mut session, &example, &plan.case(page, &example.typed)));
        }
    }
    faults
}

fn run(session: &mut Session, example: &Example, case: &Case) -> Option<String> {
    let typed = &example.typed;
    if case.unrun.is_some() {
        return None;
    }
    if !shell::commands(typed).iter().all(|words| is_harmless(words)) {
        return Some(format!(
            "{typed}\nmay reach beyond its folder; say in plan.toml why it is unrun"
        ));
    }
    let (code, output) = match (typed.strip_suffix(" &"), &case.typed) {
        (Some(job), _) => session.start(job),
        (None, _) if case.endless => session.start(typed),
        (None, Some(line)) => session.run_at_terminal(typed, line),
        (None, None) => session.run(typed),
    };
    let wanted = example.exit_code().unwrap_or(case.exits);
    (code != wanted || !example.is_shown(&output))
        .then(|| format!("{typed}\nshould exit {wanted}; it exited {code} and printed:\n{output}"))
}

fn load(session: &mut Session, page: &Page, block: &Block, case: Case) -> Option<String> {
    session.scratch.write("block", &block.text);
    match (&*block.language, case.check) {
        _ if case.unrun.is_some() => None,
        (_, Some(commands)) => check(session, &commands),
        ("toml", None) => check(session, "loads_as_config block"),
        ("rust", None) => {
            (!is_doctest(page)).then(|| "no crate's lib.rs includes the page as doctests".into())
        }
        _ => Some("nothing checks this block; add it to plan.toml".into()),
    }
}

fn check(session: &mut Session, commands: &str) -> Option<String> {
    let (code, output) = session.run(commands);
    (code != 0).then(|| format!("{commands}\nexited {code} and printed:\n{output}"))
}

fn is_harmless(words: &[String]) -> bool {
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    let is_remote = |word: &String| word.contains("://") && !word.contains("://127.0.0.1:");
    let captures = match words.get(1).map(String::as_str) {
        Some("watch") => !has("--read"),
        Some("doctor") => words.len() == 2 || has("capture") || has("ebpf") || has("--json"),
        _ => false,
    };
    let connects = words.iter().any(is_remote) && !has("--offline");
    HARMLESS.contains(&&*words[0]) && !captures && !connects
}

fn is_doctest(page: &Page) -> bool {
    let inclusion = format!("#[doc = include_str!(\"../../../{}\")]", page.name);
    let crates = fs::read_dir(format!("{ROOT}/crates")).unwrap().map(|it| it.unwrap().path());
    let mut roots = crates.filter_map(|folder| fs::read_to_string(folder.join("src/lib.rs")).ok());
    roots.any(|root| root.contains(&inclusion))
}
