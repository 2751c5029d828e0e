//! What one process runs, going by its executable and its command line.

use std::path::{Component, Path, PathBuf};

use sigilo_model::launcher::{self, Guard, Launch, Target, program_name};

use crate::process::Process;

/// Not masked.
pub(super) struct Program<'a> {
    pub process: &'a Process,
    pub launch: Launch,
    /// Without privileges, that is known only of a process that has connected. Most stay where their parent is.
    pub directory: &'a str,
    executable: &'a str,
    /// The first word of its command line.
    called: &'a str,
}

/// Where to read what one step of a server's launch runs. Not masked.
pub(crate) struct Code {
    pub step: String,
    launch: Launch,
    directory: String,
}

impl Code {
    pub fn digest(&self) -> Option<String> {
        // An unknown directory must not stand for the monitor's own.
        let directory = if self.directory.is_empty() { "/dev/null" } else { &self.directory };
        self.launch.code_digest(Path::new(directory))
    }
}

impl<'a> Program<'a> {
    pub fn of(process: &'a Process) -> Self {
        let executable = process.executable.trim_end_matches(" (deleted)");
        let mut words: Vec<_> = process.arguments.iter().map(String::as_str).collect();
        match words.first().copied() {
            // A process may write a title over its arguments, as npx and Electron do.
            Some(title) if title.starts_with("npm ") => words = title.split(' ').collect(),
            Some("" | "/proc/self/exe") => words[0] = executable,
            Some(title) if title.contains(' ') && !executable.is_empty() => words[0] = executable,
            Some(title) if title.contains(' ') => words.clear(),
            Some(name) => words[0] = name.trim_start_matches('-'),
            None => words.push(executable),
        }
        let called = words.first().copied().unwrap_or_default();
        let mut directories = process.lineage().map(|it| it.directory.as_str());
        let directory = directories.find(|it| it.starts_with('/')).unwrap_or_default();
        let mut program =
            Self { process, launch: launcher::parse(&words), directory, executable, called };
        // An editor lends its own executable to servers that are written for Node.
        let is_parents =
            process.parent.as_ref().is_some_and(|it| it.executable == process.executable);
        if let [_, script, ..] = words[..]
            && is_parents
            && program.launch.target == Target::Program
            && script.ends_with("js")
            && let launch = launcher::parse(&["node", script])
            && mentions_mcp(&launch.name)
        {
            program.launch = launch;
        }
        if let Some(script) = program.script().filter(|_| !directory.is_empty()) {
            let path = absolute(directory, script);
            if launcher::is_generic(&program.launch.name) {
                program.launch.name = launcher::parse(&["node", &path]).name;
            }
            program.launch.target = Target::Script(path);
        }
        program
    }

    /// Its own name, where [`Launch::name`] may be that of what it goes on to start.
    pub fn name(&self) -> &str {
        match self.launch.target {
            Target::Script(_) if self.is_itself() => &self.launch.name,
            Target::Package(_) if self.is_itself() => &self.launch.name,
            _ => program_name(self.called),
        }
    }

    /// The files that say what it is.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        [self.executable, self.called].into_iter().chain(self.script())
    }

    pub fn guard(&self) -> Option<&Guard> {
        self.launch.guard.as_ref().filter(|_| program_name(self.called) == "sigilo")
    }

    pub fn mentions_mcp(&self) -> bool {
        let packages = self.launch.packages.iter().map(|package| package.name.as_str());
        packages.chain([self.launch.name.as_str()]).any(mentions_mcp)
    }

    /// Whether it is there only to start another process.
    pub fn is_launcher(&self) -> bool {
        let is_script =
            matches!(&self.launch.target, Target::Script(path) if path.ends_with(".sh"));
        let is_fetcher = matches!(self.launch.target, Target::Package(_));
        is_script || is_fetcher || self.launch.through_shell || program_name(self.called) == "uv"
    }

    /// Its own code, where [`Launch`] may describe what it goes on to start. The name tells the steps of one launch
    /// apart.
    pub fn code(&self) -> Option<Code> {
        let mut launch = self.launch.clone();
        let step = match launch.target {
            Target::Package(_) => format!("{}@", launch.name),
            _ if !self.is_itself() => return None,
            _ => launch.name.clone(),
        };
        if launch.target == Target::Program && !self.executable.is_empty() {
            launch.program = self.executable.into();
        }
        Some(Code { step, launch, directory: self.directory.into() })
    }

    fn script(&self) -> Option<&str> {
        match &self.launch.target {
            Target::Script(path) if self.is_itself() && !self.is_module(path) => Some(path),
            _ => None,
        }
    }

    fn is_itself(&self) -> bool {
        !self.launch.through_shell && self.launch.guard.is_none()
    }

    fn is_module(&self, name: &str) -> bool {
        self.process.arguments.windows(2).any(|pair| pair[0] == "-m" && pair[1] == name)
    }
}

/// By its spelling alone, since the file may be in another mount namespace.
fn absolute(directory: &str, path: &str) -> String {
    let mut full = PathBuf::from(directory);
    for part in Path::new(path).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = full.pop(),
            _ => full.push(part),
        }
    }
    full.to_string_lossy().into()
}

fn mentions_mcp(name: &str) -> bool {
    let name = name.to_lowercase();
    name.contains("mcp") || name.contains("modelcontextprotocol")
}
