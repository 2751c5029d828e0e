//! Makes URLs fit for a log.

use sigilo_redact::Redactor;
use url::Url;

/// In characters, after masking.
const LONGEST_URL: usize = 1024;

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
    shortened(&redactor.redact(bare.split('#').next().unwrap_or_default()), LONGEST_URL)
}

/// Only for text that is masked already: the rules may not know a value that is cut in two.
pub(crate) fn shortened(text: &str, characters: usize) -> String {
    match text.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

fn authority_start(text: &str) -> usize {
    let rest = text.split_once(':').map(|(_, rest)| rest).filter(|rest| rest.starts_with('/'));
    rest.map_or(0, |rest| text.len() - rest.trim_start_matches(['/', '\t', '\r', '\n']).len())
}

fn authority_end(text: &str) -> usize {
    let start = authority_start(text);
    text[start..].find(['/', '?', '#']).map_or(text.len(), |length| start + length)
}
