use crate::{Capped, LITTLE, MUCH, nested};

#[test]
fn a_configuration_past_a_limit_is_refused() {
    let capped = Capped::at(LITTLE);
    capped.refuses("redact --config huge", "", "larger than 4 MiB");
    capped.refuses("redact --config in", format!("a = {}", nested(100_000)), "recursion depth");
}

#[test]
fn a_rule_too_large_to_compile_is_refused() {
    let rule = "[[rule]]\nid = 'a'\nlabel = 'A'\ncategory = 'identification'\npattern = '((a{999}){999}){999}'";
    Capped::at(LITTLE).refuses("redact --config in", rule, "over 10 MiB");
}

#[test]
fn a_key_file_past_the_limit_is_refused() {
    let capped = Capped::at(LITTLE);
    let output = capped.command("redact --tokens").env("SIGILO_KEY_FILE", "huge").output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("larger than 1 MiB"), "{output:?}");
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn a_baseline_past_a_limit_is_refused() {
    let capped = Capped::at(MUCH);
    capped.refuses("baseline show --baseline huge", "", "larger than 64 MiB");
    capped.refuses("baseline show --baseline in", "#\r".repeat(500_001), "over 500,000 lines");
}
