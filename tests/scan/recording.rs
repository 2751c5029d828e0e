//! What `scan --record` leaves in the ledger.

use super::*;

impl Folder {
    fn events(&self, kind: &str) -> Vec<Value> {
        let stdout = self.run(0, &format!("events --json --type {kind}")).stdout;
        text(&stdout).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

#[test]
fn every_file_is_recorded_and_its_subjects_refer_to_it() {
    let cpfs: Vec<_> = (0..150).map(cpf).collect();
    let leak: String = cpfs.iter().map(|cpf| format!("13/04/2026 10:00:00 for {cpf}\n")).collect();
    let folder = Folder::with([
        ("logs/a-529.982.247-25.gz", gzip(leak.repeat(2))),
        ("logs/clean", b"abc".to_vec()),
        ("logs/export", b"PK\x03\x04\x14\0".to_vec()),
        ("wanted", cpfs[149].clone().into()),
    ]);
    folder.run(2, "scan --record --server hr logs absent");
    let spellings = cpfs.iter().flat_map(|cpf| [cpf.clone(), cpf.replace(['.', '-'], "")]);
    let values: Vec<_> = spellings.chain(["529.982.247-25".into()]).collect();
    stored::assert_holds_none(&folder.path("home"), &values);

    let [leaked, clean, refused, absent] = &folder.events("scan")[..] else { panic!() };
    let root = folder.0.path().canonicalize().unwrap();
    assert_eq!(leaked["path"], root.join("logs/a-[CPF].gz").to_str().unwrap());
    assert_eq!([&leaked["findings"][0]["count"], &leaked["subject_records"]], [300, 150]);
    assert_eq!([&leaked["earliest"], &leaked["server"]], ["2026-04-13T10:00:00Z", "hr"]);
    assert_eq!(clean["sha256"], "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    assert!(refused["sha256"].is_string() && refused["error"].is_string());
    assert!(absent["sha256"].is_null() && absent["error"].is_string());
    assert_ne!(leaked["known_as"], clean["known_as"]);

    let exposed = folder.events("exposed");
    assert!(exposed.iter().all(|event| event["refers_to"][0] == leaked["known_as"]));
    let subjects = exposed.iter().flat_map(|event| event["subjects"].as_array().unwrap());
    assert_eq!((subjects.count(), folder.events("stop").len()), (150, 1));
    let wanted = fs::File::open(folder.path("wanted")).unwrap();
    let found = folder.sigilo("events --json --subject -").stdin(wanted).output().unwrap();
    assert_eq!(text(&found.stdout).matches("\"exposed\"").count(), 1);
    folder.run(0, "verify");
}

#[test]
fn a_scan_that_cannot_be_recorded_fails() {
    Folder::with([("home", "a file is in the way"), ("log", LEAK)])
        .fails("scan --record log", "home");

    let folder = Folder::with([("log", LEAK.repeat(20_000))]);
    let mut command = folder.sigilo("scan --record --json log");
    let mut scan = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(scan.stdout.take());
    assert_eq!(scan.wait().unwrap().code(), Some(2));
    assert!(folder.events("stop").is_empty());
}
