//! Reads a command line through its wrappers and launchers, to what it runs and what it fetches.
//!
//! Nothing here is masked. A name is never code or an option's value, but can hold personal data.
//!
//! ```
//! let launch = sigilo_model::launcher::parse(&["cmd", "/c", "npx", "-y", "@acme/hr@1.2.0"]);
//! assert_eq!((launch.name.as_str(), launch.is_pinned()), ("hr", Some(true)));
//! assert_eq!(launch.packages[0].argument, 4);
//! ```

mod code;
mod name;
mod options;
mod package;
mod shell;
mod syntax;
#[cfg(test)]
mod tests;
mod wrappers;

pub use name::{is_generic, program_name};
use options::{Options, Word};
pub use package::{Package, Registry};
pub use shell::shell_word;
use syntax::{Runs, Syntax};
pub use wrappers::Guard;

/// Wrappers inside wrappers, beyond which the command is [`Target::Code`].
const DEEPEST: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// What to call it: the package, script or program, with no version.
    pub name: String,
    pub target: Target,
    /// The innermost program or interpreter, as written.
    pub program: String,
    /// Everything that the command line itself has fetched, in the order of its arguments.
    pub packages: Vec<Package>,
    /// The outermost of Sigilo's own wrappers.
    pub guard: Option<Guard>,
    /// Whether a shell was handed the command as text.
    pub through_shell: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Target {
    #[default]
    Program,
    /// An interpreter's file or module, as written.
    Script(String),
    Package(Registry),
    /// Inline code, or an interpreter with nothing to run. What that fetches is not known.
    Code,
}

pub fn parse(command: &[impl AsRef<str>]) -> Launch {
    let words = command.iter().enumerate().map(|(at, text)| Word::new(text.as_ref(), at));
    let mut launch = Launch::default();
    launch.read(&words.collect::<Vec<_>>(), 0);
    launch.packages.sort_by_key(|package| package.argument);
    launch
}

impl Launch {
    /// `None` if it fetches no package.
    pub fn is_pinned(&self) -> Option<bool> {
        (!self.packages.is_empty()).then(|| self.packages.iter().all(|package| package.is_pinned))
    }

    fn read(&mut self, words: &[Word], depth: usize) {
        let Some((program, arguments)) = words.split_first() else { return };
        (self.name, self.target) = (name::of_path(program_name(&program.text)), Target::Program);
        self.program.clone_from(&program.text);
        if depth >= DEEPEST {
            self.target = Target::Code;
            return;
        }
        let program = name::launcher(&program.text);
        if self.read_wrapper(&program, arguments, depth) {
            return;
        }
        match syntax::find(&program, arguments) {
            Some((syntax, options)) => self.read_launcher(syntax, &options, depth),
            None if matches!(program.as_str(), "echo" | "printf") => {}
            None => self.read_carried(arguments, depth),
        }
    }

    fn read_launcher(&mut self, syntax: &Syntax, options: &Options<'_>, depth: usize) {
        self.target = Target::Code;
        let named = options.values(syntax.from).collect::<Vec<_>>();
        let registry = if syntax.runs == Runs::Fetched(Registry::Npm) {
            Registry::Npm
        } else {
            Registry::Pypi
        };
        let extras = options.values(syntax.with).flat_map(package::requirements);
        let fetched = named.iter().map(|&word| word.clone()).chain(extras);
        self.packages.extend(fetched.filter_map(|word| Package::read(registry, &word)));
        if let Some(module) = options.values(syntax.module).next() {
            return self.read_script(module, options.rest, depth);
        }
        let Some((first, after)) = options.rest.split_first().filter(|_| !options.is_code) else {
            return;
        };
        match syntax.runs {
            // The package was given by an option, and this is one of its programs.
            Runs::Fetched(registry) if !named.is_empty() => {
                self.read(options.rest, depth + 1);
                if self.target == Target::Program {
                    self.target = Target::Package(registry);
                }
            }
            Runs::Fetched(registry) => {
                // If the package has no plain name, the launcher's stays, and must not be taken for it.
                let launcher = std::mem::take(&mut self.name);
                self.read_package(registry, first);
                // Such as tsx, which is fetched only to run a script.
                let may_run = registry != Registry::Container && depth < DEEPEST;
                let runner = syntax::find(&self.name, after).filter(|_| may_run);
                if self.name.is_empty() {
                    self.name = launcher;
                }
                if let Some((syntax, options)) = runner {
                    self.read_launcher(syntax, &options, depth + 1);
                } else {
                    // Such as dotenv-cli. Before `--`, a launcher's name may be an option's value.
                    let start = after.iter().position(|word| word.text == "--");
                    let rest = &after[start.map_or(0, |at| at + 1)..];
                    let end = rest.iter().position(|word| word.text.starts_with('-'));
                    let mut leading = rest[..end.unwrap_or(rest.len())].iter();
                    if leading.any(|word| syntax::fetches(&word.text)) {
                        self.read_carried(rest, depth);
                    } else {
                        self.read_quoted(after, depth);
                    }
                }
            }
            Runs::Command if package::is_remote(&first.text) => {
                self.read_package(Registry::Pypi, first)
            }
            Runs::Command if !name::is_script(&first.text) => self.read(options.rest, depth + 1),
            Runs::Module if package::is_remote(&first.text) => {
                self.read_package(Registry::Npm, first)
            }
            Runs::Command | Runs::Script | Runs::Module => self.read_script(first, after, depth),
        }
    }

    fn read_package(&mut self, registry: Registry, word: &Word) {
        match Package::read(registry, word) {
            Some(package) => {
                self.target = Target::Package(package.registry);
                self.call_it(name::of_package(&package));
                self.packages.push(package);
            }
            None => self.run_file(word),
        }
    }

    /// A process list shows `npx` as `node /usr/bin/npx`, and `pipx` as `python -m pipx`.
    fn read_script(&mut self, script: &Word, arguments: &[Word], depth: usize) {
        let launcher = name::launcher(&script.text);
        match syntax::find(&launcher, arguments).filter(|_| depth < DEEPEST) {
            Some((syntax, options)) => {
                self.name = launcher;
                self.read_launcher(syntax, &options, depth + 1);
            }
            None => self.run_file(script),
        }
    }

    fn run_file(&mut self, script: &Word) {
        self.target = Target::Script(script.text.clone());
        self.call_it(name::of_path(&script.text));
    }

    /// Anything but a plain word could be code, and leaves the launcher's name standing.
    fn call_it(&mut self, name: String) {
        if name::is_plain(&name) {
            self.name = name;
        }
    }
}
