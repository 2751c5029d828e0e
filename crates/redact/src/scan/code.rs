//! Source code and templates name values without holding them: `token = fetch_token()`, `password: string`.

use std::ops::Range;

use super::Pass;
use crate::rules::RuleId;
use crate::rules::likeness::{
    is_made_of_words, is_spelled_in_words, looks_like_password, words_of,
};
use crate::syntax::bytes::{Around, count_digits, has_substance, is_alnum, is_blank, is_digit};
use crate::syntax::key::{Key, MAX_KEY, Separator, is_key_byte};
use crate::syntax::letters::{letters_into, plain_letters};
use crate::syntax::lines::ends_any_line;
use crate::syntax::quote::Quote;
use crate::syntax::set::set;
use crate::syntax::source::start_of_text_line;
use crate::syntax::template::template_end;
use crate::syntax::tokens::Words;
use crate::syntax::value::Value;
use crate::{Field, ValueKind};

/// An expression may start with one of these and a blank.
const OPERATORS: Words =
    Words::of("async await clone func function lambda match mut new typeof unsafe yield");

/// What the common languages call their types.
const TYPES: Words = Words::of(
    "Any Array Box Buffer Callable Cow Date Dict List Literal Map Mapped NotRequired Object Option Optional \
    Promise Record Required Sequence Set String Tuple Union Vec any array bool boolean bytes char datetime decimal dict \
    float int integer list number object str string u32 u64 unknown usize varchar void",
);

/// A path that starts with one of these is a variable's.
const RECEIVERS: Words = Words::of(
    "self this cls req request res response ctx config conf cfg settings options opts args params \
    props state data form body env os process input payload row record var local module",
);

/// Tags of YAML whose value is looked up elsewhere.
const TAGS: Words = Words::of("Ref Sub GetAtt ImportValue Join If ENV env secret var include");

/// `a`, `a.b`, `$a->b` or `a::B`.
struct Path<'a> {
    whole: &'a [u8],
    first: &'a [u8],
    last: &'a [u8],
    end: usize,
}

