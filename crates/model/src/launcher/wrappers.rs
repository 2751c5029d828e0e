//! Programs that take a whole command: shells, `env` and Sigilo itself.

use super::options::{Word, is_among};
use super::{DEEPEST, Launch, Target, name, shell, syntax};

const SHELLS: &str = "sh bash dash zsh ash ksh fish";
/// They run the command that follows their options and any `NAME=value`.
const PREFIXES: &str = "env exec nohup";

/// `sigilo mcp wrap` or `sigilo redact -- CMD`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Guard {
    /// `mcp wrap`, which also checks the protocol.
    pub is_mcp: bool,
    /// `--egress-proxy`.
    pub has_proxy: bool,
    pub server: Option<String>,
    pub agent: Option<String>,
}

impl Launch {
    /// Returns whether the program is a wrapper.
    pub(super) fn read_wrapper(&mut self, program: &str, arguments: &[Word], depth: usize) -> bool {
        match program {
            "sigilo" => self.read_guard(arguments, depth),
            "cmd" => self.read_windows("/c /k //c", arguments, depth),
            "powershell" | "pwsh" => self.read_windows("-c -command", arguments, depth),
            _ if is_among(program, SHELLS) => self.read_shell(arguments, depth),
            _ if is_among(program, PREFIXES) => self.read_prefixed(arguments, depth),
            _ => return false,
        }
        true
    }

    /// Programs such as `sudo`, `wsl` and `op run` start a command that is among their arguments.
    /// Its packages count, and the name stays.
    pub(super) fn read_carried(&mut self, arguments: &[Word], depth: usize) {
        let is_launcher = |word: &Word| {
            let program = name::launcher(&word.text);
            syntax::fetches(&program) || is_among(&program, SHELLS)
        };
        let start = arguments.iter().position(is_launcher);
        if let Some(start) = start.filter(|_| depth < DEEPEST) {
            let mut inner = Self::default();
            inner.read(&arguments[start..], depth + 1);
            self.packages.append(&mut inner.packages);
        } else {
            self.read_quoted(arguments, depth);
        }
    }

    /// A whole command in one argument, as `ssh` and `supergateway --stdio` take it.
    pub(super) fn read_quoted(&mut self, arguments: &[Word], depth: usize) {
        let is_command =
            |word: &&Word| word.text.split_once(' ').is_some_and(|it| syntax::fetches(it.0));
        if let Some(line) = arguments.iter().find(is_command).filter(|_| depth < DEEPEST) {
            let mut inner = Self::default();
            inner.read_line(&line.text, line.argument, depth);
            self.packages.append(&mut inner.packages);
        }
    }

    fn read_guard(&mut self, arguments: &[Word], depth: usize) {
        let end = arguments.iter().position(|word| word.text == "--").unwrap_or(arguments.len());
        let command = arguments.get(end + 1..).unwrap_or_default();
        let (mut guard, mut subcommands) = (Guard::default(), Vec::new());
        let mut words = arguments[..end].iter().map(|word| word.text.as_str());
        while let Some(word) = words.next() {
            let (option, joined) = word.split_once('=').map_or((word, None), |(a, b)| (a, Some(b)));
            let mut value = || joined.or_else(|| words.next()).map(String::from);
            match option {
                "--egress-proxy" => guard.has_proxy = true,
                "--name" | "--server" => guard.server = value(),
                "--agent" => guard.agent = value(),
                "--config" => drop(value()),
                _ if !word.starts_with('-') => subcommands.push(word),
                _ => {}
            }
        }
        guard.is_mcp = subcommands.starts_with(&["mcp", "wrap"]);
        if guard.is_mcp || (subcommands == ["redact"] && !command.is_empty()) {
            self.guard.get_or_insert(guard);
            self.read(command, depth + 1);
        }
    }

    fn read_windows(&mut self, switches: &str, arguments: &[Word], depth: usize) {
        let start = arguments.iter().position(|word| is_among(&word.text.to_lowercase(), switches));
        self.target = Target::Code;
        match start.map_or(&[][..], |at| &arguments[at + 1..]) {
            [line] => {
                // Quotes around the whole line are dropped, and a backslash is part of a path.
                let inside = line.text.strip_prefix('"').and_then(|text| text.strip_suffix('"'));
                let text = inside.filter(|text| !text.contains('"')).unwrap_or(&line.text);
                self.read_line(&text.replace('\\', r"\\"), line.argument, depth)
            }
            words => self.read_commands(words, depth),
        }
    }

    fn read_shell(&mut self, mut arguments: &[Word], depth: usize) {
        self.target = Target::Code;
        let mut is_line = false;
        while let [word, rest @ ..] = arguments {
            let text = word.text.as_str();
            if !text.starts_with(['-', '+']) {
                return if is_line {
                    if text.contains("$@") {
                        // The first word after the line is `$0`.
                        self.read_carried(rest.get(1..).unwrap_or_default(), depth);
                    }
                    self.read_line(text, word.argument, depth)
                } else {
                    self.run_file(word)
                };
            }
            let is_short = !text.starts_with("--");
            is_line |= is_short && text.contains('c');
            let has_value =
                (is_short && text.ends_with(['o', 'O'])) || is_among(text, "--rcfile --init-file");
            arguments = rest.get(usize::from(has_value)..).unwrap_or_default();
        }
    }

    fn read_prefixed(&mut self, mut arguments: &[Word], depth: usize) {
        while let [word, rest @ ..] = arguments
            && (word.text.starts_with('-') || word.text.contains('='))
        {
            if let ("-S" | "--split-string", [line, more @ ..]) = (word.text.as_str(), rest) {
                let words = [shell::words(&line.text, line.argument), more.to_vec()];
                return self
                    .read(&[&[Word::new("env", 0)], &words.concat()[..]].concat(), depth + 1);
            }
            let has_value = is_among(&word.text, "-u --unset -C --chdir -a --argv0");
            arguments = rest.get(usize::from(has_value)..).unwrap_or_default();
        }
        self.read(arguments, depth + 1);
    }

    fn read_line(&mut self, line: &str, argument: usize, depth: usize) {
        self.read_commands(&shell::split(line, argument), depth);
    }

    /// Every command's packages count. The name is that of the last which is more than a bare word,
    /// since any word of a script could be a secret.
    fn read_commands(&mut self, words: &[Word], depth: usize) {
        self.through_shell = true;
        for command in words.split(|word| is_among(&word.text, "&& || ; | &")) {
            let start = command.iter().position(|word| !word.text.contains('='));
            let command = &command[start.unwrap_or(command.len())..];
            let mut inner = Self::default();
            inner.read(command, depth + 1);
            self.packages.append(&mut inner.packages);
            let is_named = match inner.target {
                Target::Program => command.first().is_some_and(|program| {
                    program.text == "exec"
                        || program.text.contains(['/', '\\'])
                        || inner.guard.is_some()
                }),
                Target::Code => false,
                _ => true,
            };
            self.guard = self.guard.take().or(inner.guard);
            if is_named && name::is_plain(&inner.name) {
                (self.name, self.target, self.program) = (inner.name, inner.target, inner.program);
            }
        }
    }
}
