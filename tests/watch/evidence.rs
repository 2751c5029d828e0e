//! The packets that are kept of novel flows.

use std::fs;
use std::io::Cursor;

use sha2::{Digest, Sha256};
use sigilo_egress::capture::{Progress, Recording, Source};
use sigilo_egress::synthetic::Traffic;

use crate::common::Scratch;

/// Evidence of a connection and of a lookup, made at `now`.
fn watched(now: std::time::Duration) -> Scratch {
    let (scratch, mut traffic) = (Scratch::new(), Traffic::default());
    traffic.now = now;
    traffic.exchange(
        "192.0.2.1",
        80,
        b"GET /private HTTP/1.1\r\nHost: 52998224725.a.example\r\n\r\n",
    );
    traffic.look_up("b.example", &[]);
    scratch.write("in.pcap", traffic.to_pcap());
    scratch.expect(1, "watch --read in.pcap --agent job");
    scratch
}

fn home_file(scratch: &Scratch, name: &serde_json::Value) -> std::path::PathBuf {
    scratch.path("home").join(name.as_str().unwrap())
}

#[test]
fn each_novel_event_proves_a_capture_of_headers_alone() {
    let scratch = watched(Traffic::default().now);
    let events = scratch.events("novel");
    assert_eq!(events.len(), 2);
    assert_eq!(events[0]["evidence"]["file"], events[1]["evidence"]["file"]);
    for (event, kept) in events.iter().zip([&[40; 4][..], &[28]]) {
        let evidence = &event["evidence"];
        let file = fs::read(home_file(&scratch, &evidence["file"])).unwrap();
        let [offset, length] =
            ["offset", "length"].map(|key| evidence[key].as_u64().unwrap() as usize);
        let section = file[offset..][..length].to_vec();
        let digest: String =
            Sha256::digest(&section).iter().map(|byte| format!("{byte:02x}")).collect();
        assert_eq!(evidence["sha256"], digest);
        let text = String::from_utf8_lossy(&section);
        assert!(text.contains(r#""agent":"job""#), "{text}");
        assert!(!text.contains("private") && !text.contains("52998224725"));

        let (mut recording, mut lengths) = (Recording::new(Cursor::new(section)), Vec::new());
        while recording.read(&mut |frame| lengths.push(frame.data.len())).unwrap()
            != Progress::Ended
        {}
        assert_eq!(lengths, kept);
    }
}

#[test]
fn prune_removes_it_with_the_last_event_that_refers_to_it() {
    let ten_days = std::time::Duration::from_secs(10 * 86_400);
    let scratch = watched(std::time::UNIX_EPOCH.elapsed().unwrap() - ten_days);
    let file = home_file(&scratch, &scratch.events("novel")[0]["evidence"]["file"]);
    scratch.expect(0, "prune");
    scratch.expect(0, "prune --retention 1d --dry-run");
    assert!(file.exists());

    let writer = fs::File::open(&file).unwrap();
    writer.lock().unwrap();
    scratch.expect(0, "prune --retention 1d");
    assert!(file.exists());
    writer.unlock().unwrap();
    scratch.expect(0, "prune --retention 1d");
    assert!(!file.exists());
}

#[test]
fn a_full_folder_costs_the_evidence_and_not_the_alert() {
    let scratch = watched(Traffic::default().now);
    let filler = fs::File::create(scratch.path("home/evidence/filler")).unwrap();
    filler.set_len(256 << 20).unwrap();
    let ran = scratch.expect(1, "watch --read in.pcap");
    assert_eq!(ran.stderr.matches("evidence folder is full").count(), 1, "{}", ran.stderr);
    let kept = scratch.events("novel").into_iter().map(|event| event["evidence"].is_object());
    assert_eq!(kept.collect::<Vec<_>>(), [true, false, true, false]);
}
