//! A digest of what a command runs, by which an update is noticed.

use std::collections::HashSet;
use std::fs::{self, OpenOptions};
use std::io::Read;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::options::is_among;
use super::{Launch, Target, name};

/// A server keeps its data beside its code, so a project's other files are passed over.
const MANIFESTS: &str = "package.json package-lock.json pnpm-lock.yaml yarn.lock pyproject.toml requirements.txt uv.lock";
const NOT_ITS_OWN: &str = "node_modules venv __pycache__";
/// How far above a script its project may begin, as in `dist/esm/bin/hr.js`.
const PROJECT_DEPTH: usize = 4;
/// How far below a script with no project its modules may lie.
const LOOSE_DEPTH: usize = 3;
const MOST_ENTRIES: usize = 50_000;
const MOST_FILES: usize = 5_000;
/// For all files together. Past it, only their sizes count.
const MOST_BYTES: u64 = 16 << 20;

struct Reader {
    digest: Sha256,
    bytes_left: u64,
}

impl Launch {
    /// Covers the packages' versions, the program or script, its project's scripts and its Python environment. The
    /// command runs in `directory`. `None` if it names no package and no file that can be read.
    pub fn code_digest(&self, directory: &Path) -> Option<String> {
        let mut reader = Reader { digest: Sha256::new(), bytes_left: MOST_BYTES };
        for package in &self.packages {
            reader.add(&package.name);
            reader.add(package.version.as_deref().unwrap_or_default());
        }
        let program = find_program(&self.program, directory);
        let entry = match &self.target {
            Target::Script(script) => find_script(script, directory),
            Target::Program => program.clone(),
            Target::Package(_) | Target::Code => None,
        };
        let has_entry = entry.as_deref().and_then(|entry| reader.add_entry(entry)).is_some();
        let installed = [entry, program].into_iter().flatten().find_map(|it| installed_beside(&it));
        installed.iter().flatten().for_each(|release| reader.add(release));
        let is_known = has_entry || installed.is_some() || !self.packages.is_empty();
        is_known.then(|| hex::encode(&reader.digest.finalize()[..8]))
    }
}

impl Reader {
    fn add(&mut self, part: impl AsRef<[u8]>) {
        self.digest.update((part.as_ref().len() as u64).to_le_bytes());
        self.digest.update(part);
    }

    /// Outside a project, the scripts and folders beside the entry count if it mentions them, as an import does.
    fn add_entry(&mut self, entry: &Path) -> Option<()> {
        let entry = fs::canonicalize(entry).ok()?;
        let content = self.add_file(&entry)?;
        let file = entry.file_name()?.to_string_lossy();
        if !name::is_script(&file) && !content.starts_with(b"#!") {
            return Some(());
        }
        let manifest = if file.ends_with(".py") { "pyproject.toml" } else { "package.json" };
        let mut folders = entry.ancestors().skip(1).take(PROJECT_DEPTH);
        let project = folders.find(|folder| folder.join(manifest).is_file());
        let text = String::from_utf8_lossy(if project.is_some() { &[] } else { &content });
        let words: HashSet<_> =
            text.split(|it: char| !it.is_alphanumeric() && !"_-".contains(it)).collect();
        let walk = WalkDir::new(project.or(entry.parent())?).sort_by_file_name();
        let own = walk.into_iter().filter_entry(|found| {
            let name = found.file_name().to_string_lossy();
            let is_used = project.is_some()
                || found.depth() > 1
                || words.contains(name::stem(&name))
                || is_among(&name, MANIFESTS);
            let is_too_deep = project.is_none() && found.depth() > LOOSE_DEPTH;
            found.depth() == 0
                || (is_used
                    && !is_too_deep
                    && !name.starts_with('.')
                    && !is_among(&name, NOT_ITS_OWN))
        });
        let code = own.flatten().take(MOST_ENTRIES).filter(|found| {
            let name = found.file_name().to_string_lossy();
            (name::is_script(&name) || is_among(&name, MANIFESTS)) && found.path() != entry
        });
        code.take(MOST_FILES).for_each(|found| _ = self.add_file(found.path()));
        // An installed package's dependencies lie beside it, and its installer lists them.
        if let Some(modules) = entry.ancestors().filter(|it| it.ends_with("node_modules")).last() {
            for list in MANIFESTS.split(' ').map(|name| modules.with_file_name(name)) {
                self.add_file(&list);
            }
        }
        Some(())
    }

