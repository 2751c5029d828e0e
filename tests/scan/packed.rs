//! Compressed data anywhere but at the start of a file.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;

use super::*;

const CLEAN: &str = "2027-01-02T09:00:00Z started in 12 ms\n";

fn noise(length: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    (0..length).map(|_| random.u8(..)).collect()
}

/// What a CloudWatch subscription delivers, before its encoding.
fn subscription(people: u32) -> Vec<u8> {
    let event = |index| json!({"id": "1", "timestamp": 1_767_348_000_000_u64, "message": format!("cpf {}", cpf(index))});
    let events: Vec<_> = (0..people).map(event).collect();
    gzip(json!({"messageType": "DATA_MESSAGE", "logGroup": "hr", "logEvents": events}).to_string())
}

#[test]
fn rotated_files_under_cat_are_all_read() {
    let (plain, leak) = (CLEAN.repeat(9000).into_bytes(), LEAK.as_bytes().to_vec());
    for (parts, clean_before, leaks) in [
        (vec![plain.clone(), gzip(LEAK)], 9000, 1),
        (vec![gzip(CLEAN), leak.clone()], 1, 1),
        (vec![CLEAN.into(), zstd(LEAK), leak.clone(), gzip(gzip(LEAK)), zstd(LEAK)], 1, 4),
        (vec![gzip([plain.clone(), gzip(LEAK)].concat()), leak], 9000, 2),
    ] {
        let folder = Folder::with([("log", parts.concat())]);
        let (findings, _) = folder.scan(1, "log");
        assert_eq!((findings.len(), &findings[0]["line"]), (leaks, &json!(clean_before + 1)));
        let expected = CLEAN.repeat(clean_before) + &MASKED.repeat(leaks);
        assert!(text(&folder.run(0, "redact log").stdout) == expected);
    }
}

#[test]
fn what_cannot_be_unpacked_is_withheld_and_the_lines_after_it_are_not() {
    let after = |start: &[u8]| [start, &noise(3000), b"\0"].concat();
    for (middle, said) in [
        (after(b"\xFD7zXZ\0"), "part of it is compressed with xz"),
        (after(b"BZh91AY&SYabcd\0"), "part of it is compressed with bzip2"),
        (after(b"PK\x03\x04"), "part of it is a ZIP"),
        (after(b"\x1F\x8B\x08\0\0\0\0\0\0\x03\x07"), "cut or corrupt"),
        (gzip(LEAK)[..10].to_vec(), "cut or corrupt"),
    ] {
        let folder = Folder::with([("log", [CLEAN.as_bytes(), &middle, LEAK.as_bytes()].concat())]);
        assert_eq!(folder.scan(2, "log").0.len(), 1, "{said}");
        assert_eq!(text(&folder.fails("redact log", said).stdout), [CLEAN, MASKED].concat());
    }
}

#[test]
fn noise_far_into_a_file_is_not_called_clean() {
    let folder = Folder::with([("log", [CLEAN.repeat(9000).into_bytes(), noise(4000)].concat())]);
    folder.fails("scan log", "it is binary");
}

#[test]
fn gzip_in_base64_is_read_however_it_is_spelled() {
    let packed = subscription(40);
    let plain = STANDARD.encode(&packed);
    let lines = |width| plain.as_bytes().chunks(width).map(text).collect::<Vec<_>>();
    for (spelled, line_feeds) in [
        (plain.clone(), 0),
        (URL_SAFE_NO_PAD.encode(&packed), 0),
        (plain.replace('/', "\\/").replace('+', "\\u002B"), 0),
        (plain.replace('/', "%2F").replace('+', "%2b").replace('=', "%3D"), 0),
        (lines(60).join("\\n"), 0),
        (lines(76).join("\r\n"), lines(76).len() - 1),
        (lines(51).join("\n      "), lines(51).len() - 1),
    ] {
        let log = |data: &str| format!("{CLEAN}{{\"awslogs\":{{\"data\":\"{data}\"}}}}\n{LEAK}");
        let folder = Folder::with([("log", log(&spelled))]);
        let (findings, summary) = folder.scan(1, "log");
        let mut expected = vec!["2 2026-01-02T10:00:00Z".to_owned(); 40];
        expected.push(format!("{} 2027-01-02T10:00:00Z", 3 + line_feeds));
        assert_eq!(columns(&findings, &["line", "time"]), expected, "{spelled}");
        assert_eq!(summary["subjects"], 41);
        let masked = log(&format!("[CPF]{}", "\n".repeat(line_feeds))).replace(LEAK, MASKED);
        assert_eq!(text(&folder.run(0, "redact log").stdout), masked);
    }
}

#[test]
fn gzip_in_base64_is_read_inside_envelopes_and_when_cut_short() {
    let data = STANDARD.encode(subscription(200));
    let docker = |log: &str| format!("{}\n", json!({"log": log, "stream": "stdout"}));
    let (start, end) = data.split_at(300);
    for log in [
        docker("\n") + &docker(start) + &docker(&format!("{end}\n")),
        format!("{}\n", json!({"log": "a\n", "stream": "stdout", "attrs": {"event": data}})),
        format!("event {}... (cut)\n", &data[..data.len() / 2]),
    ] {
        let folder = Folder::with([("log", &log)]);
        assert!(folder.scan(1, "log").1["subjects"].as_u64() > Some(50));
        let masked = folder.run(0, "redact log").stdout;
        assert!(text(&masked).contains("[CPF]") && masked.len() < 200, "{}", text(&masked));
    }
}

#[test]
fn clean_gzip_in_base64_stays_and_corrupt_gzip_does_not() {
    let packed = gzip(CLEAN);
    let clean =
        format!("a {}\nsenha_ok=1 H4sI H4sIsNotGzipAtAll0 H", URL_SAFE_NO_PAD.encode(&packed));
    let corrupt = STANDARD.encode([&packed[..10], &[7; 40]].concat());
    let folder = Folder::with([("clean", clean.clone()), ("corrupt", format!("a {corrupt} b\n"))]);
    folder.scan(0, "clean");
    assert_eq!(text(&folder.run(0, "redact clean").stdout), clean);
    folder.fails("scan corrupt", "holds a compressed value");
    assert_eq!(text(&folder.fails("redact corrupt", "corrupt").stdout), "a [UNREAD] b\n");
}
