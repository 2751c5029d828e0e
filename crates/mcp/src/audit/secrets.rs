//! Tells a secret that is written out from a reference to one, or a placeholder.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use sigilo_redact::{Category, Finding, Redactor};

use crate::clients::{Server, Transport};

/// The engine leaves its own masks alone, so this stands for whatever is no secret.
const HOLE: &str = "[SECRET]";
const SCHEMES: [&str; 8] = ["", "bearer", "basic", "token", "apikey", "true", "false", "none"];

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x-u) \$?\{\{ [\x20-\x7c~]* \}\} | \$\{ [\w.:/-]* \} | \$\( [\x20-\x28\x2a-\x7e]* \)
        | \$(?:env:)? [A-Z_][A-Z0-9_]* \b | %[A-Za-z_]\w\w+% | \{ [\w:-]+ \} | < [\w\x20.-]+ > | op://[\w/.-]+",
    )
});
static DEFAULT: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)\$\{\w+:-"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u)[\w.*-]+"));
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?xi-u) (?: ^ | [_-] ) (?: your | seu | sua | here | aqui | placeholder | change_?me | replace | insert
                                      | paste | example | todo | redacted | dummy ) (?: $ | [_-] )
        | ^your[a-z]+$ | x{5} | ^x+$ | \*{3} | \.{3} | ^ (?: [a-z]+ [_-] )* (?: token | key | secret | password ) $",
    )
});

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// Where the entry has a secret, such as `env.API_KEY` or `args`.
pub(super) fn places(redactor: &Redactor, server: &Server) -> Vec<String> {
    let (mut places, mut option) = (Vec::new(), "");
    let headers = match server.upstream() {
        Transport::Remote { headers, .. } => headers,
        _ => Vec::new(),
    };
    // A guard's variable is judged by the header that it fills.
    let filled = headers.iter().filter_map(|(name, value)| {
        Some((value.strip_prefix("${")?.strip_suffix('}')?, name.as_str()))
    });
    let filled: HashMap<_, _> = filled.collect();
    for (path, value) in &server.settings {
        let key = path.rsplit('.').next().unwrap_or(path);
        let key = match key {
            "args" if value.starts_with('-') => "",
            "args" => option,
            key => filled.get(key).copied().unwrap_or(key),
        };
        option = value
            .strip_prefix('-')
            .filter(|it| !it.contains('='))
            .unwrap_or_default()
            .trim_start_matches('-');
        let names_variable = path.starts_with("env_") || path.ends_with("_env_var");
        let inner =
            value.split_once(['=', ':']).filter(|(name, _)| !name.contains([' ', '/', '$']));
        if !names_variable
            && (is_secret(redactor, key, value)
                || inner.is_some_and(|(name, value)| {
                    is_secret(redactor, name.trim_start_matches('-'), value.trim())
                }))
        {
            places.push(path.clone());
        }
    }
    places.dedup();
    // Some options take a password only after a certain program.
    if let Transport::Stdio { command } = &server.transport
        && !places.iter().any(|place| place.ends_with("args") || place == "command")
        && finds(redactor, "", &without_references(&command.join(" ")), |rule| {
            rule == "command-password"
        })
    {
        places.push("args".into());
    }
    places
}

pub(crate) fn is_secret_name(redactor: &Redactor, name: &str) -> bool {
    finds(redactor, name, &"aB3c".repeat(6), |_| true)
}

/// Hosted servers often put their key in the path or the query, under any name.
pub(crate) fn may_be_in_url(redactor: &Redactor, url: &str) -> bool {
    let Ok(parsed) = url::Url::parse(url) else { return true };
    let mut parts =
        parsed.path().split('/').chain(parsed.query().unwrap_or_default().split(['&', '=']));
    !parsed.username().is_empty() || finds(redactor, "", url, |_| true) || parts.any(is_random)
}

fn is_secret(redactor: &Redactor, key: &str, value: &str) -> bool {
    let text = without_references(value);
    let bare = text.replace(HOLE, "");
    if SCHEMES.contains(&bare.trim_matches([' ', '"', '\'', ':', '[', ']']).to_lowercase().as_str())
    {
        return false;
    }
    let is_path =
        (bare.starts_with(['/', '~', '.']) && bare.contains('/') && !bare.contains(['+', '=']))
            || bare.get(1..3) == Some(r":\")
            || bare.ends_with(".json");
    let key = if is_path && !bare.split('/').any(is_random) { "" } else { key };
    let last = key.rsplit(['_', '-']).next().unwrap_or(key).to_lowercase();
    let is_keyed = matches!(last.as_str(), "key" | "pat") && !key.to_lowercase().contains("public");
    (is_keyed && is_random(&bare)) || finds(redactor, key, &text, |_| true)
}

fn finds(redactor: &Redactor, key: &str, text: &str, counts: impl Fn(&str) -> bool) -> bool {
    let mut is_found = false;
    let masked =
        redactor.redact_observed(redactor.field(key), text, &mut |finding: &Finding<'_>| {
            is_found |=
                finding.rule.category() == Category::Authentication && counts(finding.rule.id());
        });
    is_found && masked != text
}

fn is_random(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    text.len() >= 20 && digits >= 2 && digits < text.len() && !text.contains([' ', '/', '.'])
}

/// A reference's default is written out, so it stays.
fn without_references(text: &str) -> String {
    let (mut plain, mut at) = (String::new(), 0);
    for found in DEFAULT.find_iter(text) {
        let Some(before) = text.get(at..found.start()) else { continue };
        let Some((default, _)) = text[found.end()..].split_once('}') else { break };
        plain.extend([before, if default.is_empty() { HOLE } else { default }]);
        at = found.end() + default.len() + 1;
    }
    // A `$` or `%` inside a word is part of a password.
    let text = holed(&(plain + &text[at..]), &REFERENCE, |before, reference, _| {
        reference.contains(['{', '(']) || !before.ends_with(char::is_alphanumeric)
    });
    holed(&text, &WORD, |before, word, after| {
        let is_name =
            word.starts_with('-') || after.starts_with(['=', ':', ' ']) || after.starts_with("\":");
        !is_name && !before.ends_with('[') && PLACEHOLDER.is_match(word)
    })
}

fn holed(text: &str, pattern: &Regex, is_hole: impl Fn(&str, &str, &str) -> bool) -> String {
    let (mut holed, mut at) = (String::new(), 0);
    for found in pattern.find_iter(text) {
        if is_hole(&text[..found.start()], &text[found.range()], &text[found.end()..]) {
            holed.extend([&text[at..found.start()], HOLE]);
            at = found.end();
        }
    }
    holed + &text[at..]
}
