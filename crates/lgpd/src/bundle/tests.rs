use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rawzip::path::EntryPath;
use rawzip::{CompressionMethod, ZipArchiveWriter};
use sigilo_core::event::{Body, Code, Event};
use sigilo_core::{Home, Origin};
use sigilo_ledger::{Ledger, PublicKey, home_key, write_extract};
use tempfile::TempDir;

use super::bag::Bag;
use super::package::Package;
use super::*;

type Files = Vec<(String, Vec<u8>)>;

struct Desk {
    folder: TempDir,
    home: Home,
    extract: Vec<u8>,
}

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (home, mut extract) = (Home::at(folder.path().join("home")), Vec::new());
        let mut ledger = Ledger::open(&home).unwrap();
        let alive = Event::now(&Origin::default(), Body::Alive { what: Code::parse("genuine") });
        ledger.append(&[alive.clone(), alive.clone(), alive]).unwrap();
        write_extract(&ledger, [2], &mut extract).unwrap();
        Self { folder, home, extract }
    }

    fn key(&self) -> PublicKey {
        home_key(&self.home).unwrap()
    }

    fn sealed(&self, more: &[(&str, String)]) -> Vec<u8> {
        let mut bag = Bag::new(Vec::new(), "bag", Timestamp::now());
        bag.add("report.pdf", "%PDF").unwrap();
        bag.add("evidence/1/a.extract", &self.extract).unwrap();
        let info = [&[(EXTRACT_LABEL, "data/evidence/1/a.extract".into())], more].concat();
        bag.seal(&self.home, &info).unwrap()
    }

    fn put(&self, zip: &[u8]) -> PathBuf {
        let path = self.folder.path().join("bundle.zip");
        fs::write(&path, zip).unwrap();
        path
    }

    fn verify(&self, zip: &[u8]) -> Result<Verdict, Error> {
        verify(&self.put(zip), &[self.key()])
    }

    fn fault(&self, zip: &[u8]) -> FaultKind {
        self.verify(zip).unwrap().fault.unwrap().kind
    }

    fn files(&self) -> Files {
        unpacked(&self.put(&self.sealed(&[])))
    }
}

fn unpacked(path: &Path) -> Files {
    let Ok(package) = Package::open(path) else { panic!("not a bag") };
    let read = |name: &String| {
        let mut content = Vec::new();
        package.read(name).unwrap().read_to_end(&mut content).unwrap();
        (name.clone(), content)
    };
    package.names.iter().map(read).collect()
}

/// Stored, and under the names exactly as they are given.
fn zipped(files: &Files) -> Vec<u8> {
    let mut zip = ZipArchiveWriter::new(Vec::new());
    for (name, content) in files {
        let (mut entry, config) =
            zip.new_file(EntryPath::verbatim(name.as_bytes())).start().unwrap();
        let mut out = config.wrap(&mut entry);
        out.write_all(content).unwrap();
        let (_, descriptor) = out.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    zip.finish().unwrap()
}

fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let at = random.usize(..bytes.len());
    match random.u8(..4) {
        0 => bytes.insert(at, random.u8(..)),
        1 => _ = bytes.remove(at),
        2 => bytes.truncate(at),
        _ => bytes[at] ^= 1 << random.u8(..8),
    }
}

#[test]
fn only_a_key_from_outside_makes_a_bundle_clean() {
    let desk = Desk::new();
    let path = desk.put(&desk.sealed(&[]));
    let verdict = verify(&path, &[Desk::new().key(), desk.key()]).unwrap();
    assert!(verdict.is_clean() && verdict.extracts[0].trusted);
    assert_eq!((verdict.files, verdict.extracts[0].events), (9, 1));
    let keyless = verify(&path, &[]).unwrap();
    assert!(keyless.fault.is_none() && !keyless.is_clean());
    assert_eq!(
        verify(&path, &[Desk::new().key()]).unwrap().fault.unwrap().kind,
        FaultKind::OtherKey
    );
}

#[test]
fn any_change_to_any_file_is_caught() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(8));
    let genuine = desk.files();
    assert!(desk.verify(&zipped(&genuine)).unwrap().is_clean());
    for round in 0..60 * genuine.len() {
        let (mut files, victim) = (genuine.clone(), round % genuine.len());
        match round / genuine.len() {
            0 => _ = files.remove(victim),
            1 => files[victim].0 += "x",
            2 => files[victim].1.push(b'\n'),
            3 => files.push(files[victim].clone()),
            4 => files.push((format!("{}.bak", files[victim].0), Vec::new())),
            _ => mutate(&mut files[victim].1, &mut random),
        }
        assert!(
            desk.verify(&zipped(&files)).unwrap().fault.is_some(),
            "{round}: {}",
            genuine[victim].0
        );
    }
}

