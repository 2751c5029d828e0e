//! References to variables, which templates have in place of values.

use super::bytes::{Around, count_digits, is_alnum};
use super::quote::Quote;

const MAX_REFERENCE: usize = 200;

/// Where one opening starts another, the longer comes first.
const BRACKETS: [(&str, &str); 11] = [
    ("${{", "}}"),
    ("{{", "}}"),
    ("{%", "%}"),
    ("<%", "%>"),
    ("<?", "?>"),
    ("${", "}"),
    ("#{", "}"),
    ("%{", "}"),
    ("%(", ")s"),
    ("$(", ")"),
    ("{", "}"),
];

/// The end of the reference that starts at `start`.
#[inline(always)]
pub(crate) fn template_end(text: &[u8], start: usize) -> Option<usize> {
    matches!(text.at(start), b'$' | b'{' | b'<' | b'#' | b'%')
        .then(|| reference_end(text, start))?
}

#[inline(never)]
fn reference_end(text: &[u8], start: usize) -> Option<usize> {
    // A shell's `$DB_PASS`, and `%DB_PASS%`.
    let name_end =
        text.until(start + 64).skip(start + 1, |byte| byte.is_ascii_uppercase() || byte == b'_');
    if text[start + 1..name_end].has_any(b"_") && !is_alnum(text.at(name_end)) {
        return match text[start] {
            b'$' => Some(name_end),
            b'%' => (text.at(name_end) == b'%').then_some(name_end + 1),
            _ => None,
        };
    }
    let (opening, closing) =
        BRACKETS.iter().find(|(opening, _)| text.has(start, opening.as_bytes()))?;
    let inner = start + opening.len();
    // JSON starts with a brace too.
    if opening.ends_with('{') && matches!(text.at(inner), b'"' | b'\\') {
        return None;
    }
    let line = &text[inner..text.until(inner + MAX_REFERENCE).line_end(inner)];
    let content = &line[..line.windows(closing.len()).position(|end| end == closing.as_bytes())?];
    let is_reference = match *opening {
        // ODBC puts braces around a password.
        "{" | "%(" | "%{" => {
            let is_name = content.iter().all(|&byte| is_alnum(byte) || b"_.()[]".contains(&byte));
            // `{bcrypt}$2a$…` is a hash.
            let is_followed = b"$+/!.#@*".contains(&text.at(inner + content.len() + 1))
                && text.at(inner + content.len() + 2) > b' ';
            is_name
                && count_digits(content) < 2
                && !matches!(content, [b'A'..=b'Z', b'a'..=b'z', ..])
                && !is_followed
        }
        // `${NAME:-default}` holds a value.
        "${" if content.has_any(b"-") && count_digits(content) > 0 => false,
        "${" => matches!(
            content[content.skip(0, |byte| byte != b':')..],
            [] | [_] | [_, b'-'] | [_, b'?', ..]
        ),
        // So does `{{ a | default('abc1') }}`.
        _ => !content.windows(8).position(|word| word == b"default(").is_some_and(|at| {
            count_digits(&content[at..]) > 0 && Quote::at(content, at + 8).is_some()
        }),
    };
    is_reference.then_some(inner + content.len() + closing.len())
}
