//! JSON read in place, so that each part keeps its bytes.

use std::borrow::Cow;
use std::iter;

use serde_json::Value;

use super::{Fault, MOST_BYTES, MOST_VALUES, check};

/// One value, as it was written.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Json<'a>(&'a str);

/// An object's members, in order.
#[derive(Clone, Debug, Default)]
pub struct Object<'a>(Vec<(Cow<'a, str>, Json<'a>)>);

impl<'a> Json<'a> {
    /// Refuses what two decoders could read differently.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Fault> {
        if bytes.len() > MOST_BYTES {
            return Err(Fault::TooLarge);
        }
        let text = str::from_utf8(bytes).map_err(|_| Fault::Encoding)?;
        check::check(text).map(|()| Self(text.trim_ascii()))
    }

    /// For a text of our own making, or to find what can still be found in one that was refused.
    pub(crate) fn unchecked(text: &'a str) -> Self {
        Self(text.trim_ascii())
    }

    pub fn raw(self) -> &'a str {
        self.0
    }

    pub fn is_null(self) -> bool {
        self.0 == "null"
    }

    /// Half a surrogate pair becomes U+FFFD.
    pub fn as_str(self) -> Option<Cow<'a, str>> {
        Some(unescape(self.0.strip_prefix('"')?.strip_suffix('"')?))
    }

    pub fn elements(self) -> Option<impl Iterator<Item = Self>> {
        self.0.strip_prefix('[').map(parts)
    }

    pub fn object(self) -> Option<Object<'a>> {
        let mut parts = parts(self.0.strip_prefix('{')?);
        let members = iter::from_fn(|| Some((parts.next()?.as_str()?, parts.next()?)));
        // Only a text that was refused has more.
        Some(Object(members.take(MOST_VALUES).collect()))
    }

    pub fn get(self, key: &str) -> Option<Self> {
        self.object()?.get(key)
    }

    /// This text with some of its parts, which must not overlap, replaced.
    pub fn with(self, edits: impl IntoIterator<Item = (Self, String)>) -> String {
        let start = |part: Self| part.0.as_ptr().addr() - self.0.as_ptr().addr();
        let mut edits: Vec<_> = edits.into_iter().collect();
        edits.sort_by_key(|edit| start(edit.0));
        let (mut text, mut copied) = (String::new(), 0);
        for (part, replacement) in edits {
            text.extend([&self.0[copied..start(part)], &replacement]);
            copied = start(part) + part.0.len();
        }
        text + &self.0[copied..]
    }

    /// A number that is too large for a float becomes a string.
    pub fn to_value(self) -> Value {
        if let Some(text) = self.as_str() {
            return text.into();
        }
        serde_json::from_str(self.0).unwrap_or_else(|_| match (self.object(), self.elements()) {
            (Some(object), _) => object.to_value(),
            (_, Some(elements)) => elements.map(Self::to_value).collect(),
            _ => self.0.into(),
        })
    }
}

impl<'a> Object<'a> {
    pub fn get(&self, key: &str) -> Option<Json<'a>> {
        self.0.iter().find(|member| member.0 == key).map(|member| member.1)
    }

    pub fn text(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.as_str()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Json<'a>)> {
        self.0.iter().map(|(key, value)| (&**key, *value))
    }

    pub fn to_value(&self) -> Value {
        self.iter().map(|(key, value)| (key, value.to_value())).collect()
    }

    /// Whether a decoder that ignores case, as Go's does, could take another key for one of these.
    pub fn has_lookalike(&self, known: &[&str]) -> bool {
        let mimics = |key: &str, known: &str| match key.is_ascii() {
            true => key.eq_ignore_ascii_case(known) && key != known,
            false => folded(key).eq(folded(known)),
        };
        self.iter().any(|(key, _)| known.iter().any(|known| mimics(key, known)))
    }
}

/// A key as Go compares it, where the Kelvin sign is a `k` and the long s an `s`.
pub fn folded(key: &str) -> impl Iterator<Item = char> {
    key.chars().map(|letter| if letter == 'ſ' { 's' } else { letter }).flat_map(char::to_lowercase)
}

/// The keys and values, or the elements, that follow an opening bracket.
fn parts(mut rest: &str) -> impl Iterator<Item = Json<'_>> {
    iter::from_fn(move || {
        rest = rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        let (part, after) = rest.split_at_checked(value_length(rest.as_bytes()))?;
        rest = after;
        (!part.is_empty()).then_some(Json(part))
    })
}

fn value_length(bytes: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'"' => at = closing_quote(bytes, at + 1),
            b'{' | b'[' => depth += 1,
            b'}' | b']' | b',' | b' ' | b'\t' | b'\r' | b'\n' if depth == 0 => break,
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
        if depth == 0 && matches!(byte, b'"' | b'}' | b']') {
            break;
        }
    }
    at.min(bytes.len())
}

fn closing_quote(bytes: &[u8], start: usize) -> usize {
    let mut quotes = memchr::memchr_iter(b'"', &bytes[start..]).map(|found| start + found);
    let slashes = |at: usize| bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
    quotes.find(|&at| slashes(at) % 2 == 0).unwrap_or(bytes.len())
}

pub(super) fn unescape(mut rest: &str) -> Cow<'_, str> {
    if !rest.contains('\\') {
        return rest.into();
    }
    let mut text = String::with_capacity(rest.len());
    while let Some(slash) = rest.find('\\') {
        text.push_str(&rest[..slash]);
        rest = &rest[slash..];
        let length = rest.len();
        let units = iter::from_fn(|| {
            let unit = u16::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok()?;
            rest = &rest[6..];
            Some(unit)
        });
        let letters = char::decode_utf16(units.fuse());
        text.extend(letters.map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER)));
        if rest.len() == length {
            let mut letters = rest[1..].chars();
            text.extend(letters.next().map(|letter| match letter {
                'b' => '\x08',
                'f' => '\x0c',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }));
            rest = letters.as_str();
        }
    }
    (text + rest).into()
}
