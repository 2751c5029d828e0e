//! Edits to a stored bundle: none verifies as intact unless the files are still the signed ones.
//!
//! An input's first byte picks the ZIP itself or one of its files, and [`edited`] reads the rest.

#![no_main]

#[path = "../../../crates/testing/src/unzip.rs"]
mod unzip;

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::LazyLock;

use rawzip::ZipArchiveWriter;
use sigilo_fuzz::{scratch, sow};
use sigilo_ledger::{Extract, PublicKey};
use sigilo_lgpd::bundle::{parse_key, verify};

type Files = BTreeMap<String, Vec<u8>>;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/incident/bundle-1/bundle.zip");
static ZIP: LazyLock<Vec<u8>> = LazyLock::new(|| std::fs::read(STORED).unwrap());
static FILES: LazyLock<Files> = LazyLock::new(|| unzip::files(STORED));
static KEY: LazyLock<PublicKey> =
    LazyLock::new(|| parse_key(include_str!("../../../tests/incident/bundle-1/key.pem")).unwrap());

libfuzzer_sys::fuzz_target!(
    init: {
        assert!(is_intact(&ZIP) && is_intact(&zipped(&FILES)));
        sow((0..32).map(|pick| [pick, 30, 0, 0, 1, 1, b'0']));
    },
    |input: &[u8]| {
        let Some((&pick, edits)) = input.split_first() else { return };
        let Some((name, genuine)) = FILES.iter().nth(pick.into()) else {
            if is_intact(&edited(&ZIP, edits)) {
                assert!(unzip::files(scratch("bundle.zip")) == *FILES, "a changed ZIP passes");
            }
            return;
        };
        let (mut files, content) = (FILES.clone(), edited(genuine, edits));
        if name.ends_with(".extract") {
            proves_nothing_new(genuine, &content);
        }
        files.insert(name.clone(), content);
        assert_eq!(is_intact(&zipped(&files)), files == *FILES, "{name} is misjudged");
    }
);

/// An edit is three bytes of distance from the end, where a ZIP has its directory, how many bytes go, how many come,
/// and those.
fn edited(original: &[u8], mut edits: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    while let [low, middle, high, removed, added, rest @ ..] = edits {
        let distance = u32::from_le_bytes([*low, *middle, *high, 0]) as usize;
        let at = bytes.len() - distance % (bytes.len() + 1);
        let new;
        (new, edits) = rest.split_at(rest.len().min((*added).into()));
        bytes.splice(at..bytes.len().min(at + usize::from(*removed)), new.iter().copied());
    }
    bytes
}

fn is_intact(zip: &[u8]) -> bool {
    std::fs::write(scratch("bundle.zip"), zip).unwrap();
    verify(&scratch("bundle.zip"), &[*KEY]).is_ok_and(|verdict| verdict.is_clean())
}

/// The exporter could sign an edited extract, so it has to hold on its own.
fn proves_nothing_new(genuine: &[u8], edited: &[u8]) {
    let events = |extract| -> Result<Vec<_>, _> {
        Extract::new(extract).map(|event| event.map(|event| format!("{event:?}"))).collect()
    };
    let genuine = events(genuine).unwrap();
    let proved = events(edited).unwrap_or_default();
    assert!(proved.iter().all(|event| genuine.contains(event)), "a false event is proved");
}

fn zipped(files: &Files) -> Vec<u8> {
    let mut zip = ZipArchiveWriter::new(Vec::new());
    for (name, content) in files {
        let (mut entry, config) = zip.new_file(name.as_str()).start().unwrap();
        let mut data = config.wrap(&mut entry);
        data.write_all(content).unwrap();
        let descriptor = data.finish().unwrap().1;
        entry.finish(descriptor).unwrap();
    }
    zip.finish().unwrap()
}
