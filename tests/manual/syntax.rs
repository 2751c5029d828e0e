//! Every `sigilo` command in the manual against the real parser, whether or not it can run.

use crate::common::{SIGILO, Scratch};
use crate::plan::Plan;
use crate::{assert_none, page, shell};

/// The parser's complaint, if it has one. The configuration is read next, and a missing one stops every command.
fn complaint(arguments: &[String]) -> Option<String> {
    let scratch = Scratch::new();
    let mut command = scratch.program(SIGILO, arguments);
    // The doctor goes on without one, and would examine this machine.
    if arguments.iter().any(|word| word == "doctor") {
        command.arg("--help");
    }
    let output = command.env("SIGILO_CONFIG", scratch.path("absent.toml")).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    (!output.status.success() && !said.starts_with("sigilo: cannot read")).then_some(said)
}

#[test]
fn every_command_parses() {
    let (plan, mut faults) = (Plan::read(), Vec::new());
    for page in page::all() {
        let examples = page.blocks.iter().flat_map(shell::examples);
        let unrun = examples.map(|it| it.typed).filter(|it| plan.case(&page, it).unrun.is_some());
        let inline = page.inline_code.iter().filter(|code| code.contains("sigilo "));
        // A sentence names a command in part, with placeholders and with brackets around what is optional.
        let inline = inline.map(|code| (code.replace(['[', ']', '…'], ""), false));
        for (typed, is_whole) in unrun.map(|typed| (typed, true)).chain(inline) {
            if plan.case(&page, &typed).unparsed.is_some() {
                continue;
            }
            let counts = |said: &String| {
                is_whole || said.contains("unexpected argument") || said.contains("unrecognized")
            };
            for words in shell::commands(&typed) {
                let said = shell::sigilo_arguments(&words).and_then(complaint).filter(counts);
                faults.extend(said.map(|said| format!("{}: {typed}\n{said}", page.name)));
            }
        }
    }
    assert_none(faults);
}

#[test]
fn a_wrong_command_is_told_from_a_right_one() {
    let lines = ["sigilo events --since 1d", "sigilo events --snice 1d", "sigilo incident export"];
    let is_wrong = |line| complaint(&shell::commands(line)[0][1..]).is_some();
    assert_eq!(lines.map(is_wrong), [false, true, true]);
}
