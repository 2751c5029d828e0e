//! `incident export` and `verify BUNDLE`, from leaked logs.

use std::fs;
use std::io::Write;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sigilo_testing::people;
use sigilo_testing::unzip;

use crate::office::{Office, utf16};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/incident/bundle-1");

/// Its stdout and then its stderr.
#[track_caller]
fn run(office: &Office, arguments: &str, code: i32) -> String {
    <[String; 2]>::from(office.typing(code, arguments, "")).concat()
}

#[track_caller]
fn line(office: &Office, arguments: &str, code: i32) -> Value {
    let printed = run(office, &format!("{arguments} --json"), code);
    serde_json::from_str(printed.lines().next().unwrap()).unwrap()
}

/// A home with one incident: two logs that share fifty of their people.
fn leaked(count: u32) -> Office {
    let office = Office::new();
    let log = |numbers: std::ops::Range<u32>| -> String {
        numbers.map(|it| format!("2026-03-02T10:00:00Z ERROR {}\n", people::person(it))).collect()
    };
    office.0.write("logs/app.log", log(0..count - 100));
    let mut rotated = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    rotated.write_all(log(count - 150..count).as_bytes()).unwrap();
    office.0.write("logs/app.log.1.gz", rotated.finish().unwrap());
    assert_eq!(line(&office, "incident open --logs logs --aware 2026-03-03", 0)["subjects"], count);
    office
}

fn export(office: &Office) -> String {
    line(office, "incident export last --out out", 0)["bundle"].as_str().unwrap().into()
}

fn unpack(office: &Office, zip: &str) {
    for (name, content) in unzip::files(office.0.path(zip)) {
        office.0.write(&format!("bag/{name}"), content);
    }
}

fn listing(office: &Office) -> Vec<String> {
    let names = fs::read_dir(office.0.path("out")).unwrap().map(|it| it.unwrap().file_name());
    let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
    names.sort();
    names
}

fn sha256(content: impl AsRef<[u8]>) -> String {
    Sha256::digest(content).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn leaked_logs_become_a_bundle_that_counts_everybody_and_shows_nobody() {
    let office = leaked(250);
    run(&office, "scan --record logs", 1);
    let zip = export(&office);
    assert_eq!(line(&office, &format!("verify {zip}"), 0)["clean"], true);
    let files = unzip::files(office.0.path(&zip));
    let incident: Value = serde_json::from_slice(&files["data/incident.json"]).unwrap();
    let count = ["floor", "upper"].map(|field| &incident["assessment"]["exposed"][field]);
    assert_eq!(json!([count, incident["terms"]["anpd"]]), json!([[250, 250], "2026-03-06"]));
    let secrets = ["ledger", "token"]
        .map(|key| fs::read_to_string(office.0.path(&format!("home/{key}.key"))).unwrap());
    for (name, content) in &files {
        people::assert_absent(250, name, content);
        let text = String::from_utf8_lossy(content);
        assert!(!secrets.iter().any(|secret| text.contains(secret.trim())), "{name}");
    }
    assert!(
        String::from_utf8_lossy(&files["bag-info.txt"]).contains("Pseudonymised personal data")
    );
    let beside = |ending| fs::read(office.0.path(&zip.replace(".zip", ending))).unwrap();
    assert!(beside(".pdf").starts_with(b"%PDF") && beside(".pdf") == files["data/report.pdf"]);
    assert_eq!(beside("-aviso.txt"), files["data/notice.txt"]);
}

#[test]
fn each_export_is_private_new_and_on_record() {
    let office = leaked(150);
    let first = export(&office);
    let kept = fs::read(office.0.path(&first)).unwrap();
    office.0.write(&first.replace("v1.zip", "v2.pdf"), "somebody else's");
    let second = export(&office);
    assert_eq!(second, first.replace("v1", "v3"));
    assert_eq!((listing(&office).len(), &fs::read(office.0.path(&first)).unwrap()), (7, &kept));
    let events = run(&office, "events --type incident --json", 0);
    for name in listing(&office).iter().filter(|name| !name.contains("v2")) {
        let path = office.0.path(&format!("out/{name}"));
        assert!(events.contains(&sha256(fs::read(&path).unwrap())), "{name}");
        #[cfg(unix)]
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o077, 0);
    }
    let custody =
        String::from_utf8(unzip::files(office.0.path(&second)).remove("data/custody.txt").unwrap())
            .unwrap();
    assert_eq!(
        ["Abertura", "Exportação"].map(|act| custody.matches(act).count()),
        [1, 2],
        "{custody}"
    );
    assert_eq!(custody.matches(env!("CARGO_PKG_VERSION")).count(), 3, "{custody}");
    assert!(custody.contains(&sha256(kept)), "{custody}");
    assert!(run(&office, "incident export last --out out --lang en", 0).contains("v3-notice.txt"));
}

