//! Makes URLs and bodies fit for a log.

use std::borrow::Cow;

use sigilo_core::text::{drives_terminal, shortened};
use sigilo_redact::Redactor;
use url::Url;

/// In characters, after masking.
const LONGEST_URL: usize = 1024;
const LONGEST_BODY: usize = 2048;
/// The end of a body that was not read whole may be half a value, which no rule knows. This much is left out.
const UNSURE_TAIL: usize = 256;
/// Too common as words for the rules to mask, but in a query they sign a link or stand for a login.
const SECRET_PARAMETERS: [&str; 6] = ["auth", "code", "key", "sig", "signature", "ticket"];

/// `text` without a user name, password or fragment, and with whatever else the rules find masked. It need not be a
/// valid URL.
pub fn masked_url(redactor: &Redactor, text: &str) -> String {
    let is_plain = Url::parse(text).is_ok_and(|url| url.has_host()) && !text.contains('\\');
    // A stray `/` or `#` in a password makes a URL invalid, so there the last `@` of all ends it.
    let searched = if is_plain { authority_end(text) } else { text.len() };
    let bare = match text[..searched].rfind('@') {
        Some(at) => format!("{}{}", &text[..authority_start(text).min(at)], &text[at + 1..]),
        None => text.to_owned(),
    };
    let bare = without_query_secrets(bare.split('#').next().unwrap_or_default());
    let mut masked = redactor.redact(&bare).into_owned();
    let host = authority_start(&masked)..authority_end(&masked);
    masked.replace_range(host.clone(), &masked_dotted(redactor, &masked[host]));
    shortened(&masked, LONGEST_URL)
}

/// For text with a host name in it. A dot beside a number makes it look like a version, and a parser has put any key
/// in lower case, so each label is also tried alone and in capitals.
pub(crate) fn masked_dotted(redactor: &Redactor, text: &str) -> String {
    let masked_label = |label: &str| {
        let capitals = label.to_ascii_uppercase();
        match (redactor.redact(label), redactor.redact(&capitals)) {
            (Cow::Borrowed(_), Cow::Owned(masked)) if !label.contains('[') => masked,
            (masked, _) => masked.into_owned(),
        }
    };
    redactor.redact(text).split('.').map(masked_label).collect::<Vec<_>>().join(".")
}

pub(crate) fn masked_body(redactor: &Redactor, body: &str, is_whole: bool) -> String {
    // The rules cannot read text in an encoding that was not declared.
    if body.contains('\0') {
        return "(a body that is not text)".into();
    }
    let masked = redactor.redact(body.trim());
    let sure = masked.chars().count().saturating_sub(if is_whole { 0 } else { UNSURE_TAIL });
    shortened(&masked, sure.min(LONGEST_BODY))
}

/// On one line, and with nothing that a terminal would act on.
pub(crate) fn printable(text: &str) -> String {
    text.replace(drives_terminal, " ")
}

fn without_query_secrets(url: &str) -> String {
    let Some((path, query)) = url.split_once('?') else { return url.into() };
    let is_secret = |name: &str| SECRET_PARAMETERS.iter().any(|s| s.eq_ignore_ascii_case(name));
    let masked = query.split('&').map(|pair| match pair.split_once('=') {
        Some((name, value)) if is_secret(name) && !value.is_empty() => format!("{name}=[SECRET]"),
        _ => pair.into(),
    });
    format!("{path}?{}", masked.collect::<Vec<_>>().join("&"))
}

fn authority_start(text: &str) -> usize {
    let rest = text.split_once(':').map(|(_, rest)| rest);
    let rest = rest.filter(|rest| rest.starts_with('/')).unwrap_or(text);
    text.len() - rest.trim_start_matches(['/', '\t', '\r', '\n']).len()
}

fn authority_end(text: &str) -> usize {
    let start = authority_start(text);
    text[start..].find(['/', '?', '#']).map_or(text.len(), |length| start + length)
}