impl Pass<'_> {
    pub(super) fn is_in_source(&self, at: usize) -> bool {
        self.state.neighbours.is_in_source(self.text, at)
    }

    /// Whether the value is a template, an expression or a type, whatever the lines around it are.
    pub(super) fn is_code(&mut self, key: &Key, value: &Value) -> bool {
        let text = self.text;
        let start = match *value {
            Value::Missing | Value::Below { .. } => return false,
            Value::Quoted { start, .. } if template_end(text, start).is_some() => start,
            _ => text.until(key.after + 64).skip(key.after, is_blank),
        };
        if let Some(end) = template_end(text, start).filter(|&end| !is_alnum(text.at(end))) {
            // It has no keys of its own.
            self.state.done.key = self.state.done.key.max(end);
            return !matches!(value, Value::Quoted { .. }) || Quote::at(text, end).is_some();
        }
        // TypeScript's `type Gender = 'female' | 'male'`.
        if text.has_before(key.start, b"type ")
            && text.has(key.end, b" = ")
            && self.is_in_source(key.start)
        {
            return true;
        }
        // YAML's `!Ref Name`.
        let is_tagged = text.at(start) == b'!' && {
            let end = text.until(start + 16).skip(start + 1, |byte| byte.is_ascii_alphabetic());
            text.at(end) == b' ' && TAGS.has(&text[start + 1..end])
        };
        is_tagged || Path::at(text, start).is_some_and(|path| self.is_expression(key, start, &path))
    }

    /// Whether a quoted key before a comma is only an argument of a call, as in `Column("address", String(100))`.
    pub(super) fn is_argument(&self, key: &Key) -> bool {
        let text = self.text;
        match Value::after(text, key) {
            Value::Quoted { start, quote } => {
                let value = &text[start..quote.closing(text.until(start + MAX_KEY), start).end];
                let names_key = value.len() < 20
                    && !self.rules.field(value, false).is_plain()
                    && value.has_any(b"_");
                (names_key
                    || count_digits(value) < 2
                        && value.iter().all(|byte| !b" !@#$%*".contains(byte)))
                    && self.is_in_source(key.start)
            }
            Value::Container { typed, .. } => typed,
            Value::Bare { start } => !is_digit(text.at(start)),
            Value::Below { .. } | Value::Missing => false,
        }
    }

    /// Whether a value that starts at `start` is doubtful enough, and its lines are source code.
    pub(super) fn is_part_of_source(&self, rule: RuleId, start: usize, value: &[u8]) -> bool {
        let is_literal = Quote::before(self.text, start).is_some();
        let is_compared = self.text.has_before(start.saturating_sub(1), b"== ");
        // Most values are plainly data, which is quicker to see than what their line is.
        let is_plain = is_literal
            && !is_compared
            && (value.has_any(set!(is_digit))
                || (self.rules[rule].kind() == ValueKind::Word
                    && value.has_any(b"@")
                    && !value.has_any(set!(is_blank))))
            && !value.has_any(b"%{");
        if is_plain || start_of_text_line(self.text, start).is_none() {
            return false;
        }
        if is_literal && is_of_several_words(value) && spells_key(self.text, start, value) {
            return true;
        }
        let is_doubtful = if is_literal && !is_compared {
            self.is_program_text(rule, start, value)
        } else {
            !self.is_data(rule, value) && !is_setting(self.text, start..start + value.len())
        };
        is_doubtful && self.is_in_source(start)
    }

    /// Whether a value would be taken for one of the rule's even in source code, and with no key.
    pub(super) fn is_data(&self, rule: RuleId, value: &[u8]) -> bool {
        match self.rules[rule].kind() {
            ValueKind::Number => count_digits(value) > 2 && count_digits(value) * 2 > value.len(),
            ValueKind::Secret => {
                let path = Path::at(value, 0);
                let is_variable = path.is_some_and(|path| {
                    let is_named = path.has_parts()
                        || !path.first[0].is_ascii_uppercase()
                        || !path.first.iter().any(u8::is_ascii_lowercase);
                    is_named
                        && count_digits(value) < 3
                        && is_made_of_words(path.whole)
                        && matches!(value.at(path.end), b'\n' | b'(' | b'[')
                });
                !is_variable && (looks_like_password(value) || is_jumble(value))
            }
            _ => self.rules.is_evidence(Field::certain(rule), value),
        }
    }

    /// Whether a string in brackets is a field's name, as in `api_key=get("api_key")` and `address: ["postal_code"]`.
    pub(super) fn names_field(&self, rule: RuleId, start: usize, value: &[u8]) -> bool {
        let is_identifier = value.len() <= MAX_KEY
            && value.has_any(b"_")
            && value.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b'_');
        if !is_identifier || self.rules.field(value, false).is_plain() {
            return false;
        }
        // `my_secret` may well be the secret.
        self.rules[rule].kind() != ValueKind::Secret || spells_key(self.text, start, value)
    }

    /// Whether the string at `start` is one that programs are full of: a label, a constant's own name, a sign, a format.
    fn is_program_text(&self, rule: RuleId, start: usize, value: &[u8]) -> bool {
        let has_format = value.windows(2).any(|pair| matches!(pair, b"%s" | b"{}" | b"${" | b"#{"));
        if !has_substance(value) || has_format {
            return true;
        }
        if value.len() > MAX_KEY || count_digits(value) > 0 {
            return false;
        }
        let names_key = || words_of(value).any(|word| !self.rules.field(word, false).is_plain());
        let is_symbol = !value.has_any(b" ") && value.iter().any(|byte| b"_:".contains(byte));
        match self.rules[rule].kind() {
            ValueKind::Secret => {
                value.len() < 3
                    || (is_spelled_in_words(value)
                        && (value[0] == b'_'
                            || (is_symbol && !value.iter().any(u8::is_ascii_lowercase))
                            || spells_key(self.text, start, value)
                            || (value.has_any(b" ") && names_key())))
            }
            ValueKind::Name | ValueKind::Address | ValueKind::Code => is_symbol || names_key(),
            ValueKind::Number | ValueKind::Word => !self.is_data(rule, value),
        }
    }

    fn is_expression(&self, key: &Key, start: usize, path: &Path<'_>) -> bool {
        let (text, next) = (self.text, self.text.at(path.end));
        let after = text.until(path.end + 4).skip(path.end, is_blank);
        let is_last = ends_any_line(text, after)
            || (after > path.end && matches!(text.at(after), b'#' | b'/' | b'%'));
        if next == b' ' && !is_last && OPERATORS.has(path.whole) {
            return self.is_in_source(start)
                || Path::at(text, after).is_some_and(|call| text.at(call.end) == b'(');
        }
        let is_operation = after > path.end
            && ["||", "&&", "??", "or ", "if ", "| ", "? ", "= ", "=> "]
                .iter()
                .any(|sign| text.has(after, sign.as_bytes()));
        let is_closed = b",;)}]".contains(&text.at(after)) && !is_alnum(text.at(after + 1));
        let is_applied = matches!(next, b'(' | b'[' | b'<') || text.has(path.end, b"!(");
        let is_spaced = key.separator == Separator::Equals && text.back(start, 1) == b' ';
        // Terraform's names have dashes and indices.
        if is_spaced && path.has_parts() && RECEIVERS.has(path.first) {
            return true;
        }
        if !(is_last || is_operation || is_closed || is_applied) || holds_literal(text, path) {
            return false;
        }
        let is_words = || is_spelled_in_words(path.last);
        let names_key = || is_words() && !self.rules.field(path.last, false).is_plain();
        let is_compound = || words_of(path.last).count() > 1 && is_words();
        let is_variable = path.last[0].is_ascii_lowercase() || path.last[0] == b'_';
        // Connection strings and `toString` set a value with a bare `=`, and end it with punctuation too.
        let is_closed_code =
            is_closed && (key.separator == Separator::Colon || path.last.contains(&b'_'));
        // `hostvars[item]["password"]`.
        let is_looked_up = || {
            let close = text.until(path.end + MAX_KEY).skip(path.end + 1, is_key_byte);
            text.has(close, b"][") && Quote::at(text, close + 2).is_some()
        };
        if (key.separator == Separator::Colon && TYPES.has(path.first))
            || (next == b'[' && is_looked_up())
        {
            true
        } else if is_applied && !is_made_of_words(path.whole) && !RECEIVERS.has(path.first) {
            text.has(path.end, b"()") || (is_spaced && text.has(path.end, b"($"))
        } else if next == b'(' && is_variable {
            is_spaced || text.at(path.end + 1) == b')' || path.has_parts() || is_compound()
        } else if path.has_parts() {
            let is_type = next == b'(' || next == b'[' && !is_variable;
            let names_any_key =
                || names_key() || is_compound() || self.rules.field(path.first, false).is_certain();
            !is_type
                && count_digits(path.whole) == 0
                && (RECEIVERS.has(path.first)
                    || path.whole[0] == b'$'
                    || ((is_spaced || is_closed) && names_any_key()))
        } else if matches!(path.whole[0], b'$' | b'@') {
            is_words()
                && (is_spaced
                    || is_closed
                    || (path.whole[0] == b'$'
                        && (is_variable || !path.last.iter().any(u8::is_ascii_lowercase))
                        && (is_compound() || names_key())))
        } else {
            let name = &text[key.start..key.end];
            let own_name =
                &name[name.skip_back(name.len(), MAX_KEY, |byte| !matches!(byte, b'.' | b' '))..];
            let is_own_name = || plain_letters(path.last).eq(plain_letters(own_name));
            let names_source = || words_of(path.last).any(|word| RECEIVERS.has(word));
            (next == b'['
                && is_variable
                && (is_spaced || RECEIVERS.has(path.first) || text.at(path.end + 1) == b':'))
                || (is_spaced && is_operation)
                || (is_spaced && is_variable && is_compound() && names_source())
                || ((is_spaced || is_closed) && is_own_name())
                || (is_closed_code && is_compound() && names_key())
        }
    }
}

