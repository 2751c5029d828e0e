//! An exported ZIP's files.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

/// By their paths in the bag.
pub fn files(zip: impl AsRef<Path>) -> BTreeMap<String, Vec<u8>> {
    let zip = rawzip::ZipArchive::from_slice(std::fs::read(zip).unwrap()).unwrap();
    let files = zip.entries().map(Result::unwrap).map(|entry| {
        let (data, mut content) = (zip.get_entry(entry.wayfinder()).unwrap().data(), Vec::new());
        flate2::read::DeflateDecoder::new(data).read_to_end(&mut content).unwrap();
        let name = str::from_utf8(entry.file_path().as_bytes()).unwrap();
        (name.split_once('/').unwrap().1.to_owned(), content)
    });
    files.collect()
}
