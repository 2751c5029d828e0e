//! Seeded properties of reading, masking and locating.

use std::io::{self, Read};

use base64::Engine;
use fastrand::Rng;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use sigilo_redact::Redactor;
use sigilo_scan::{Masker, ReadError, Scanner};

const LINES: [&str; 9] = [
    "2027-01-02T10:00:00Z começou às dez\n",
    "2027-01-02T10:00:01Z recusado: 529.982.247-25 não consta\n",
    "{\"cpf\":11144477735,\"email\":\"ana@example.com\",\"time\":\"2027-01-03T00:00:00Z\"}\n",
    "{\n  \"nome\": \"Zélia Prado\",\n  \"senha\": \"tigre-42\"\n}\n",
    "[{\"ts\":1798894800,\"m\":\"a \\\"b\\\" \\\\\",\"ssn\":\"123-45-1029\"}]\n",
    "\tat main (app.js:10)\r\n",
    "\x1b[31merro\x1b[0m 🙂\n",
    "\n",
    "ok\n",
];

/// Gives its bytes in pieces of random size.
struct Trickle<'a>(&'a [u8], Rng);

impl Read for Trickle<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let length = self.1.usize(1..200).min(room.len());
        self.0.read(&mut room[..length])
    }
}

fn log(random: &mut Rng, lines: usize) -> String {
    (0..lines).map(|_| LINES[random.usize(..LINES.len())]).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, Default::default()).read_to_end(&mut packed).unwrap();
    packed
}

fn mask(source: impl Read) -> Result<Vec<u8>, ReadError> {
    let mut masker = Masker::open(&Redactor::default(), source)?;
    while masker.advance()? {}
    Ok(masker.take(<[u8]>::to_vec))
}

fn findings(source: impl Read) -> Vec<(String, u64, Option<jiff::Timestamp>)> {
    let mut found = Vec::new();
    let report = Scanner::new(Redactor::default()).unwrap().read(source, |finding| {
        found.push((finding.rule.id().to_owned(), finding.line, finding.time));
    });
    assert_eq!(report.counts.findings, found.len() as u64);
    found
}

#[test]
fn results_depend_on_neither_packing_nor_the_size_of_reads() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let text = log(&mut random, if seed == 0 { 20_000 } else { 40 });
        let expected = findings(text.as_bytes());
        let masked = Redactor::default().redact(&text).into_owned();
        let lines: Vec<_> = masked.split('\n').collect();
        assert!(!expected.is_empty());
        assert!(expected.iter().all(|(_, line, _)| lines[*line as usize - 1].contains('[')));
        let wide = |bytes: fn(u16) -> [u8; 2]| {
            format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect::<Vec<_>>()
        };
        let packed = zstd::encode_all(&wide(u16::to_le_bytes)[..], 1).unwrap();
        let mut mixed = Vec::new();
        for part in text.as_bytes().chunks(random.usize(50..900)) {
            mixed.extend(match random.u8(..3) {
                0 => gzip(part),
                1 => zstd::encode_all(part, 1).unwrap(),
                _ => part.to_vec(),
            });
        }
        let wide = [wide(u16::to_le_bytes), wide(u16::to_be_bytes)];
        for bytes in [text.clone().into(), packed, mixed].into_iter().chain(wide) {
            assert!(findings(Trickle(&bytes, random.fork())) == expected, "seed {seed}");
            assert!(
                mask(Trickle(&bytes, random.fork())).unwrap() == masked.as_bytes(),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn each_docker_stream_is_masked_as_if_it_were_a_file() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let texts = [(); 2].map(|()| format!("ok\n{}", log(&mut random, 30)));
        let record = |log: &str, stream: usize| {
            format!("{}\n", json!({"log": log, "stream": stream.to_string()}))
        };
        let (mut file, mut rests) = (record("\n", 2), [&texts[0][..], &texts[1][..]]);
        while rests != ["", ""] {
            let stream = random.usize(..2);
            let rest = rests[stream];
            let line = rest.find('\n').map_or(0, |end| end + 1);
            let (piece, rest) =
                rest.split_at(rest.floor_char_boundary(random.usize(..50).min(line)));
            file += &record(piece, stream);
            rests[stream] = rest;
        }
        let masked = String::from_utf8(mask(file.as_bytes()).unwrap()).unwrap();
        assert_eq!(masked.lines().count(), file.lines().count());
        let mut joined = [String::new(), String::new(), String::new()];
        for record in masked.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            let stream: usize = record["stream"].as_str().unwrap().parse().unwrap();
            joined[stream] += record["log"].as_str().unwrap();
        }
        assert_eq!(
            joined[..2],
            texts.clone().map(|text| Redactor::default().redact(&text).into_owned())
        );
        let apart: usize = texts.iter().map(|text| findings(text.as_bytes()).len()).sum();
        assert_eq!(findings(file.as_bytes()).len(), apart, "seed {seed}");
        assert_eq!(findings(masked.as_bytes()), []);
    }
}