fn is_of_several_words(value: &[u8]) -> bool {
    memchr::memchr2(b'_', b' ', value.until(MAX_KEY)).is_some()
}

/// Whether a value only spells the end of the key before it, as in `REFRESH_TOKEN = "refresh_token"`.
fn spells_key(text: &[u8], start: usize, value: &[u8]) -> bool {
    if value.len() > MAX_KEY || count_digits(value) > 0 {
        return false;
    }
    let sign = text.skip_back(start, MAX_KEY, |byte| !matches!(byte, b':' | b'='));
    let (mut key, mut own) = ([0; MAX_KEY], [0; MAX_KEY]);
    let own = letters_into(&mut own, value);
    let mut is_key =
        |end: usize| letters_into(&mut key, &text[end.saturating_sub(MAX_KEY)..end]).ends_with(own);
    // Of a value in another script next to no letters are left, and any key ends with those.
    own.len() * 2 > value.len() && (is_key(start) || is_key(sign))
}

/// `KEY=value` with no blanks and no comma or bracket after it, as a shell or a log has it.
fn is_setting(text: &[u8], value: Range<usize>) -> bool {
    text.back(value.start, 1) == b'='
        && is_alnum(text.back(value.start, 2))
        && matches!(text.at(value.end), b';' | b' ')
        && is_alnum(text.back(value.end, 1))
}

