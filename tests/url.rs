//! `sigilo url check`, on addresses and with `--offline`, so that no name is looked up.

use std::io::Write;
use std::net::TcpListener;

use common::{SIGILO, Scratch};
use serde_json::Value;

sigilo_testing::common!();

/// The exit code, stdout and stderr.
fn check(scratch: &Scratch, arguments: &[&str], stdin: &[u8]) -> (i32, String, String) {
    let mut command = scratch.program(SIGILO, ["url", "check", "--offline"]);
    let mut child = command.args(arguments).spawn().unwrap();
    child.stdin.take().unwrap().write_all(stdin).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[test]
fn each_verdict_has_its_line_and_exit_code() {
    let scratch = Scratch::new();
    for (url, exit_code, verdict, reason) in [
        ("https://93.184.215.14/", 0, "allowed", "allows"),
        ("http://localhost/", 1, "denied", "loopback"),
        ("not a url", 1, "denied", "not valid"),
        ("https://site.test:22/", 1, "denied", "port 22"),
        ("https://site.test/", 2, "unknown", "--offline"),
    ] {
        let (code, out, _) = check(&scratch, &["--json", url], b"");
        let line: Value = serde_json::from_str(&out).unwrap();
        assert_eq!([&line["type"], &line["url"], &line["verdict"]], ["url", url, verdict]);
        assert_eq!((code, line["allowed"].as_bool()), (exit_code, Some(exit_code == 0)));
        assert!(line["reason"].as_str().unwrap().contains(reason), "{line}");
    }
    assert_eq!(check(&scratch, &[], b"\n").0, 2);
    assert!(!scratch.path("home").exists());
}

#[test]
fn the_configuration_decides_and_nothing_is_dialled() {
    let (scratch, server) = (Scratch::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url = format!("http://{}/", server.local_addr().unwrap());
    let shared = "[http]\nallow_private = ['127.0.0.1']\nports = ['1024-65535']\n";
    scratch.write("home/sigilo.toml", format!("{shared}tool.docs.allow = ['docs.test']"));
    assert_eq!(check(&scratch, &[&url], b"").1, format!("allowed   {url}\n"));
    assert_eq!(check(&scratch, &["--tool", "docs", &url], b"").0, 1);
    let (code, _, note) = check(&scratch, &["--tool", "weather", &url], b"");
    assert!(code == 0 && note.contains("shared"), "{note}");
    let (code, out, _) = check(&scratch, &["--tool", "dcos", &url], b"");
    assert!(code == 1 && out.contains("nearly that of one that has"), "{out}");
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());

    scratch.write("home/sigilo.toml", format!("{shared}deny = [\n'a.test',\n'a.test/b']"));
    let (code, out, error) = check(&scratch, &[&url], b"");
    assert!(code == 2 && out.is_empty() && error.contains("line 6"), "{error}");
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let scratch = Scratch::new();
    let clean = "http://93.184.215.14/ação\nhttp://localhost/\n";
    let expected = check(&scratch, &[], clean.as_bytes());
    assert_eq!((expected.0, expected.1.lines().count()), (1, 2));
    let windows = format!("\u{feff}# links\r\n\r\n {}", clean.replace('\n', " \r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.as_bytes(), &wide, clean.replace('\n', "\r").trim().as_bytes()] {
        assert_eq!(check(&scratch, &["-"], saved), expected);
    }
}

#[test]
fn the_output_holds_no_credentials_and_no_controls() {
    let urls = [
        "https://ana:tigre@site.test/\x1b[2J",
        "https://tigre@site.test/",
        "https://ana:ti/gre#tigre@site.test/",
        "ana:tigre@site.test",
        "https://site.test/report.pdf?sv=2025&sig=tigre",
        "postgres://ana:tigre@site.test/db",
        "https://site.test/?password=tigre42&cpf=529.982.247-25#access_token=tigre",
    ];
    for format in [&[][..], &["--json"]] {
        let (_, out, _) = check(&Scratch::new(), &[format, &urls].concat(), b"");
        assert_eq!(out.matches("site.test").count(), urls.len(), "{out}");
        assert!(["tigre", "529", "\x1b"].iter().all(|value| !out.contains(value)), "{out}");
    }
}
