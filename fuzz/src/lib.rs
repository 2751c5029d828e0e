//! What the fuzz targets share.

use std::io::{self, Read};
use std::path::PathBuf;
use std::{env, fs};

use sigilo_redact::Redactor;

/// Writes a target's first inputs into the folder that `fuzz/run` names.
pub fn sow(seeds: impl IntoIterator<Item: AsRef<[u8]>>) {
    let Some(folder) = env::var_os("SIGILO_FUZZ_SEEDS").map(PathBuf::from) else { return };
    for (number, seed) in seeds.into_iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
}

/// The rules' own examples, and the scanner's test cases.
pub fn log_lines() -> Vec<String> {
    let redactor = Redactor::default();
    let specs = redactor.rules().iter().map(|rule| rule.spec());
    let examples = specs.flat_map(|spec| &spec.examples).map(String::as_str);
    let cases = [
        include_str!("../../crates/redact/tests/cases/carriers.txt"),
        include_str!("../../crates/redact/tests/cases/prose.txt"),
    ];
    let lines = examples.chain(cases.into_iter().flat_map(str::lines));
    let lines = lines.filter(|line| !line.starts_with("# ")).map(filled);
    lines.map(|line| line.replace(['«', '»'], "").replace('⏎', "\n").replace('␛', "\x1b")).collect()
}

/// With something for each `<hex:32>` and the like.
fn filled(example: &str) -> String {
    let fill = |part: &str| {
        let (inside, rest) = part.split_once('>')?;
        let (kind, length) = inside.split_once(':')?;
        let letters = match kind {
            "digits" => "7391502846",
            "upper" | "HEX" => "F3A7C2E6B5D4",
            _ => "f3a9c1b0e2d74865",
        };
        Some(letters.chars().cycle().take(length.parse().ok()?).collect::<String>() + rest)
    };
    let mut parts = example.split('<');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| text + &fill(part).unwrap_or_else(|| format!("<{part}")))
}

/// Gives its bytes in pieces of 1 to 16. Each piece's first byte sets its size, so the fuzzer steers that too.
#[derive(Debug)]
pub struct Pieces<'a>(pub &'a [u8]);

impl<'a> Iterator for Pieces<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let size = 1 + usize::from(self.0.first()? % 16);
        self.0.split_off(..size.min(self.0.len()))
    }
}

/// A reader that owns its bytes and gives at most 37 at a time.
pub fn trickle(bytes: &[u8]) -> impl Read + use<> {
    struct Trickle(io::Cursor<Vec<u8>>);

    impl Read for Trickle {
        fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
            self.0.by_ref().take(37).read(room)
        }
    }
    Trickle(io::Cursor::new(bytes.to_vec()))
}

/// Equality that shows bytes as text when it fails.
#[track_caller]
pub fn assert_same(left: &[u8], right: &[u8], otherwise: &str) {
    assert!(left == right, "{otherwise}:\n{}\n{}", left.escape_ascii(), right.escape_ascii());
}

/// A path for this process's files, inside the folder that `fuzz/run` makes and removes.
pub fn scratch(name: &str) -> PathBuf {
    env::temp_dir().join(format!("sigilo-fuzz-{}-{name}", std::process::id()))
}
