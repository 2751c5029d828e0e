//! What the binary writes for those who install it without the package.

mod layering;

use common::{SIGILO, Scratch};

sigilo_testing::common!();

#[test]
fn man_makes_the_directory_and_a_page_for_a_nested_command() {
    let scratch = Scratch::new();
    assert!(scratch.program(SIGILO, ["man", "--out", "man/man1"]).status().unwrap().success());
    let page = std::fs::read_to_string(scratch.path("man/man1/sigilo-mcp-wrap.1")).unwrap();
    assert!(page.contains(r"\-\-name <NAME> \-\- <CMD>..."), "{page}");
    assert!(!scratch.path("man/man1/sigilo-help.1").exists());
    assert!(!scratch.path("home").exists());
}

#[test]
fn man_names_the_directory_that_it_cannot_write() {
    let scratch = Scratch::new();
    scratch.write("taken", "");
    let output = scratch.program(SIGILO, ["man", "--out", "taken"]).output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write the pages in taken"));
}

#[test]
fn completions_end_quietly_on_a_closed_pipe() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let scratch = Scratch::new();
    let output = scratch.program(SIGILO, ["completions", "zsh"]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
