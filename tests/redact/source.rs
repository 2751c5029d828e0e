//! Source code that others wrote: that of the libraries which this project is built with.

use sigilo_testing::dependencies;

/// They speak of passwords, tokens, names and addresses more than most.
const LIBRARIES: [&str; 7] =
    ["http", "hyper", "reqwest", "rusqlite", "rustls", "serde_json", "url"];

#[test]
fn at_most_ten_lines_in_ten_thousand_change() {
    let (mut lines, mut changed) = (0, 0);
    for text in dependencies::texts(|name| LIBRARIES.contains(&name), "src", "rs") {
        let masked = sigilo_redact::Redactor::default().redact(&text);
        lines += text.lines().count();
        changed += text.lines().zip(masked.lines()).filter(|(old, new)| old != new).count();
    }
    assert!(lines > 100_000, "Cargo's home has only {lines} lines of them");
    assert!(changed * 1000 <= lines, "{changed} of {lines} lines changed");
}
