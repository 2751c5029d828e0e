//! What `scan` walks, counts and prints.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;

#[test]
fn a_person_counts_once_across_files_spellings_and_documents() {
    let prose: String = (0..30)
        .map(|index| format!("2027-01-02T10:00:{index:02}Z para {}\n", cpf(index)))
        .collect();
    let record = |index| {
        format!(
            "{}\n",
            json!({"cpf": cpf(index).replace(['.', '-'], ""), "ssn": format!("123-45-10{index}")})
        )
    };
    let folder = Folder::with([
        ("logs/a.log", prose.into_bytes()),
        ("logs/b.gz", gzip((20..50).map(record).collect::<String>())),
        ("logs/c.log", "to ana@example.com\nnome=\"Zélia Prado\"\nsenha=tigre-42\n".into()),
    ]);
    let (_, summary) = folder.scan(1, "logs");
    assert_eq!(
        [&summary["subjects"], &summary["subjects_upper"], &summary["findings"]],
        [50, 51, 93]
    );
    assert_eq!(summary["identifiers"], json!({"CPF": 50, "SSN": 30, "EMAIL": 1}));
    assert_eq!(
        summary["categories"],
        json!({"identification": 91, "contact": 1, "authentication": 1})
    );
    assert_eq!(
        [&summary["first"], &summary["last"]],
        ["2027-01-02T10:00:00Z", "2027-01-02T10:00:29Z"]
    );
    let output = folder.run(1, "scan logs");
    assert!(text(&output.stdout).contains("Data subjects: at least 50; upper estimate 51"));
    assert_eq!(text(&output.stderr), "");
}

#[test]
fn the_walk_takes_each_file_once_in_order_and_steps_over_traps() {
    let names = ["logs/.hidden", "logs/b/old.log", "logs/c.log", "logs/vendor/x", "pods/0.log"];
    let folder = Folder::with(names.map(|name| (name, LEAK)));
    for (link, target) in [
        ("b/up", ".."),
        ("d", "c.log"),
        ("e", "../pods/0.log"),
        ("f", "gone"),
        ("g", "g"),
        ("h", "/dev/null"),
        ("i", "b"),
    ] {
        symlink(target, folder.path("logs").join(link)).unwrap();
    }
    assert!(Command::new("mkfifo").arg(folder.path("logs/pipe")).status().unwrap().success());
    let (findings, summary) = folder.scan(1, "logs logs/c.log --exclude vend*");
    assert_eq!(
        columns(&findings, &["path"]),
        ["logs/.hidden", "logs/b/old.log", "logs/c.log", "logs/e"]
    );
    assert_eq!(summary["skipped"], 4);
    folder.fails("scan logs/h", "device");
    folder.fails("scan logs/f", "cannot read logs/f");
}

#[test]
fn findings_come_in_order_whichever_file_is_done_first() {
    let folder = Folder::with([("logs/000", LEAK.repeat(9000))]);
    for index in 1..150 {
        fs::write(folder.path(&format!("logs/{index:03}")), LEAK).unwrap();
    }
    let first = (1..=9000).map(|line| format!("logs/000 {line}"));
    let expected: Vec<_> =
        first.chain((1..150).map(|index| format!("logs/{index:03} 1"))).collect();
    assert!(columns(&folder.scan(1, "logs").0, &["path", "line"]) == expected);

    let mut child = folder
        .sigilo("scan --json logs")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(1), ""));
}

#[test]
fn names_are_masked_and_escaped_in_every_format() {
    let folder = Folder::with([
        ("logs/529.982.247-25\x1b[2J.log", LEAK),
        ("logs/cpf_52998224725.zip", "PK\x03\x04"),
    ]);
    for format in ["table", "json", "sarif"] {
        let output =
            folder.fails(&format!("scan logs --format {format}"), "cannot read logs/cpf_[CPF]");
        let printed = [output.stdout, output.stderr].concat();
        assert!(
            ["529.982", "52998224725", "\x1b"].iter().all(|part| !text(&printed).contains(part))
        );
    }
}

#[test]
fn sarif_has_results_their_rules_and_failures() {
    let folder = Folder::with([("a b.log", format!("ok\n{LEAK}{LEAK}"))]);
    let sarif: Value =
        serde_json::from_slice(&folder.run(2, "scan --format sarif . gone").stdout).unwrap();
    let run = &sarif["runs"][0];
    assert_eq!(columns(run["results"].as_array().unwrap(), &["ruleId"]), ["cpf", "cpf"]);
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "a%20b.log"}, "region": {"startLine": 2}})
    );
    assert_eq!([&sarif["version"], &run["tool"]["driver"]["rules"][0]["id"]], ["2.1.0", "cpf"]);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_scan_leaves_nothing_behind_and_warns_if_it_read_nothing() {
    let folder = Folder::with([
        ("log", LEAK),
        ("tokens.toml", "[redact]\ntokens = true\n"),
        ("logs/empty", ""),
    ]);
    folder.scan(1, "--config tokens.toml log");
    assert!(!folder.path("home").exists());
    assert!(text(&folder.run(0, "scan logs").stderr).contains("nothing was scanned"));
}
