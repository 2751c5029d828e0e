//! The boundaries that ARCHITECTURE.md states.

use std::fs;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

#[test]
fn no_command_imports_another() {
    let folder = Path::new(ROOT).join("crates/cli/src");
    let module_of = |path: &Path| {
        let first = path.strip_prefix(&folder).unwrap().iter().next().unwrap();
        first.to_str().unwrap().trim_end_matches(".rs").to_owned()
    };
    let mut files = sources(folder.clone());
    files.retain(|path| module_of(path) != "main");
    let mut commands: Vec<_> = files.iter().map(|path| module_of(path)).collect();
    commands.retain(|module| !["output", "shared"].contains(&&**module));
    assert!(commands.contains(&"watch".into()));
    for path in &files {
        for after in fs::read_to_string(path).unwrap().split("crate::").skip(1) {
            // Either one name, or a list of them in braces.
            let end =
                if after.starts_with('{') { after.find(';') } else { after.find([':', ';', '(']) };
            let names = after[..end.unwrap()].split(|letter: char| !letter.is_alphanumeric());
            for name in names.filter(|name| *name != module_of(path)) {
                assert!(!commands.contains(&name.into()), "{} imports {name}", path.display());
            }
        }
    }
}

#[test]
fn a_crate_depends_only_on_those_above_it_in_the_table() {
    let architecture = fs::read_to_string(Path::new(ROOT).join("ARCHITECTURE.md")).unwrap();
    let rows =
        architecture.lines().filter_map(|line| line.strip_prefix("| [crates/")?.split_once(']'));
    let listed: Vec<_> = rows.map(|(name, _)| name).collect();
    let mut checked = 0;
    for entry in fs::read_dir(Path::new(ROOT).join("crates")).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        let row = listed.iter().position(|listed| *listed == name).expect(&name);
        let Ok(manifest) = fs::read_to_string(entry.path().join("Cargo.toml")) else { continue };
        let manifest: toml::Table = manifest.parse().unwrap();
        for needed in manifest["dependencies"].as_table().unwrap().keys() {
            let Some(needed) = needed.strip_prefix("sigilo-") else { continue };
            assert!(
                needed == "patterns" || listed[..row].contains(&needed),
                "{name} needs {needed}"
            );
            checked += 1;
        }
    }
    assert!(checked > 0);
}
