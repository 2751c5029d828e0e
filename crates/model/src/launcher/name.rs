//! Names that tell servers apart and outlast an upgrade.

use super::options::is_among;
use super::{Package, Registry};

const SCRIPTS: &str = "cjs dll jar js mjs mts php pl py rb sh ts";
const WINDOWS_PROGRAMS: &str = "exe cmd bat ps1";
/// Files and packages that half of all servers are called.
const GENERIC: &str =
    "index main __main__ server cli app run start stdio mcp mcp-server mcp_server";
/// Folders that are part of a project's layout.
const LAYOUT: &str =
    ". .. dist build out lib src bin .bin esm cjs bundle scripts target release venv .venv";
/// Folders that hold many projects, or many people's.
const SHARED: &str = "~ srv opt usr local tmp var root home Users node_modules";

/// The last part of a path, Unix or Windows, without an ending such as `.exe`.
pub fn program_name(path: &str) -> &str {
    let file = parts(path).next().unwrap_or(path);
    let split =
        file.rsplit_once('.').filter(|(_, end)| is_among(&end.to_lowercase(), WINDOWS_PROGRAMS));
    split.map_or(file, |(stem, _)| stem)
}

/// Whether a name, such as `index.js`, says nothing about what it belongs to.
pub fn is_generic(name: &str) -> bool {
    is_among(stem(name), GENERIC)
}

/// `python` for `Python3.12.exe`, and `npx` for `npx-cli.js`.
pub(super) fn launcher(path: &str) -> String {
    let name = program_name(path).to_lowercase();
    let name = match stem(&name) {
        script @ ("npx-cli" | "npm-cli" | "pnpm" | "yarn") => script.trim_end_matches("-cli"),
        _ => &name,
    };
    name.trim_end_matches(|end: char| end.is_ascii_digit() || end == '.').into()
}

/// An installed package's name; else the file's, or if that is generic, its project folder's.
pub(super) fn of_path(path: &str) -> String {
    let inward: Vec<_> = parts(path).collect();
    let Some(&file) = inward.first() else { return path.into() };
    match inward[..inward.iter().position(|part| *part == "node_modules").unwrap_or(0)] {
        [.., name, scope] if scope.starts_with('@') => return scoped(scope, name),
        [.., _, name] if name != ".bin" => return name.into(),
        _ => {}
    }
    let is_version = |part: &str| part.trim_start_matches('v').starts_with(char::is_numeric);
    let at = (1..inward.len()).find(|&at| {
        !is_among(inward[at], LAYOUT) && !is_generic(inward[at]) && !is_version(inward[at])
    });
    let project = at.filter(|&at| {
        let is_home = inward.get(at + 1).is_some_and(|above| is_among(above, "home Users"));
        is_generic(file) && is_plain(inward[at]) && !is_among(inward[at], SHARED) && !is_home
    });
    unversioned(project.map_or(file, |at| inward[at])).into()
}

pub(super) fn of_package(package: &Package) -> String {
    let path = package.name.split(['?', '#']).next().unwrap_or_default();
    // An address may begin with a user and a password.
    let path =
        path.split_once("://").map_or(path, |(_, rest)| rest.split_once('/').unwrap_or_default().1);
    let mut inward = parts(path).map(|part| part.rsplit(':').next().unwrap_or(part));
    match (package.registry, inward.next().unwrap_or_default(), inward.next()) {
        (Registry::Url, ..) => of_path(path),
        (Registry::Pypi, name, _) => name.to_lowercase().replace('_', "-"),
        (_, name, Some(scope)) => scoped(scope, name.trim_end_matches(".git")),
        (_, name, None) => name.into(),
    }
}

pub(super) fn is_script(path: &str) -> bool {
    stem(path).len() < path.len()
}

pub(super) fn is_plain(name: &str) -> bool {
    name.contains(char::is_alphanumeric)
        && name.chars().all(|letter| letter.is_alphanumeric() || "._-@/".contains(letter))
}

fn scoped(scope: &str, name: &str) -> String {
    if is_generic(name) { format!("{scope}/{name}") } else { name.into() }
}

/// `hr` for `hr@1.2.0`, `hr-1.2.0` and `hr-1.2.0.jar`.
fn unversioned(name: &str) -> &str {
    let is_version = |text: &str| {
        let number = text.trim_start_matches('v').split_once('.');
        let is_number = |(major, rest): (&str, &str)| {
            major.parse::<u8>().is_ok() && rest.starts_with(char::is_numeric)
        };
        text == "latest" || number.is_some_and(is_number)
    };
    let mut marks = name.match_indices(['@', '-']).map(|(at, _)| at);
    marks.find(|&at| at > 0 && is_version(&name[at + 1..])).map_or(name, |at| &name[..at])
}

pub(super) fn stem(file: &str) -> &str {
    file.rsplit_once('.').filter(|(_, end)| is_among(end, SCRIPTS)).map_or(file, |(stem, _)| stem)
}

/// From the file outward.
fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit(['/', '\\']).filter(|part| !part.is_empty())
}