#[test]
fn an_export_that_fails_leaves_no_file_and_no_event() {
    let office = leaked(150);
    let refused = |arguments: &str, reason: &str| {
        let said = run(&office, &format!("incident export last --out out{arguments}"), 2);
        assert!(said.contains(reason), "{said}");
        assert_eq!(listing(&office), [""; 0]);
        assert!(!run(&office, "events --json", 0).contains("exported"));
    };
    refused(" --max-mb 0.001", "--max-mb");
    office.0.write("home/sigilo.toml", "[lgpd]\nmax_bundle_mb = 0.002\n");
    refused("", "over 0.002 MB");
    let id = line(&office, "incident list", 0)["id"].as_str().unwrap().to_owned();
    let copies = fs::read_dir(office.0.path(&format!("home/incidents/{id}/1"))).unwrap();
    fs::write(copies.last().unwrap().unwrap().path(), "edited").unwrap();
    refused(" --max-mb 5", "is not as it was gathered");
}

#[test]
fn a_bundle_is_clean_elsewhere_only_with_the_senders_key() {
    let (sender, auditor) = (leaked(150), Office::new());
    auditor.0.write("a.zip", fs::read(sender.0.path(&export(&sender))).unwrap());
    unpack(&auditor, "a.zip");
    assert!(run(&auditor, "verify a.zip", 2).contains("NOT VERIFIED"));
    assert!(run(&auditor, "verify bag --key bag/signer.pem", 2).contains("proves nothing"));
    assert!(run(&auditor, "verify a.zip --key bag/signer.pem", 2).contains("proves nothing"));
    let pem = run(&sender, "key", 0);
    let saved = pem.replace('\n', "\r\n");
    let digits = fs::read(sender.0.path("home/ledger.pub")).unwrap();
    for key in [pem.into_bytes(), format!("\u{feff}{saved}").into_bytes(), utf16(&saved), digits] {
        auditor.0.write("key", key);
        run(&auditor, "verify a.zip --key key", 0);
        run(&auditor, "verify bag --key key", 0);
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../key", auditor.0.path("bag/link")).unwrap();
        assert_eq!(line(&auditor, "verify bag --key key", 1)["fault"]["kind"], "unsafe");
    }
    assert!(run(&auditor, "verify key", 2).contains("not a ZIP"));
    assert!(run(&auditor, "key", 2).contains("no key"));
    assert!(!auditor.0.path("home").exists());
}

#[test]
fn a_bag_that_was_altered_and_signed_again_is_never_clean() {
    let (office, stranger) = (leaked(150), Office::new());
    unpack(&office, &export(&office));
    let read = |name: &str| fs::read_to_string(office.0.path(&format!("bag/{name}"))).unwrap();
    let replace = |name: &str, manifest: &str, content: &str| {
        let mended = read(manifest).replace(&sha256(read(name)), &sha256(content));
        office.0.write(&format!("bag/{name}"), content);
        mended
    };
    let fault = || line(&office, "verify bag", 1)["fault"]["kind"].clone();
    let (payload, tags) = ("manifest-sha256.txt", "tagmanifest-sha256.txt");
    let mended = replace("data/notice.txt", payload, "Nada aconteceu.");
    assert_eq!(fault(), "altered");
    let mended = replace(payload, tags, &mended);
    assert_eq!(fault(), "altered");
    office.0.write(&format!("bag/{tags}"), mended);
    assert_eq!(fault(), "signature");

    let forger = sigilo_core::Home::at(office.0.path(""));
    let (key, _) = sigilo_ledger::sign_manifest(&forger, read(tags).as_bytes()).unwrap();
    let mended = replace("signer.pem", tags, &sigilo_lgpd::bundle::pem(&key));
    office.0.write(
        "bag/signature.bin",
        sigilo_ledger::sign_manifest(&forger, mended.as_bytes()).unwrap().1,
    );
    office.0.write(&format!("bag/{tags}"), mended);
    assert_eq!(fault(), "other_key");
    let keyless = line(&stranger, &format!("verify {}", office.0.path("bag").display()), 2);
    assert_eq!(json!([keyless["fault"], keyless["clean"]]), json!([null, false]));
}

/// The stored files must never change.
#[test]
fn a_bundle_of_format_1_still_verifies() {
    let office = Office::new();
    for name in ["bundle.zip", "key.pem"] {
        office.0.write(name, fs::read(format!("{STORED}/{name}")).unwrap());
    }
    let verdict = line(&office, "verify bundle.zip --key key.pem", 0);
    let events = verdict["extracts"].as_array().unwrap().iter().map(|extract| &extract["events"]);
    assert_eq!(json!([verdict["files"], events.collect::<Vec<_>>()]), json!([15, [18, 2]]));
}
