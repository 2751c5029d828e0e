use sigilo_egress::synthetic::{Traffic, client_hello};

use crate::{Scratch, samples};

#[test]
fn a_truncated_capture_gives_what_was_read_and_then_an_error() {
    let (scratch, [_, (_, whole)]) = (Scratch::trained(), samples::samples());
    scratch.write("cut.pcap", &whole[..whole.len() - 20]);
    let ran = scratch.expect(2, "watch --json --read cut.pcap");
    ran.says("cannot read cut.pcap: it is truncated after 52 whole packets");
    assert_eq!((ran.lines("novel").len(), ran.lines("summary").len()), (1, 1));
    scratch.expect(2, "watch --learn --read cut.pcap");
    scratch.expect(0, "watch --read novel.pcap");
}

#[test]
fn what_is_no_capture_is_not_reported_as_clean() {
    let scratch = Scratch::with_samples();
    scratch.write("notes.txt", "some notes");
    scratch.write("empty", "");
    for (name, words) in [("notes.txt", "not a pcap"), ("empty", "is empty"), ("gone", "read gone")]
    {
        let ran = scratch.expect(2, &format!("watch --read {name}"));
        ran.says(words);
        assert_eq!(ran.stdout, "");
    }
    scratch.write("header.pcap", Traffic::default().to_pcap());
    scratch.expect(0, "watch --read header.pcap").says("nothing was checked");
}

#[test]
fn an_unsupported_link_type_is_named() {
    let (scratch, [(_, mut capture), _]) = (Scratch::with_samples(), samples::samples());
    capture[20] = 127;
    scratch.write("radio.pcap", capture);
    scratch.expect(2, "watch --read radio.pcap").says("127 (IEEE802_11_RADIO) is not supported");
}

#[test]
fn a_short_snap_length_is_named_and_teaches_no_address() {
    let (scratch, mut traffic) = (Scratch::with_samples(), Traffic::default());
    traffic.exchange("192.0.2.1", 443, &client_hello("a.example"));
    for snap_length in [40, 54, 96, 1000] {
        scratch.write("short.pcap", traffic.to_clipped_pcap(snap_length));
        scratch.expect(2, "watch --learn --read short.pcap").says("snap length is too short");
        assert!(!scratch.read("home/baseline.txt").contains("192.0.2.1"));
    }
}

#[test]
fn a_missing_or_bad_baseline_stops_the_run() {
    let scratch = Scratch::with_samples();
    let watch = "watch --baseline team.txt --read usual.pcap";
    scratch.expect(2, watch).says("team.txt does not exist");
    scratch.write("team.txt", "sigilo-baseline 1\n\na - a.example https tcp\n");
    scratch.expect(2, watch).says("team.txt: line 3: a port is a number");
    scratch.write("team.txt", "sigilo-baseline 2\n");
    scratch.expect(2, watch).says("format 2 is newer");
}

#[test]
fn the_output_never_overwrites_an_input() {
    let scratch = Scratch::trained();
    for output in ["./usual.pcap", "home/baseline.txt"] {
        scratch.expect(2, &format!("watch --read usual.pcap -o {output}")).says("would overwrite");
    }
    scratch.expect(0, "watch --read usual.pcap");
}

#[test]
fn a_bad_setting_is_named() {
    let scratch = Scratch::with_samples();
    for (setting, words) in [
        ("learn_for = \"a day\"", "as in 30d"),
        ("from = [\"~/state\"]", "full path"),
        ("open = [\"two words\"]", "`open` in [watch]"),
    ] {
        scratch.write("home/sigilo.toml", format!("[watch]\n{setting}\n"));
        scratch.expect(2, "watch --read usual.pcap").says(words);
    }
}
