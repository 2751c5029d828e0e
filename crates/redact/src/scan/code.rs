//! Source code and templates name values without holding them: `token = fetch_token()`, `password: string`.

use super::Pass;
use crate::rules::RuleId;
use crate::rules::likeness::{is_spelled_in_words, words_of};
use crate::syntax::bytes::{Around, count_digits, has_substance, is_alnum, is_blank, is_digit};
use crate::syntax::key::{Key, MAX_KEY, Separator};
use crate::syntax::letters::plain_letters;
use crate::syntax::lines::ends_any_line;
use crate::syntax::quote::Quote;
use crate::syntax::source::{is_in_source, start_of_text_line};
use crate::syntax::template::template_end;
use crate::syntax::tokens::is_in;
use crate::syntax::value::Value;
use crate::{Field, ValueKind};

/// An expression may start with one of these and a blank.
const OPERATORS: &str = "async await clone func function lambda match mut new typeof unsafe yield";

/// What the common languages call their types.
const TYPES: &str = "Any Array Box Buffer Callable Cow Date Dict List Literal Map Mapped NotRequired Object Option Optional \
    Promise Record Required Sequence Set String Tuple Union Vec any array bool boolean bytes char datetime decimal dict \
    float int integer list number object str string u32 u64 unknown usize varchar void";

/// A path that starts with one of these is a variable's.
const RECEIVERS: &str = "self this cls req request res response ctx config conf cfg settings options opts args params \
    props state data form body env os process input payload row record var local module";

/// Tags of YAML whose value is looked up elsewhere.
const TAGS: &str = "Ref Sub GetAtt ImportValue Join If ENV env secret var include";

/// `a`, `a.b`, `$a->b` or `a::B`.
struct Path<'a> {
    whole: &'a [u8],
    first: &'a [u8],
    last: &'a [u8],
    end: usize,
}