    /// Returns as much as was read.
    fn add_file(&mut self, path: &Path) -> Option<Vec<u8>> {
        // Opening a pipe would wait for a writer.
        let size = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len();
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
        let mut content = Vec::new();
        let file = options.read(true).open(path).ok()?;
        self.bytes_left -= file.take(self.bytes_left).read_to_end(&mut content).ok()? as u64;
        self.add(size.to_le_bytes());
        self.add(&content);
        Some(content)
    }
}

fn find_program(program: &str, directory: &Path) -> Option<PathBuf> {
    if program.contains(std::path::is_separator) {
        return Some(directory.join(program));
    }
    let folders = std::env::var_os("PATH")?;
    std::env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file())
}

/// A file, or the module of `python -m`.
fn find_script(script: &str, directory: &Path) -> Option<PathBuf> {
    let module = script.replace('.', "/");
    let names = [script.into(), format!("{module}.py"), format!("{module}/__main__.py")];
    names.into_iter().map(|name| directory.join(name)).find(|path| path.is_file())
}

/// The releases in the Python environment whose `bin` holds this file, such as `hr-1.2.dist-info`.
fn installed_beside(file: &Path) -> Option<Vec<String>> {
    let environment = file.parent()?.parent().filter(|it| it.join("pyvenv.cfg").is_file())?;
    let found = WalkDir::new(environment.join("lib")).max_depth(3).sort_by_file_name().into_iter();
    let names = found.flatten().take(MOST_ENTRIES).map(|it| it.file_name().display().to_string());
    Some(names.filter(|name| name.ends_with(".dist-info")).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launcher::parse;

    /// Whether writing `changed` alters the digest of `command`, in a folder with these files.
    fn is_noticed(command: &str, files: &str, changed: &str) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        files.split(' ').for_each(|name| write(name, "import helper"));
        let launch = parse(&command.split(' ').collect::<Vec<_>>());
        let before = launch.code_digest(folder.path()).expect(command);
        write(changed, "import hElper");
        launch.code_digest(folder.path()).unwrap() != before
    }

    #[test]
    fn code_counts_and_data_does_not() {
        let project = "package.json dist/index.js lib/a.js";
        let environment =
            "v/pyvenv.cfg v/bin/hr v/bin/python v/lib/python3/site-packages/hr-1.dist-info/RECORD";
        let release = "v/lib/python3/site-packages/hr-2.dist-info/RECORD";
        for (command, files, changed, wanted) in [
            ("node dist/index.js", project, "dist/index.js", true),
            ("env A=1 node dist/index.js", project, "lib/a.js", true),
            ("node dist/index.js", project, "package-lock.json", true),
            ("node dist/index.js", project, "memory.json", false),
            ("node dist/index.js", project, ".cache/a.js", false),
            ("python hr.py", "hr.py helper.py", "helper.py", true),
            ("python hr.py", "hr.py helper.py", "help.py", false),
            ("python hr.py", "hr.py helper/a/b.py", "helper/a/b.py", true),
            ("python hr.py", "hr.py other/helper.py", "other/helper.py", false),
            ("python hr.py", "hr.py", "requirements.txt", true),
            ("node node_modules/hr/a.js", "node_modules/hr/a.js", "package-lock.json", true),
            ("python -m hr", "hr/__main__.py", "hr/__main__.py", true),
            ("./hr --stdio", "hr", "hr", true),
            ("./hr --stdio", "hr", "hr.log", false),
            ("v/bin/hr", environment, release, true),
            ("v/bin/python -m hr", environment, release, true),
        ] {
            assert_eq!(is_noticed(command, files, changed), wanted, "{command}: {changed}");
        }
    }

    #[test]
    fn a_package_is_its_version_and_what_cannot_be_read_is_unknown() {
        let digest = |command: &[&str]| parse(command).code_digest(Path::new("/"));
        assert_eq!(digest(&["npx", "hr@1.0.0"]), digest(&["npx", "-y", "hr@1.0.0", "--quiet"]));
        assert_ne!(digest(&["npx", "hr@1.0.0"]), digest(&["npx", "hr@1.0.1"]));
        assert_eq!(digest(&["node", "no-such-file.js"]), None);
        assert_eq!(digest(&["node", "/dev/zero"]), None);
    }
}