#[test]
fn a_changed_zip_passes_only_if_it_unpacks_to_the_same_files() {
    let (desk, mut random) = (Desk::new(), fastrand::Rng::with_seed(8));
    let zip = desk.sealed(&[]);
    let (genuine, mut refused) = (unpacked(&desk.put(&zip)), 0);
    for _ in 0..1000 {
        let mut changed = zip.clone();
        mutate(&mut changed, &mut random);
        match desk.verify(&changed).is_ok_and(|verdict| verdict.is_clean()) {
            true => assert_eq!(unpacked(&desk.put(&changed)), genuine),
            false => refused += 1,
        }
    }
    assert!(refused > 900, "{refused}");
}

#[test]
fn the_signer_cannot_vouch_for_a_false_event_or_a_missing_proof() {
    let mut desk = Desk::new();
    let verdict = desk.verify(&desk.sealed(&[(UNPROVED_LABEL, "abc".into())])).unwrap();
    assert!(verdict.fault.is_none() && !verdict.is_clean());
    assert_eq!(desk.fault(&desk.sealed(&[(EXTRACT_LABEL, "data/b".into())])), FaultKind::Missing);
    desk.extract = str::from_utf8(&desk.extract).unwrap().replace("genuine", "made up").into();
    assert_eq!(desk.fault(&desk.sealed(&[])), FaultKind::Proof);
}

#[test]
fn names_that_stray_and_files_that_hide_are_faults() {
    let desk = Desk::new();
    let genuine = desk.files();
    let with =
        |name: &str| zipped(&[genuine.clone(), vec![(name.into(), b"text".into())]].concat());
    for name in ["../a", "/a", "data/../bagit.txt", "./bagit.txt", "data\\a", "C:a", "data//a"] {
        assert_eq!(desk.fault(&with(name)), FaultKind::Unsafe, "{name}");
    }
    assert_eq!(desk.fault(&with("BAGIT.TXT")), FaultKind::Extra);
    assert_eq!(desk.fault(&with("data/")), FaultKind::Extra);
    assert_eq!(desk.fault(&with("bagit.txt")), FaultKind::Duplicate);

    // A program that unpacks from the front takes the first name, and one that seeks takes the second.
    let mut two_names = zipped(&genuine);
    two_names[30] ^= 0x20;
    assert_eq!(desk.fault(&two_names), FaultKind::Unsafe);
    let in_front = [zipped(&vec![("a".into(), vec![0])]), zipped(&genuine)].concat();
    assert_eq!(desk.fault(&in_front), FaultKind::Damaged);
}

#[test]
fn absurd_counts_and_sizes_are_refused_unread() {
    let desk = Desk::new();
    let many = (0..=MOST_FILES).map(|number| (number.to_string(), Vec::new())).collect();
    assert!(matches!(desk.verify(&zipped(&many)), Err(Error::TooLarge)));
    let claiming = |bytes: u64| {
        let mut zip = ZipArchiveWriter::new(Vec::new());
        let file = zip.new_file(DECLARATION).compression_method(CompressionMethod::DEFLATE);
        file.start().unwrap().0.finish(rawzip::DataDescriptorOutput::new(0, bytes)).unwrap();
        zip.finish().unwrap()
    };
    assert!(matches!(desk.verify(&claiming(200_000_000)), Err(Error::TooDense)));
    assert!(matches!(desk.verify(&claiming(1 << 40)), Err(Error::TooLarge)));
}

#[test]
fn a_key_reads_back_as_people_save_it_and_a_changed_one_never_does() {
    let mut random = fastrand::Rng::with_seed(8);
    for _ in 0..200 {
        let key: PublicKey = std::array::from_fn(|_| random.u8(..));
        let (pem, digits) = (pem(&key), hex::encode(key));
        for text in
            [&pem, &pem.replace('\n', "\r\n"), &pem.replace('\n', " "), &format!("Segue:\n{pem}")]
        {
            assert_eq!(parse_key(text), Some(key));
        }
        assert_eq!(parse_key(&format!(" {}\r\n", digits.to_uppercase())), Some(key));
        assert_eq!(parse_key(&pem.repeat(2)), None);
        assert_eq!(parse_key(&digits[..random.usize(..64)]), None);
        assert_eq!(parse_key(&pem.replace("MCowBQYDK2Vw", "MCowBQYDK2Vu")), None);
    }
}
