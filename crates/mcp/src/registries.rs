//! Where a launcher such as `npx` or `uvx` fetches a server from.
//!
//! No file of the working directory is read, since a cloned repository must not widen the policy.

use std::ffi::OsString;
use std::{env, fs};

use sigilo_http::Destination;
use sigilo_model::launcher::{self, Registry};

struct Ecosystem {
    usual: &'static [&'static str],
    /// How the names of its variables begin, and the word in those that name a registry.
    variables: (&'static [&'static str], &'static str),
    /// In the user's home.
    files: &'static [&'static str],
}

const NODE: Ecosystem = Ecosystem {
    usual: &["https://registry.npmjs.org", "https://jsr.io", "https://npm.jsr.io"],
    variables: (&["npm_config_"], "registry"),
    files: &[".npmrc"],
};
const PYTHON: Ecosystem = Ecosystem {
    usual: &["https://pypi.org", "https://files.pythonhosted.org"],
    variables: (&["uv_", "pip_"], "index"),
    files: &[".config/uv/uv.toml", ".config/pip/pip.conf"],
};

/// Empty for a command that fetches no package.
pub fn of(command: &[OsString]) -> Vec<Destination> {
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    let mut settings = Vec::new();
    for package in launcher::parse(&words).packages {
        let ecosystems: &[_] = match package.registry {
            Registry::Npm | Registry::Jsr => &[NODE],
            Registry::Pypi => &[PYTHON],
            Registry::Git | Registry::Url => &[NODE, PYTHON],
            Registry::Container => continue,
        };
        // The launcher's options, and the package's own address. The server's arguments follow them.
        settings.extend(words.iter().take(package.argument).map(ToString::to_string));
        settings.push(package.written);
        settings.extend(ecosystems.iter().flat_map(Ecosystem::settings));
    }
    let parts = settings.iter().flat_map(|text| text.split([' ', '=', '"', '\'']));
    parts.filter_map(|part| Destination::parse(part.trim_start_matches("git+")).ok()).collect()
}

impl Ecosystem {
    /// Texts that may hold URLs.
    fn settings(&self) -> Vec<String> {
        let mut settings: Vec<_> = self.usual.iter().map(ToString::to_string).collect();
        let (prefixes, word) = self.variables;
        for (name, value) in env::vars_os() {
            let name = name.to_string_lossy().to_lowercase();
            if prefixes.iter().any(|prefix| name.starts_with(prefix)) && name.contains(word) {
                settings.extend(value.into_string());
            }
        }
        for file in self.files {
            let text = env::home_dir().and_then(|home| fs::read_to_string(home.join(file)).ok());
            settings
                .extend(text.unwrap_or_default().lines().filter(names_registry).map(Into::into));
        }
        settings
    }
}

fn names_registry(line: &&str) -> bool {
    let key = line.split('=').next().unwrap_or_default().trim();
    let is_wanted = key == "url" || key.ends_with("registry") || key.ends_with("index-url");
    is_wanted && !key.starts_with(['#', ';'])
}
