//! A writer that pauses in the middle of something.

use std::io::Write;
use std::time::Duration;

use base64::Engine;

use super::*;

/// Ten times the longest that `redact` waits for anything. A slow machine can only hide a fault, never make one up.
const PAUSE: Duration = Duration::from_millis(200);

fn redact(pieces: &[&[u8]]) -> String {
    let folder = Folder::with::<&str>([]);
    let mut child =
        folder.sigilo("redact").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    for piece in pieces {
        input.write_all(piece).unwrap();
        std::thread::sleep(PAUSE);
    }
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn a_pause_changes_nothing() {
    let docker = |log: &str| {
        format!(r#"{{"log":"{log}","stream":"stdout","time":"2027-01-02T10:00:00Z"}}"#) + "\n"
    };
    let cri = "2027-01-02T10:00:00Z stdout";
    let encoded = base64::engine::general_purpose::STANDARD.encode(gzip(LEAK));
    // `¦` is a pause.
    let texts = [
        "ok\nsenha=¦tigre42\n".to_owned(),
        "ok\nsen¦ha=tig¦re42 cpf 529.98¦2.247-25\n".into(),
        "{\n  \"name\": \"Xkq Wvz\",\n¦  \"docs\": {\n¦    \"a\": 1\n  },\n  \"cpf\": 529982¦24725\n}\n".into(),
        "{\n  \"name\": \"Xkq Wvz\",\n  \"docs\": {\n    \"a\": 1\n  },\n¦  \"cpf\": 52998224725\n}\n".into(),
        "{\n  \"name\": \"Xkq Wvz\",\n  \"docs\": [\n    \"a\",\n¦    {\n¦      \"b\": 1\n¦    }\n¦  ],\n  \"cpf\": 52998224725\n}\n".into(),
        "user {\n  name: 'Xkq Wvz',\n¦  cpf: '52998224725'\n}\n".into(),
        format!("{}¦{}¦{}", docker("cpf 529."), docker("982."), docker("247-25\\n")),
        format!("ok\n¦2027-01-02T10:00:00Z std¦out P cpf 529.982.\n¦{cri} F 247-25\n"),
        format!("{cri} F {{\n{cri} F   \"name\": \"Xkq Wvz\",\n¦{cri} F   \"cpf\": 52998224725\n"),
        format!("ok\ndata {}¦{}¦{}\n", &encoded[..2], &encoded[2..30], &encoded[30..]),
    ];
    std::thread::scope(|scope| {
        for text in &texts {
            scope.spawn(move || {
                let masked = redact(&text.split('¦').map(str::as_bytes).collect::<Vec<_>>());
                assert_eq!(masked, redact(&[text.replace('¦', "").as_bytes()]));
                assert!(
                    ["tig", "Xkq", "529", "H4sI"].iter().all(|part| !masked.contains(part)),
                    "{masked}"
                );
            });
        }
    });
}

#[test]
fn a_pause_inside_a_signature_hides_no_archive() {
    let packed = gzip(LEAK);
    assert_eq!(redact(&[b"ok\n", &packed[..2], &packed[2..]]), format!("ok\n{MASKED}"));
}
