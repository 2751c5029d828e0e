//! Looks into the raw bytes of a home.

use std::fs;
use std::path::Path;

pub fn assert_holds_none(path: &Path, values: &[impl AsRef<str>]) {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.for_each(|entry| assert_holds_none(&entry.unwrap().path(), values));
    }
    let bytes = fs::read(path).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    for value in values.iter().map(AsRef::as_ref) {
        assert!(!text.contains(value), "{} holds {value}", path.display());
    }
}