#[test]
fn damaged_records_keep_their_lines_and_never_panic() {
    let starts = [
        "{\"log\":\"a 529.982.247-25\\n\",\"stream\":\"stdout\",\"attrs\":{\"email\":\"a@example.com\"}}\n",
        "2027-01-02T10:00:00Z stdout P a 529.982.\n2027-01-02T10:00:00Z stdout F 247-25\n",
        "{\"MESSAGE\":[99,112,102,10,255],\"_PID\":\"1\"}\n{\"MESSAGE\":\"senha=é1234\",\"_LINE_BREAK\":\"line-max\"}\n",
        "Date,Content\n2027-01-02T10:00:00Z,\"{\"\"cpf\"\":\n 52998224725}\"\n",
        LINES[4],
    ];
    let feeds = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte == b'\n').count();
    for seed in 0..600 {
        let mut random = Rng::with_seed(seed);
        let mut bytes = starts[seed as usize % starts.len()].repeat(12).into_bytes();
        for _ in 0..12 {
            let at = random.usize(..bytes.len());
            bytes[at] = *random.choice(b"\n\"\\{}[]:, 0\xC3\xFF\0").unwrap();
        }
        let masked = mask(&bytes[..]).unwrap();
        assert_eq!(feeds(&masked), feeds(&bytes), "seed {seed}");
        let found = findings(&bytes[..]);
        assert_eq!(found.is_empty(), masked == bytes, "seed {seed}");
        assert!(found.is_sorted_by_key(|(_, line, _)| *line), "seed {seed}");
    }
}

#[test]
fn a_quiet_writer_or_very_many_do_not_hold_the_others_back() {
    let busy = "2027-01-02T10:00:00Z stdout F cpf 529.982.247-25\n".repeat(60_000);
    let quiet = format!("2027-01-02T10:00:00Z stderr P never ended\n{busy}");
    let entry = |pid: u32| format!("{{\"MESSAGE\":\"cpf 529.982.247-25\",\"_PID\":\"{pid}\"}}\n");
    for file in [quiet, (0..300).map(entry).collect()] {
        let mut masker = Masker::open(&Redactor::default(), file.as_bytes()).unwrap();
        let mut masked = Vec::new();
        while masker.advance().unwrap() {
            masker.take(|text| masked.extend_from_slice(text));
        }
        assert!(!masked.is_empty());
        masker.take(|text| masked.extend_from_slice(text));
        assert!(masked == file.replace("529.982.247-25", "[CPF]").as_bytes());
    }
}

#[test]
fn an_archive_cut_anywhere_is_a_problem_and_still_has_its_digest() {
    let text = log(&mut Rng::with_seed(1), 30);
    let scanner = Scanner::new(Redactor::default()).unwrap().with_digests();
    for whole in [gzip(text.as_bytes()), zstd::encode_all(text.as_bytes(), 1).unwrap()] {
        for end in 4..=whole.len() {
            let report = scanner.read(&whole[..end], |_| {});
            assert_eq!(
                matches!(report.problem, Some(ReadError::Damaged(_))),
                end < whole.len(),
                "{end}"
            );
            assert_eq!(report.sha256, Some(Sha256::digest(&whole[..end]).into()));
        }
    }
}

