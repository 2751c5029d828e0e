//! Source code that others wrote: that of the libraries which this project is built with.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// They speak of passwords, tokens, names and addresses more than most.
const LIBRARIES: [&str; 7] =
    ["http", "hyper", "reqwest", "rusqlite", "rustls", "serde_json", "url"];

fn entries(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn at_most_ten_lines_in_ten_thousand_change() {
    let is_library = |folder: &PathBuf| {
        let name = folder.file_name().unwrap().to_string_lossy();
        name.rsplit_once('-').is_some_and(|(name, _)| LIBRARIES.contains(&name))
    };
    let home = env::var_os("CARGO_HOME")
        .map_or_else(|| env::home_dir().unwrap().join(".cargo"), PathBuf::from);
    let crates =
        entries(&home.join("registry/src")).into_iter().flat_map(|registry| entries(&registry));
    let mut paths: Vec<PathBuf> =
        crates.filter(is_library).map(|folder| folder.join("src")).collect();
    let (mut lines, mut changed) = (0, 0);
    while let Some(path) = paths.pop() {
        paths.extend(entries(&path));
        if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(path).unwrap();
            let masked = sigilo_redact::Redactor::default().redact(&text);
            lines += text.lines().count();
            changed += text.lines().zip(masked.lines()).filter(|(old, new)| old != new).count();
        }
    }
    assert!(lines > 100_000, "only {lines} lines under {}", home.display());
    assert!(changed * 1000 <= lines, "{changed} of {lines} lines changed");
}