impl Pass<'_> {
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
        // YAML's `!Ref Name`.
        let tag_end = text.until(start + 16).skip(start + 1, |byte| byte.is_ascii_alphabetic());
        let is_tagged = text.at(start) == b'!'
            && text.at(tag_end) == b' '
            && is_in(TAGS, &text[start + 1..tag_end]);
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
                    && value.contains(&b'_');
                (names_key
                    || count_digits(value) < 2
                        && value.iter().all(|byte| !b" !@#$%*".contains(byte)))
                    && is_in_source(text, key.start)
            }
            Value::Container { typed, .. } => typed,
            Value::Bare { start } => !is_digit(text.at(start)),
            Value::Below { .. } | Value::Missing => false,
        }
    }

    /// Whether a value that starts at `start` is doubtful enough, and its lines are source code.
    pub(super) fn is_part_of_source(&self, rule: RuleId, start: usize, value: &[u8]) -> bool {
        if start_of_text_line(self.text, start).is_none() {
            return false;
        }
        let is_literal = Quote::before(self.text, start).is_some();
        let is_compared = self.text.has_before(start.saturating_sub(1), b"== ");
        let is_doubtful = if is_literal && !is_compared {
            self.is_program_text(rule, value)
        } else {
            !self.is_data(rule, value)
        };
        is_doubtful && is_in_source(self.text, start)
    }

    /// Whether a value would be taken for one of the rule's even in source code, and with no key.
    pub(super) fn is_data(&self, rule: RuleId, value: &[u8]) -> bool {
        let is_name = || {
            Path::at(value, 0).is_some_and(|path| {
                path.end == value.len()
                    && (path.has_parts() || path.last.contains(&b'_') || count_digits(value) < 2)
            })
        };
        match self.rules[rule].kind() {
            ValueKind::Number => count_digits(value) > 5 && count_digits(value) * 2 > value.len(),
            ValueKind::Secret => self.rules.is_evidence(Field::certain(rule), value) && !is_name(),
            _ => self.rules.is_evidence(Field::certain(rule), value),
        }
    }

    /// Whether a string is one that programs are full of: a label, a constant's own name, a sign, a format.
    fn is_program_text(&self, rule: RuleId, value: &[u8]) -> bool {
        let names_key = || !self.rules.field(value, false).is_plain();
        let has_format = value.windows(2).any(|pair| matches!(pair, b"%s" | b"{}" | b"${" | b"#{"));
        let is_wordy = || {
            let has_key = words_of(value).any(|word| !self.rules.field(word, false).is_plain());
            value.len() <= MAX_KEY
                && is_spelled_in_words(value)
                && (has_key || value.iter().any(|byte| b"_.:/".contains(byte)))
        };
        match self.rules[rule].kind() {
            _ if value.len() < 3 || !has_substance(value) || has_format => true,
            ValueKind::Secret => {
                is_wordy() || (value.len() < 6 && count_digits(value) == value.len())
            }
            ValueKind::Name | ValueKind::Address | ValueKind::Code => {
                let is_constant = !value.contains(&b' ')
                    && (!value.at(0).is_ascii_uppercase() || words_of(value).count() > 1);
                (is_constant && count_digits(value) == 0)
                    || (count_digits(value) == 0 && names_key())
            }
            ValueKind::Number | ValueKind::Word => !self.is_data(rule, value),
        }
    }

    fn is_expression(&self, key: &Key, start: usize, path: &Path<'_>) -> bool {
        let (text, next) = (self.text, self.text.at(path.end));
        let after = text.until(path.end + 4).skip(path.end, is_blank);
        let is_last = ends_any_line(text, after)
            || (after > path.end && matches!(text.at(after), b'#' | b'/'));
        if next == b' ' && !is_last && is_in(OPERATORS, path.whole) {
            return is_in_source(text, start)
                || Path::at(text, after).is_some_and(|call| text.at(call.end) == b'(');
        }
        let is_operation = after > path.end
            && ["||", "&&", "??", "or ", "if ", "| ", "? ", "= ", "=> "]
                .iter()
                .any(|sign| text.has(after, sign.as_bytes()));
        let is_closed = b",;)}]".contains(&text.at(after)) && !is_alnum(text.at(after + 1));
        let is_applied = matches!(next, b'(' | b'[' | b'<') || text.has(path.end, b"!(");
        if !(is_last || is_operation || is_closed || is_applied) || holds_literal(text, path) {
            return false;
        }
        let is_spaced = key.separator == Separator::Equals && text.back(start, 1) == b' ';
        let is_words = || is_spelled_in_words(path.last);
        let names_key = || is_words() && !self.rules.field(path.last, false).is_plain();
        let is_compound = || words_of(path.last).count() > 1 && is_words();
        let is_variable = path.last[0].is_ascii_lowercase() || path.last[0] == b'_';
        if key.separator == Separator::Colon && is_in(TYPES, path.first) {
            true
        } else if next == b'(' && is_variable {
            is_spaced || text.at(path.end + 1) == b')' || path.has_parts() || is_compound()
        } else if path.has_parts() {
            let is_type = next == b'(' || next == b'[' && !is_variable;
            !is_type
                && (is_in(RECEIVERS, path.first)
                    || path.whole[0] == b'$'
                    || names_key()
                    || is_compound()
                    || self.rules.field(path.first, false).is_certain()
                        && is_spelled_in_words(path.first))
        } else if matches!(path.whole[0], b'$' | b'@') {
            is_words() && (is_spaced || is_closed || is_compound() || names_key())
        } else {
            let name = &text[key.start..key.end];
            let own_name =
                &name[name.skip_back(name.len(), MAX_KEY, |byte| !matches!(byte, b'.' | b' '))..];
            let is_own_name = || plain_letters(path.last).eq(plain_letters(own_name));
            (next == b'['
                && is_variable
                && (is_spaced || is_in(RECEIVERS, path.first) || text.at(path.end + 1) == b':'))
                || (is_spaced && is_operation)
                || (is_spaced && is_variable && is_compound())
                || ((is_spaced || is_closed) && (is_own_name() || (is_compound() && names_key())))
        }
    }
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
        b'(' => is_literal && matches!(path.last, b"date" | b"datetime"),
        // Java's `Optional[abc]`, but not Python's `Optional[str]`.
        b'[' => path.whole == b"Optional" && text.back(path.end, 9) == b'=',
        _ => false,
    }
}
