//! Text that others wrote: the files of the libraries which this project is built with.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The files with this extension under `folder` of each library that is wanted, by its name, in a fixed order.
pub fn texts(is_wanted: impl Fn(&str) -> bool, folder: &str, extension: &str) -> Vec<String> {
    let home = env::var_os("CARGO_HOME")
        .map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let is_library = |library: &PathBuf| {
        let name = library.file_name().unwrap().to_string_lossy();
        name.rsplit_once('-').is_some_and(|(name, _)| is_wanted(name))
    };
    let libraries =
        entries(&home.join("registry/src")).into_iter().flat_map(|registry| entries(&registry));
    let mut paths: Vec<PathBuf> =
        libraries.filter(is_library).map(|library| library.join(folder)).collect();
    let mut texts = Vec::new();
    while let Some(path) = paths.pop() {
        paths.extend(entries(&path));
        if path.extension().is_some_and(|own| own == extension) {
            texts.extend(fs::read_to_string(path));
        }
    }
    texts
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries
}