#[test]
fn any_mixture_of_formats_gives_the_same_however_it_is_read() {
    let encoded =
        base64::engine::general_purpose::STANDARD.encode(gzip(LINES[1].repeat(3).as_bytes()));
    let parts: [Vec<u8>; 12] = [
        LINES[0].into(),
        LINES[3].into(),
        "02/01/2026 10:00:00 cpf 529.982.247-25\n".into(),
        "13/01/2026 10:00:00 H4sI BZh PK (\n".into(),
        format!("data=\"{encoded}\"\n").into(),
        format!("{}\n{}\n", &encoded[..60], &encoded[60..]).into(),
        gzip(LINES[2].as_bytes()),
        "a.log:2027-01-02T10:00:00Z stdout P a 529.982.\na.log:2027-01-02T10:00:00Z stdout F 247-25\n".into(),
        "{\"log\":\"a 529.982.247-25\\n\",\"stream\":\"stdout\"}\n".into(),
        "\x1e{\"A\":[7,97,64,101,120,46,99,111,109],\"__REALTIME_TIMESTAMP\":\"1798884000000000\"}\n".into(),
        "__REALTIME_TIMESTAMP=1798884000000000\nMESSAGE\n\x10\0\0\0\0\0\0\0a\n529.982.247-25\n\n".into(),
        "2027-01-02T10:00:00Z stderr F ok\n".into(),
    ];
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let mut bytes = b"started\n".to_vec();
        for _ in 0..12 {
            bytes.extend(random.choice(&parts).unwrap());
        }
        let masked = mask(&bytes[..]).unwrap();
        assert!(!String::from_utf8_lossy(&masked).contains("529."), "seed {seed}");
        assert_eq!(findings(&masked[..]), [], "seed {seed}");
        assert!(mask(Trickle(&bytes, random.fork())).unwrap() == masked, "seed {seed}");
        assert_eq!(findings(Trickle(&bytes, random.fork())), findings(&bytes[..]), "seed {seed}");
        for _ in 0..6 {
            let at = random.usize(..bytes.len());
            bytes[at] = *random.choice(b"\n\"\\{}[]:= 0\xC3\xFF\0").unwrap();
        }
        bytes.truncate(random.usize(..bytes.len()));
        let found = findings(Trickle(&bytes, random.fork()));
        assert!(found.is_sorted_by_key(|(_, line, _)| *line), "seed {seed}");
    }
}

/// Gives its bytes in pieces of this size.
struct Pieces<'a>(&'a [u8], usize);

impl Read for Pieces<'_> {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let length = self.1.min(room.len());
        self.0.read(&mut room[..length])
    }
}

#[test]
fn everybody_in_a_long_run_of_base64_is_counted_at_any_size_of_reads() {
    let people: String =
        (0..20_000).map(|number| format!("sent to p{number}@example.com\n")).collect();
    let text = format!("body={} ok\n", base64::engine::general_purpose::STANDARD.encode(people));
    let scanner = Scanner::new(Redactor::default()).unwrap();
    let [small, large] =
        [7_001, 128 << 10].map(|size| scanner.read(Pieces(text.as_bytes(), size), |_| {}));
    assert_eq!(small.counts.findings, large.counts.findings);
    assert!(small.counts.findings >= 20_000, "{}", small.counts.findings);
    assert_eq!(mask(text.as_bytes()).unwrap(), b"body=[EMAIL] ok\n");
}

#[test]
fn the_size_of_reads_does_not_decide_when_a_cut_record_is_given_up() {
    let record = |stream: &str, log: &str| {
        format!(
            "{{\"log\":{},\"stream\":\"{stream}\",\"time\":\"2027-01-02T10:00:00Z\"}}\n",
            json!(log)
        )
    };
    let other = record("stdout", &("a".repeat(8000) + "\n"));
    let is_joined = |between: usize, size: usize| {
        let (first, second) = (record("stderr", "doc 529.982."), record("stderr", "247-25 ok\n"));
        let text = [other.clone(), first, other.repeat(between), second, other.repeat(40)].concat();
        let masked = mask(Pieces(text.as_bytes(), size)).unwrap();
        memchr::memmem::find(&masked, b"[CPF]").is_some()
    };
    for (between, expected) in [(400, true), (515, false)] {
        assert_eq!([9_001, 100_000, 128 << 10].map(|size| is_joined(between, size)), [expected; 3]);
    }
}
