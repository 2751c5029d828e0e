use std::io::{self, Cursor, ErrorKind, Read, Write};
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use sigilo_egress::capture::{CaptureError, Progress, Recording, Source};
use sigilo_egress::synthetic::Traffic;

/// The time, link type and bytes of a frame.
type Kept = (Duration, u16, Vec<u8>);

fn read(input: impl Read + 'static) -> (Vec<Kept>, Result<(), CaptureError>) {
    let (mut recording, mut frames) = (Recording::new(input), Vec::new());
    loop {
        match recording.read(&mut |frame| frames.push((frame.time, frame.link, frame.data.into())))
        {
            Ok(Progress::Ended) => return (frames, Ok(())),
            Ok(_) => {}
            Err(error) => return (frames, Err(error)),
        }
    }
}

fn sample() -> (Vec<u8>, Vec<Kept>) {
    let mut traffic = Traffic::default();
    traffic.look_up("a.example", &[("a.example", "192.0.2.1")]);
    traffic.exchange("192.0.2.1", 80, b"GET / HTTP/1.0\r\n\r\n");
    let frames = traffic.frames().map(|frame| (frame.time, frame.link, frame.data.into()));
    (traffic.to_pcap(), frames.collect())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A section with an Ethernet interface that counts microseconds and a raw one that counts
/// 1024ths of a second, a malformed name block, a frame from each interface and an untimed one.
fn pcapng(big_endian: bool, first_frame: &[u8]) -> Vec<u8> {
    let word = |word: u32| if big_endian { word.to_be_bytes() } else { word.to_le_bytes() };
    let pair = |one: u32, two: u32| if big_endian { one << 16 | two } else { two << 16 | one };
    let block = |kind: u32, words: &[u32], data: &[u8]| {
        let mut body: Vec<u8> = words.iter().copied().flat_map(word).chain(data.to_vec()).collect();
        body.resize(body.len().next_multiple_of(4), 0);
        let length = word(12 + body.len() as u32);
        [&word(kind)[..], &length, &body, &length].concat()
    };
    let length = first_frame.len() as u32;
    [
        block(0x0a0d_0d0a, &[0x1a2b_3c4d, pair(1, 0), u32::MAX, u32::MAX], &[]),
        block(1, &[pair(1, 0), 0], &[]),
        block(1, &[pair(101, 0), 0, pair(9, 1)], &[0x8a, 0, 0, 0, 0, 0, 0, 0]),
        block(4, &[u32::MAX], &[]),
        block(6, &[0, 0, 1_500_000, length, length], first_frame),
        block(6, &[1, 0, 2560, 3, 3], b"raw"),
        block(3, &[6], b"simple"),
    ]
    .concat()
}

/// A pipe that gives a byte at a time, and has nothing in between.
struct Trickle(Cursor<Vec<u8>>, bool);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        if self.1 { Err(ErrorKind::WouldBlock.into()) } else { self.0.read(&mut buffer[..1]) }
    }
}

#[test]
fn reads_plain_or_gzipped_at_any_pace() {
    let (pcap, expected) = sample();
    let two_members = [gzip(&pcap[..100]), gzip(&pcap[100..])].concat();
    for bytes in [gzip(&pcap), two_members, pcap] {
        for (frames, outcome) in
            [read(Cursor::new(bytes.clone())), read(Trickle(Cursor::new(bytes), false))]
        {
            outcome.unwrap();
            assert_eq!(frames, expected);
        }
    }
}

#[test]
fn reads_big_endian_pcap_with_nanoseconds() {
    let words = [0xa1b2_3c4d, 0x0002_0004, 0, 0, 65_535, 101, 7, 9, 2, 2];
    let (frames, _) =
        read(Cursor::new([words.map(u32::to_be_bytes).concat(), b"ip".into()].concat()));
    assert_eq!(frames, [(Duration::new(7, 9), 101, b"ip".to_vec())]);
}

#[test]
fn reads_pcapng_with_mixed_interfaces_byte_orders_and_huge_frames() {
    let frame = vec![7; 300_001];
    let (frames, outcome) =
        read(Cursor::new([pcapng(true, &frame), pcapng(false, &frame)].concat()));
    outcome.unwrap();
    let section = [
        (Duration::from_millis(1500), 1, frame),
        (Duration::from_millis(2500), 101, b"raw".into()),
        (Duration::from_millis(2500), 1, b"simple".into()),
    ];
    assert!(frames == [section.clone(), section].concat());
}

#[test]
fn a_cut_gives_the_whole_frames_before_it_and_an_error() {
    let (pcap, expected) = sample();
    let mut ends = vec![24];
    expected.iter().for_each(|(_, _, data)| ends.push(ends[ends.len() - 1] + 16 + data.len()));
    for cut in 24..pcap.len() {
        let (frames, outcome) = read(Cursor::new(pcap[..cut].to_vec()));
        let whole = ends.iter().filter(|end| **end <= cut).count() - 1;
        assert_eq!(frames, expected[..whole]);
        match outcome {
            Ok(()) => assert!(ends.contains(&cut)),
            Err(error) => assert!(matches!(error, CaptureError::Truncated(n) if n == whole as u64)),
        }
    }
    let gzipped = gzip(&pcap);
    for cut in 2..gzipped.len() {
        let (frames, outcome) = read(Cursor::new(gzipped[..cut].to_vec()));
        assert!(expected.starts_with(&frames));
        assert!(matches!(outcome, Err(CaptureError::Truncated(_))), "{cut}: {outcome:?}");
    }
}

#[test]
fn tells_empty_foreign_and_damaged_files_apart() {
    let error = |bytes: &[u8]| read(Cursor::new(bytes.to_vec())).1.unwrap_err();
    assert!(matches!(error(b""), CaptureError::Empty));
    assert!(matches!(error(b"hi"), CaptureError::NotACapture));
    assert!(matches!(error(&gzip(b"a log, not a capture")), CaptureError::NotACapture));
    assert!(matches!(error(&[&sample().0[..], &[0xff; 40]].concat()), CaptureError::Damaged(10)));
}

#[test]
fn damage_never_yields_more_bytes_than_the_file_has() {
    let mut random = fastrand::Rng::with_seed(6);
    for sound in [sample().0, pcapng(true, b"frame"), pcapng(false, b"frame")] {
        for _ in 0..3000 {
            let mut bytes = sound.clone();
            for _ in 0..random.usize(1..4) {
                let (at, any) = (random.usize(..bytes.len()), random.u8(..));
                bytes[at] = random.choice([0, 1, 4, 9, 0xff, any]).unwrap();
            }
            let (frames, _) = read(Cursor::new(bytes));
            assert!(frames.iter().map(|(_, _, data)| data.len()).sum::<usize>() < sound.len());
        }
    }
}
