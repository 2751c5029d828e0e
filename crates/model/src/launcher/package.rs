//! Package specifiers, and whether they can only ever mean one release.

use super::options::Word;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Package {
    pub registry: Registry,
    /// As its registry knows it. For a repository or a URL, the address, which may hold a password.
    pub name: String,
    /// As written: `1.2.3`, `^1`, `latest`, `==1.2.3`, a tag, `sha256:…` or a commit.
    pub version: Option<String>,
    /// The index of the argument that holds it, and the part of that argument that is this package.
    pub argument: usize,
    pub written: String,
    /// Its own dependencies may float all the same.
    pub is_pinned: bool,
    /// Python writes a repository's revision after `@`, and npm after `#`.
    pub is_for_python: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Registry {
    Npm,
    Jsr,
    Pypi,
    Container,
    Git,
    Url,
}

/// The registry, name, version, and whether that is a pin.
type Parts<'a> = (Registry, &'a str, Option<&'a str>, bool);

const GIT_PREFIXES: [&str; 8] =
    ["ssh://", "git+", "git:", "git@", "github:", "gitlab:", "bitbucket:", "gist:"];

const ARCHIVES: [&str; 4] = [".tgz", ".tar.gz", ".tar", ".whl"];

impl Package {
    /// `None` for a local file or folder.
    pub(super) fn read(registry: Registry, word: &Word) -> Option<Self> {
        let (text, is_for_python) = (word.text.trim(), registry == Registry::Pypi);
        let (registry, name, version, is_pinned) = match registry {
            Registry::Container => image(text),
            _ if is_local(text) => return None,
            Registry::Pypi => python(text)?,
            _ => npm(text)?,
        };
        (!name.is_empty()).then(|| Self {
            registry,
            name: name.into(),
            version: version.filter(|version| !version.is_empty()).map(Into::into),
            argument: word.argument,
            written: text.into(),
            is_pinned,
            is_for_python,
        })
    }
}

pub(super) fn is_remote(module: &str) -> bool {
    ["npm:", "jsr:", "http://", "https://"].iter().any(|prefix| module.starts_with(prefix))
}

/// `--with a,b` is two packages, but `a>=1,<2` and `a[x,y]` are one each.
pub(super) fn requirements(list: &Word) -> Vec<Word> {
    let (mut words, mut start, mut in_extras) = (Vec::new(), 0, false);
    for (at, letter) in list.text.char_indices() {
        in_extras = letter == '[' || (in_extras && letter != ']');
        if letter == ','
            && !in_extras
            && list.text[at + 1..].trim_start().starts_with(char::is_alphabetic)
        {
            words.push(Word::new(&list.text[start..at], list.argument));
            start = at + 1;
        }
    }
    words.push(Word::new(&list.text[start..], list.argument));
    words
}

fn is_local(text: &str) -> bool {
    let has_drive = matches!(text.as_bytes(), [_, b':', b'\\' | b'/', ..]);
    let is_in_variable = text.starts_with(['$', '%']) && text.contains(['/', '\\']);
    let is_archive = !text.contains(':') && ARCHIVES.iter().any(|end| text.ends_with(end));
    text.starts_with(['.', '/', '\\', '~'])
        || text.starts_with("file:")
        || has_drive
        || is_in_variable
        || is_archive
}

fn npm(text: &str) -> Option<Parts<'_>> {
    let (registry, text) = match text.split_once(':') {
        Some(("jsr", rest)) => (Registry::Jsr, rest),
        Some(("npm", rest)) => (Registry::Npm, rest),
        _ => (Registry::Npm, text),
    };
    let at = text.match_indices('@').map(|(at, _)| at).find(|at| *at > 0);
    let (name, version) = at.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])));
    if is_address(text) || (name.contains('/') && !name.starts_with('@')) {
        return Some(address(text, '#'));
    }
    match version {
        Some(alias) if is_local(alias) && !alias.starts_with('~') => None,
        Some(alias) if is_address(alias) => Some(address(alias, '#')),
        // An alias cannot name another alias.
        Some(alias) if is_remote(alias) && alias.matches(':').count() == 1 => npm(alias),
        _ => {
            // Deno allows a path inside the package after the version.
            let version = version.and_then(|version| version.split('/').next());
            Some((registry, name, version, version.is_some_and(is_exact_semver)))
        }
    }
}

fn python(text: &str) -> Option<Parts<'_>> {
    if is_address(text) {
        return Some(address(text, '@'));
    }
    let end = text.find(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter));
    let (name, rest) = text.split_at(end.unwrap_or(text.len()));
    let rest = rest.trim_start();
    let rest =
        rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(rest, |split| split.1);
    let version = rest.split(';').next().unwrap_or(rest).trim();
    if version.starts_with(['/', '\\']) || (version.is_empty() && name.ends_with(".py")) {
        return None;
    }
    let after_at = version.strip_prefix('@').map(str::trim_start);
    match after_at {
        Some(place) if is_local(place) => return None,
        Some(place) if is_address(place) => return Some(address(place, '@')),
        _ => {}
    }
    let exact = after_at
        .or(version.strip_prefix("=="))
        .map(|number| number.trim_start_matches(['=', ' ', 'v']));
    let is_pinned = exact.is_some_and(|number| {
        number.starts_with(|first: char| first.is_ascii_digit())
            && !number.ends_with(".x")
            && number
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || ".!+-_".contains(letter))
    });
    Some((Registry::Pypi, name, after_at.or(Some(version)), is_pinned))
}

fn image(text: &str) -> Parts<'_> {
    let (tagged, digest) =
        text.split_once('@').map_or((text, None), |(name, digest)| (name, Some(digest)));
    // A colon before the last slash is the registry's port.
    let split = tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = split.map_or((tagged, None), |(name, tag)| (name, Some(tag)));
    // An image's own id is a hash too.
    let hash = digest.unwrap_or(text).strip_prefix("sha256:").unwrap_or(text);
    (Registry::Container, name, digest.or(tag), is_hex(hash, 64))
}

fn is_address(text: &str) -> bool {
    ["http://", "https://"].iter().chain(&GIT_PREFIXES).any(|prefix| text.starts_with(prefix))
}

/// A repository, whose revision follows `mark`, or a plain URL.
fn address(text: &str, mark: char) -> Parts<'_> {
    let text = if mark == '#' { text } else { text.split('#').next().unwrap_or(text) };
    let path = text.split_once("://").map_or(0, |(scheme, rest)| {
        scheme.len() + "://".len() + rest.find('/').unwrap_or(rest.len())
    });
    let at = text[path..].find(mark).map(|at| path + at);
    let (name, revision) = at.map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])));
    let is_forge = name.starts_with("https://github.com/") && name.matches('/').count() == 4;
    match text.starts_with("http") && !name.ends_with(".git") && !is_forge {
        true => (Registry::Url, text, None, false),
        false => (Registry::Git, name, revision, revision.is_some_and(|commit| is_hex(commit, 40))),
    }
}

fn is_exact_semver(version: &str) -> bool {
    semver::Version::parse(version.trim_start_matches(['=', 'v'])).is_ok()
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