/// Letters with a digit or a capital among them and a symbol that no expression has, as generated passwords are.
fn is_jumble(value: &[u8]) -> bool {
    let has_symbol = value.iter().skip(1).any(|byte| b"!@#$%^&*".contains(byte));
    let is_word = value.len() >= 8 && !value.has_any(b" ") && !is_made_of_words(value);
    is_word
        && (has_symbol || words_of(value).count() * 4 >= value.len())
        && value.iter().any(u8::is_ascii_uppercase)
        && value.iter().any(u8::is_ascii_lowercase)
}

impl<'a> Path<'a> {
    fn at(text: &'a [u8], start: usize) -> Option<Self> {
        let text = text.until(start + MAX_KEY);
        let name = |start: usize| {
            let start =
                text.until(start + 2).skip(start, |byte| matches!(byte, b'$' | b'@' | b'&' | b'*'));
            let end = text.skip(start, |byte| is_alnum(byte) || byte == b'_');
            (end > start && !is_digit(text[start])).then(|| (&text[start..end], end))
        };
        let (first, mut end) = name(start)?;
        let mut last = first;
        while let Some(joint) =
            [".", "?.", "!.", "->", "::"].iter().find(|joint| text.has(end, joint.as_bytes()))
            && let Some(next) = name(end + joint.len())
        {
            (last, end) = next;
        }
        Some(Self { whole: &text[start..end], first, last, end })
    }

    fn has_parts(&self) -> bool {
        !std::ptr::eq(self.first, self.last)
    }
}

/// Whether a type is printed with its value, as in `SecretStr('abc')`, `Some(abc)` and `datetime.date(1991, 1, 15)`.
fn holds_literal(text: &[u8], path: &Path<'_>) -> bool {
    let argument = path.end + 1;
    let is_literal = is_digit(text.at(argument)) || Quote::at(text, argument).is_some();
    match text.at(path.end) {
        b'(' if path.last[0].is_ascii_uppercase() => !path.has_parts() || is_literal,
        b'(' => is_literal && matches!(path.last, b"date" | b"datetime" | b"str" | b"bytes"),
        // Java's `Optional[abc]`, but not Python's `Optional[str]`.
        b'[' => path.whole == b"Optional" && text.back(path.end, 9) == b'=',
        _ => false,
    }
}

/// The quote of the literal that follows one name at `start` as its default.
pub(super) fn default_start(text: &[u8], start: usize) -> Option<usize> {
    let end = Path::at(text, text.until(start + 2).skip(start, is_blank))?.end;
    let sign =
        [" = ", " || ", " ?? ", " or "].iter().find(|sign| text.has(end, sign.as_bytes()))?;
    Quote::at(text, end + sign.len()).map(|_| end + sign.len())
}
