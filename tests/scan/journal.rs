//! Every way in which `journalctl` prints whole entries.

use serde_json::json;

use super::*;

const TIME: &str = "2027-01-02T10:00:00Z";

/// One entry as `journalctl -o export` writes it. Its uptime has the check digits of a CPF.
fn exported(fields: &[(&str, &[u8])]) -> Vec<u8> {
    let mut entry =
        b"__CURSOR=s=1\n__REALTIME_TIMESTAMP=1798884000000000\n__MONOTONIC_TIMESTAMP=52998224725\n"
            .to_vec();
    for (name, value) in fields {
        entry.extend(name.as_bytes());
        if value.iter().any(|&byte| byte < b' ') || str::from_utf8(value).is_err() {
            entry.push(b'\n');
            entry.extend((value.len() as u64).to_le_bytes());
        } else {
            entry.push(b'=');
        }
        entry.extend(*value);
        entry.push(b'\n');
    }
    entry.push(b'\n');
    entry
}

#[test]
fn bytes_are_read_in_every_field_of_every_json_layout() {
    let entry = json!({
        "BODY": b"\x1b[1mto ana@example.com",
        "MESSAGE": b"\x1b[31m2019-05-06 10:00:00 cpf 529.982.247-25".to_vec(),
        "TAG": ["a", b"\x07cpf 111.444.777-35"],
        "__REALTIME_TIMESTAMP": "1798884000000000",
    });
    let pretty = format!("{entry:#}\n").replace("  ", "\t").replace("\": ", "\" : ");
    for printed in
        [format!("{entry}\n"), format!("\x1e{entry}\n"), format!("data: {entry}\n\n"), pretty]
    {
        let folder = Folder::with([("log", printed.repeat(3))]);
        let (findings, _) = folder.scan(1, "log");
        let expected = ["email", "cpf", "cpf"].map(|rule| format!("{rule} {TIME}"));
        assert_eq!(columns(&findings, &["rule", "time"]), [&expected[..]; 3].concat(), "{printed}");
        let masked = folder.run(0, "redact log").stdout;
        let masked = text(&masked).replace('\x1e', "").replace("data: ", "");
        let entries: Vec<Value> =
            serde_json::Deserializer::from_str(&masked).into_iter().map(Result::unwrap).collect();
        let expected = json!({
            "BODY": "\x1b[1mto [EMAIL]",
            "MESSAGE": b"\x1b[31m2019-05-06 10:00:00 cpf [CPF]".to_vec(),
            "TAG": ["a", "\x07cpf [CPF]"],
            "__REALTIME_TIMESTAMP": "1798884000000000",
        });
        assert_eq!(entries, vec![expected; 3]);
    }
}

#[test]
fn a_sequence_of_short_records_is_not_taken_for_binary() {
    Folder::with([("log", "\x1e{\"MESSAGE\":\"ok\"}\n".repeat(500))]).scan(0, "log");
}

#[test]
fn an_export_keeps_the_lengths_of_its_binary_fields() {
    let harmless = gzip("started");
    let export = |cpf: &str, secret: &str, dump: &[u8]| {
        [
            exported(&[("MESSAGE", format!("2019-05-06 10:00:00 cpf {cpf}").as_bytes())]),
            exported(&[
                ("MESSAGE", format!("\x1b[31mfailed\n\n  cpf {cpf}\n").as_bytes()),
                ("_PID", b"7"),
            ]),
            exported(&[("PASSWORD", secret.as_bytes()), ("MESSAGE", b"ten\nbytes!")]),
            exported(&[("BODY", &[b"n\xE3o ", cpf.as_bytes()].concat()), ("DUMP", dump)]),
            exported(&[("DUMP", &harmless), ("MESSAGE", b"ok")]),
        ]
        .concat()
    };
    let raw = export("111.444.777-35", "two\nlines", &gzip(LEAK));
    let folder = Folder::with([("log", [raw.clone(), gzip(&raw)].concat())]);
    let (findings, _) = folder.scan(1, "log");
    let expected = ["cpf", "cpf", "password", "cpf", "cpf"].map(|rule| format!("{rule} {TIME}"));
    assert_eq!(columns(&findings, &["rule", "time"]), [&expected[..]; 2].concat());
    let masked = folder.run(0, "redact log").stdout;
    let sized =
        |value: &str| [b"\n", &(value.len() as u64).to_le_bytes()[..], value.as_bytes()].concat();
    // A field that was binary stays so, though its mask would not need that.
    let mut expected = export("[CPF]", "[SECRET]", b"[CPF]");
    for (name, mask) in [("PASSWORD", "[SECRET]"), ("DUMP", "[CPF]")] {
        let as_text = format!("{name}={mask}");
        let at = expected.windows(as_text.len()).position(|it| it == as_text.as_bytes()).unwrap();
        expected.splice(at + name.len()..at + as_text.len(), sized(mask));
    }
    assert_eq!(masked.escape_ascii().to_string(), expected.repeat(2).escape_ascii().to_string());
}

#[test]
fn an_exported_line_that_journald_cut_is_joined() {
    let log = [
        exported(&[("MESSAGE", b"cpf 111.444."), ("_PID", b"7"), ("_LINE_BREAK", b"line-max")]),
        exported(&[("MESSAGE", b"slow"), ("_PID", b"8")]),
        exported(&[("MESSAGE", b"777-35"), ("_PID", b"7")]),
    ];
    let folder = Folder::with([("log", log.concat())]);
    assert_eq!(folder.scan(1, "log").1["subjects"], 1);
    let masked = folder.run(0, "redact log").stdout;
    assert!(!text(&masked).contains("111.") && !text(&masked).contains("777-35"));
}
