use std::fs;

use sigilo_egress::{Baseline, BaselineFile, Entry, Owner, ParseError, SyntaxError};

/// Users hold files like this one. Whatever the format becomes, it must keep opening whole.
const FORMAT_1: &str = "\
# Reviewed by the platform team.
sigilo-baseline 1
# agent server host port transport
* * *.acme.example 443 *
10.0.0.5 - 2001:db8::1 22 tcp
# Only ever looked up.
10.0.0.5 - [CPF].odd%20name.example - dns
10.0.0.5 - api.example 80 tcp
10.0.0.5 - api.example 443 tcp since=2026-01-05 # the model
claude-code @acme/hr-server time.example * udp
# The end.
";

fn entry(agent: &str, server: Option<&str>, endpoint: &str) -> Entry {
    let server = server.map(|server| server.parse().unwrap());
    Entry {
        owner: Owner { agent: agent.parse().unwrap(), server },
        endpoint: endpoint.parse().unwrap(),
    }
}

fn entries(baseline: &Baseline) -> Vec<Entry> {
    baseline.entries().cloned().collect()
}

fn add(file: &BaselineFile, entry: Entry) {
    let locked = file.lock().unwrap();
    let mut changed = locked.baseline().clone();
    changed.insert(entry);
    locked.draft(&changed).unwrap().commit().unwrap();
}

#[test]
fn format_1_is_written_back_as_it_was_read() {
    assert_eq!(FORMAT_1.parse::<Baseline>().unwrap().to_string(), FORMAT_1);
}

#[test]
fn format_1_allows_what_it_always_has() {
    let baseline: Baseline = FORMAT_1.parse().unwrap();
    for (agent, server, endpoint, is_allowed) in [
        ("10.0.0.5", None, "api.example:443/tcp", true),
        ("10.0.0.5", None, "api.example/dns", true),
        ("10.0.0.5", None, "api.example:443/udp", false),
        ("10.0.0.5", None, "eu.api.example:443/tcp", false),
        ("10.0.0.5", Some("tool"), "api.example:443/tcp", false),
        ("10.0.0.6", None, "api.example:443/tcp", false),
        ("10.0.0.5", None, "[2001:DB8:0::1]:22/tcp", true),
        ("10.0.0.5", None, "[CPF].odd%20name.example/dns", true),
        ("10.0.0.5", None, "[CPF].odd%20name.example:443/tcp", false),
        ("anyone", Some("tool"), "a.b.acme.example:443/udp", true),
        ("anyone", None, "acme.example:443/tcp", false),
        ("anyone", None, "notacme.example:443/tcp", false),
        ("claude-code", Some("@acme/hr-server"), "time.example:123/udp", true),
        ("claude-code", None, "time.example:123/udp", false),
    ] {
        assert_eq!(
            baseline.covers(&entry(agent, server, endpoint)),
            is_allowed,
            "{agent} {endpoint}"
        );
    }
}

#[test]
fn hand_edited_files_read_the_same() {
    let expected = entries(&FORMAT_1.parse().unwrap());
    let directory = tempfile::tempdir().unwrap();
    let file = BaselineFile::at(directory.path().join("baseline.txt"));
    let utf16 = format!("\u{feff}{FORMAT_1}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        FORMAT_1.replace('\n', "\r\n"),
        FORMAT_1.replace('\n', "\r"),
        FORMAT_1.replace('\n', " \t\n\n  ").replace(' ', "\t\u{a0} "),
        FORMAT_1.replace("example ", "example. ").to_uppercase(),
        FORMAT_1.replace("sigilo-baseline 1\n", ""),
        FORMAT_1.lines().rev().collect::<Vec<_>>().join("\n"),
        format!("\u{feff}{FORMAT_1}").repeat(2),
    ];
    let latin1 = [b"# revis\xe3o\n", FORMAT_1.as_bytes()].concat();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16, latin1]) {
        fs::write(file.path(), &bytes).unwrap();
        assert_eq!(entries(&file.load().unwrap().unwrap()), expected, "{}", bytes.escape_ascii());
    }
}

#[test]
fn a_bad_line_is_named() {
    for (line, problem) in [
        ("a - api.example 443", SyntaxError::Columns),
        ("a - api.example 443 tcp udp", SyntaxError::Trailing),
        ("a - api.example 70000 tcp", SyntaxError::Port),
        ("a - api.example 53 dns", SyntaxError::Port),
        ("a - api.example 443 https", SyntaxError::Transport),
        ("a - https://api.example 443 tcp", SyntaxError::Host),
        ("a - api.*.example 443 tcp", SyntaxError::Host),
        ("a - 10.0.0.0/8 443 tcp", SyntaxError::Host),
        ("a - ação.example 443 tcp", SyntaxError::International),
        ("a,b - api.example 443 tcp", SyntaxError::Who),
        ("sigilo-baseline one", SyntaxError::Version),
    ] {
        let error = format!("# first\r\n\r\n{line}\r\n").parse::<Baseline>().unwrap_err();
        assert_eq!(error, ParseError { line: 3, problem });
    }
}

#[test]
fn a_newer_format_is_refused_as_newer_and_left_alone() {
    let directory = tempfile::tempdir().unwrap();
    let file = BaselineFile::at(directory.path().join("baseline.txt"));
    let text = "some new syntax\nsigilo-baseline 2\n";
    assert_eq!(text.parse::<Baseline>().unwrap_err().problem, SyntaxError::Newer(2));
    fs::write(file.path(), text).unwrap();
    file.lock().unwrap_err();
    assert_eq!(fs::read_to_string(file.path()).unwrap(), text);
}

#[test]
fn concurrent_writers_lose_nothing_and_leave_nothing_behind() {
    let directory = tempfile::tempdir().unwrap();
    let file = &BaselineFile::at(directory.path().join("baseline.txt"));
    std::thread::scope(|scope| {
        for writer in 0..6 {
            scope.spawn(move || {
                for port in 0..10 {
                    let entry =
                        entry(&format!("agent-{writer}"), None, &format!("a.example:{port}"));
                    add(file, entry.clone());
                    assert!(file.load().unwrap().unwrap().covers(&entry));
                }
            });
        }
    });
    assert_eq!(file.load().unwrap().unwrap().entries().len(), 60);
    assert_eq!(fs::read_dir(directory.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn an_update_keeps_the_link_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let directory = tempfile::tempdir().unwrap();
    let (target, link) = (directory.path().join("team.txt"), directory.path().join("link"));
    fs::write(&target, FORMAT_1).unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&target, &link).unwrap();
    let added = entry("b", None, "b.example:1/tcp");
    add(&BaselineFile::at(&link), added);
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
    let expected = FORMAT_1.replace("claude-code", "b - b.example 1 tcp\nclaude-code");
    assert_eq!(fs::read_to_string(&target).unwrap(), expected);
}
