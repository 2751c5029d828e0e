//! What to call a server that nobody named: its script or package, since every other one is `node` or `python` too.

use std::ffi::OsString;

use sigilo_redact::Redactor;

/// Programs that run what they are given, less any version at the end of their name.
const LAUNCHERS: [&str; 23] = [
    "bash", "bun", "bunx", "dash", "deno", "dotnet", "env", "java", "node", "nodejs", "npx",
    "perl", "php", "pipx", "pnpm", "poetry", "python", "ruby", "sh", "ts-node", "tsx", "uv", "uvx",
];
const SUBCOMMANDS: [&str; 4] = ["dlx", "exec", "run", "tool"];
/// Options that the server's name may follow. After any other may come its value, which could be a secret.
const BARE_OPTIONS: [&str; 8] = ["--", "--quiet", "--yes", "-jar", "-m", "-q", "-u", "-y"];
/// Long options that are followed by code, and the letters of the short ones.
const CODE_OPTIONS: [&str; 4] = ["--call", "--eval", "--print", "eval"];
const CODE_LETTERS: [char; 2] = ['c', 'e'];
const SCRIPTS: [&str; 11] =
    ["cjs", "dll", "jar", "js", "mjs", "mts", "php", "pl", "py", "rb", "ts"];

pub fn of(command: &[OsString], redactor: &Redactor) -> String {
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    let mut words = words.iter().map(AsRef::as_ref);
    let mut name = base_name(words.next().unwrap_or_default());
    while is_launcher(name)
        && let Some(launched) = launched(&mut words)
    {
        name = launched;
    }
    redactor.redact(name).into_owned()
}

fn launched<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let mut may_be_value = false;
    for word in words {
        let is_short = word.starts_with('-') && !word.starts_with("--") && word.len() <= 4;
        if CODE_OPTIONS.contains(&word) || (is_short && word.ends_with(CODE_LETTERS)) {
            return None;
        }
        let is_script = word.rsplit_once('.').is_some_and(|(_, end)| SCRIPTS.contains(&end));
        let is_setting = word.starts_with('-') || word.contains('=');
        if !is_setting && !SUBCOMMANDS.contains(&word) && (is_script || !may_be_value) {
            let is_plain = |letter: char| letter.is_alphanumeric() || "._-@".contains(letter);
            return Some(base_name(word)).filter(|name| name.chars().all(is_plain) && *name != ".");
        }
        may_be_value =
            word.starts_with('-') && !word.contains('=') && !BARE_OPTIONS.contains(&word);
    }
    None
}

/// Without a package's version, which would make each upgrade another server.
fn base_name(path: &str) -> &str {
    let name = path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(path);
    let is_version = |end: &str| {
        end == "latest" || end.chars().all(|letter| letter.is_ascii_digit() || letter == '.')
    };
    name.rsplit_once('@').filter(|(_, end)| is_version(end)).map_or(name, |(package, _)| package)
}

fn is_launcher(name: &str) -> bool {
    LAUNCHERS.contains(&name.trim_end_matches(|end: char| end.is_ascii_digit() || end == '.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_what_is_launched_and_never_code_or_an_options_value() {
        for (command, name) in [
            ("./bin/hr --port 80", "hr"),
            ("/usr/bin/python3.12 -u /srv/hr.py secret", "hr.py"),
            ("python -m hr.server", "hr.server"),
            ("env TOKEN=tigre42 node --inspect dist/hr.js", "hr.js"),
            ("npx --token tigre42 -y @acme/hr-server@1.2.0", "hr-server"),
            ("uv --directory /srv run hr.py", "hr.py"),
            ("java -Xmx1g -jar hr.jar", "hr.jar"),
            ("bash -lc tigre42.py", "bash"),
            ("node --eval tigre42", "node"),
            ("python ./529.982.247-25.py", "[CPF].py"),
        ] {
            let words: Vec<_> = command.split(' ').map(OsString::from).collect();
            assert_eq!(of(&words, &Redactor::default()), name, "{command}");
        }
    }
}
