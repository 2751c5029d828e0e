//! Generic keys, such as `name` and `number`, that are personal only by their parent or siblings.

use std::ops::Range;

use super::Pass;
use super::scope::{Scope, Syntax};
use super::span::{Basis, Span};
use crate::rules::RuleId;
use crate::rules::field::Claim;
use crate::rules::lexicon::role;
use crate::rules::likeness::is_spelled_like_name;
use crate::syntax::bytes::{Around, is_alnum, is_backslash, is_blank, is_line_end, skip_space};
use crate::syntax::gap::Gap;
use crate::syntax::json::is_boolean;
use crate::syntax::key::{Key, MAX_KEY, is_key_byte};
use crate::syntax::quote::Quote;
use crate::syntax::set::set;
use crate::syntax::value::Value;
use crate::{Field, ValueKind};

/// A relative counts within this many bytes, and among this many neighbours on each side.
pub(crate) const RELATIVE_REACH: usize = 1024;
const NEIGHBOURS: usize = 6;
const NAMESAKE_REACH: usize = 128;

#[derive(Clone, PartialEq)]
pub(super) struct Clue {
    pub range: Range<usize>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A value under a generic key.
    Generic(Field),
    /// Where the object or array under a generic key, or one that stands for a person, opens.
    Parent(Field),
    /// A generic value that a parent vouched for, and so one item of what may be a long array.
    Member { own: Field, parent: Field },
    /// `"type": "CPF"`.
    Description(RuleId),
    /// A masked string that may go on in another part on the next line.
    FirstPart(RuleId),
}

impl Pass<'_> {
    /// Keeps the clues in order: a tag's content is noted before its attributes are read.
    pub(super) fn clue(&mut self, kind: Kind, range: Range<usize>) {
        let clues = &mut self.state.clues;
        let place = clues
            .iter()
            .rposition(|clue| clue.range.start <= range.start)
            .map_or(0, |last| last + 1);
        clues.insert(place, Clue { range, kind });
    }

    /// A key's name used as a value may describe a sibling: `{"type":"CPF","number":…}`, `<field name="cpf">…`.
    pub(super) fn mention(&mut self, word_end: usize, end: usize) {
        let text = self.text;
        let start = text.skip_back_long(
            word_end,
            MAX_KEY,
            set!(|byte| is_key_byte(byte) | (byte == b'/') | (byte == b':')),
        );
        let is_punctuation = |byte| {
            is_blank(byte)
                || is_backslash(byte)
                || matches!(byte, b'"' | b'\'' | b':' | b'=' | b'>' | b'[' | b'(')
        };
        let mut key_end = text.skip_back(start, 24, is_punctuation);
        // The last step of a path: `"loc": ["body", "cpf"]`.
        let quote_end = end + Quote::at(text, end).map_or(0, Quote::width);
        let is_alone = is_line_end(text.back(key_end, 1))
            && quote_end > end
            && is_line_end(text.at(quote_end));
        if is_alone
            || (text.back(key_end, 1) == b','
                && matches!(text[quote_end..], [b']' | b')', ..] | [b' ', b']', ..]))
        {
            key_end = text.skip_back(
                text.skip_back(key_end, MAX_KEY, |byte| byte != b'[' && byte != b'('),
                24,
                is_punctuation,
            );
        }
        let is_assigned =
            text[key_end..start].iter().any(|byte| matches!(byte, b':' | b'=' | b'>'));
        if !is_assigned || self.rules.lexicon.roles_at(text, key_end) & role::DESCRIPTOR == 0 {
            return;
        }
        let Some((rule, Claim::Certain)) = self.rules.field(&text[start..end], false).claim else {
            return;
        };
        if self.rules[rule].kind() == ValueKind::Number {
            self.namesake(rule, key_end, end);
        }
        let after = end + Quote::at(text, end).map_or(0, Quote::width);
        if after > end && text.at(after) == b'>' {
            self.element(Field::certain(rule), after);
        }
        // A property list.
        if text.has(end, b"</key>") {
            return self.open_scope(Scope { rule, syntax: Syntax::NextLine }, end + "</key>".len());
        }
        let is_last = is_line_end(text.at(after)) || skip_space(text, after) > after + 1;
        if is_last && text.has_before(key_end, b"form-data; name") {
            self.open_scope(Scope { rule, syntax: Syntax::NextLine }, after);
        }
        // Its siblings lie outside the path's brackets.
        let range = match text[after..] {
            _ if is_alone => key_end..key_end,
            [b']' | b')', ..] => start..after + 1,
            [b',', b')', ..] | [b' ', b']', ..] => start..after + 2,
            _ => start..end,
        };
        self.clue(Kind::Description(rule), range);
    }

    /// `idType` and `tipoId` speak of the sibling `id`, a key too common to be looked at by itself.
    fn namesake(&mut self, rule: RuleId, key_end: usize, value_end: usize) {
        let text = self.text;
        let key = &text[text.skip_back_long(key_end, MAX_KEY, set!(is_key_byte))..key_end];
        let is_type =
            |word: &[u8]| word.eq_ignore_ascii_case(b"type") || word.eq_ignore_ascii_case(b"tipo");
        let stem = match key.len() {
            ..6 => return,
            length if is_type(&key[length - 4..]) => &key[..length - 4],
            _ if is_type(&key[..4]) => &key[4..],
            _ => return,
        };
        let stem = stem.strip_prefix(b"_").or(stem.strip_suffix(b"_")).unwrap_or(stem);
        let first = text.skip_back(key_end, NAMESAKE_REACH, |byte| !is_line_end(byte));
        let near = text.until(text.until(value_end + NAMESAKE_REACH).line_end(value_end));
        for start in first..near.len().saturating_sub(stem.len()) {
            let end = start + stem.len();
            if is_key_byte(text.back(start, 1)) || !text[start..end].eq_ignore_ascii_case(stem) {
                continue;
            }
            let value = match Key::ending_at(near, end).map(|key| Value::after(near, &key)) {
                Some(Value::Quoted { start, quote }) => start..quote.closing(near, start).end,
                Some(Value::Bare { start }) => start..near.skip(start, is_key_byte),
                Some(Value::Container { start, .. }) => {
                    start..self.rules.mask_end(near, start).unwrap_or(start)
                }
                _ => continue,
            };
            // A mask is the sibling too, or a second pass would go on to another.
            let is_mask = self.rules.mask_end(near, value.start).is_some();
            if (is_mask || self.rules.bears_out(rule, Claim::Likely, &text[value.clone()]))
                && self.gap(&value, &(key_end..value_end)).is_some_and(Gap::joins_siblings)
            {
                return self.found(rule, value, Basis::Described);
            }
        }
    }

    /// A type that stands for a person vouches as a key would: `Customer(name=…`, `Cliente { nome: …`.
    pub(super) fn person_type(&mut self, end: usize) {
        let text = self.text;
        let bracket = end + usize::from(text.at(end) == b' ');
        if matches!(text.at(bracket), b'(' | b'{' | b'[') {
            let name = &text[text.skip_back_long(end, MAX_KEY, set!(is_alnum))..end];
            if name.at(0).is_ascii_uppercase()
                && let field @ Field { claim: Some((_, Claim::Person { .. })), .. } =
                    self.rules.field(name, false)
            {
                self.clue(Kind::Parent(field), bracket..bracket);
            }
        }
    }

    pub(super) fn judge_generic_keys(&mut self, before: usize) {
        let first =
            self.state.clues.partition_point(|clue| clue.range.start < self.state.done.clues);
        self.state.done.clues = self.state.done.clues.max(before);
        let sorted_spans = self.state.spans.len();
        for index in first..self.state.clues.len() {
            let Clue { range, kind } = &self.state.clues[index];
            let range = range.clone();
            let field = match *kind {
                _ if range.start >= before => break,
                Kind::FirstPart(rule) => {
                    self.rest_of_string(rule, range);
                    continue;
                }
                Kind::Generic(_) if self.is_description(index) => continue,
                Kind::Generic(field) if !is_boolean(&self.text[range.clone()]) => field,
                _ => continue,
            };
            let (rule, basis) = if let Some(rule) = self.described(index, field) {
                (
                    self.rules.stand_in(rule, &self.text[range.clone()]).unwrap_or(rule),
                    Basis::Described,
                )
            } else if let Some((rule, parent)) = self.by_parent(index, field) {
                self.state.clues[index].kind = Kind::Member { own: field, parent };
                (rule, Basis::Inferred)
            } else if let Some(rule) =
                self.by_sibling(&self.state.spans[..sorted_spans], field, range.clone())
            {
                (rule, Basis::Inferred)
            } else {
                continue;
            };
            self.found(rule, range.clone(), basis);
            self.rest_of_string(rule, range);
        }
    }

    /// In `name="dob"` the value is another field's name.
    fn is_description(&self, index: usize) -> bool {
        matches!(&self.state.clues[index..], [own, Clue { range, kind: Kind::Description(_) }, ..] if own.range == *range)
    }

    fn described(&self, index: usize, field: Field) -> Option<RuleId> {
        if !self.rules.slot(field).has(role::DESCRIBED) {
            return None;
        }
        let (earlier, later) = self.state.clues.split_at(index);
        let own = &later[0].range;
        // OTLP wraps an attribute's value: `"value": {"stringValue": …}`.
        let letters = &self.rules.slot(field).letters[..];
        let is_wrapped = matches!(letters, b"stringvalue" | b"intvalue");
        let is_beside =
            |gap: Gap| gap.joins_siblings() || (is_wrapped && gap.lowest == 0 && gap.last == 1);
        let neighbours =
            earlier.iter().rev().take(NEIGHBOURS).chain(later[1..].iter().take(NEIGHBOURS));
        neighbours.into_iter().find_map(|clue| match clue.kind {
            // Ajv gives a field's path and its `data`, where a stream of events has `"type": "token"` and its own.
            Kind::Description(_) if letters == b"data" && self.text[clue.range.start] != b'/' => {
                None
            }
            Kind::Description(rule) if is_beside(self.gap(own, &clue.range)?) => Some(rule),
            _ => None,
        })
    }

    fn by_parent(&self, index: usize, field: Field) -> Option<(RuleId, Field)> {
        let own = &self.state.clues[index].range;
        let value = &self.text[own.clone()];
        self.state.clues[..index].iter().rev().take(2 * NEIGHBOURS).find_map(|clue| {
            let (parent, is_related): (_, fn(Gap) -> bool) = match clue.kind {
                Kind::Parent(parent) => (parent, Gap::enters_members),
                Kind::Member { own, parent } if own == field => (parent, Gap::joins_items),
                _ => return None,
            };
            let rule = match (parent.claim?, field.claim) {
                ((_, Claim::Person { surely }), Some((rule, Claim::Generic))) => {
                    let is_name = surely
                        && self.rules[rule].kind() == ValueKind::Name
                        && is_spelled_like_name(value);
                    Some(rule)
                        .filter(|_| is_name || self.rules.bears_out(rule, Claim::Likely, value))
                }
                ((rule, Claim::Generic | Claim::Likely), _)
                    if self.rules.slot(field).member_of.contains(&rule) =>
                {
                    Some(rule).filter(|_| {
                        self.rules[rule].kind() == ValueKind::Name
                            || self.rules.bears_out(rule, Claim::Likely, value)
                    })
                }
                _ => None,
            }?;
            self.gap(&clue.range, own).is_some_and(is_related).then_some((rule, parent))
        })
    }

    fn by_sibling(&self, spans: &[Span], field: Field, own: Range<usize>) -> Option<RuleId> {
        let (earlier, later) = spans.split_at(spans.partition_point(|span| span.start < own.start));
        let is_evidence = |span: &&Span| {
            span.basis >= Basis::VagueKey
                && span.basis != Basis::Described
                && (span.end <= own.start || span.start >= own.end)
        };
        let is_near = |span: &&Span| span.start.abs_diff(own.start) <= RELATIVE_REACH;
        let earlier = earlier.iter().rev().take_while(is_near).filter(is_evidence).take(NEIGHBOURS);
        let later = later.iter().take_while(is_near).filter(is_evidence).take(NEIGHBOURS);
        earlier.chain(later).find_map(|span| {
            let rule = self.rules.vouched(field, span.rule)?;
            let is_sibling = || {
                self.gap(&own, &(span.start..span.end)).is_some_and(Gap::joins_siblings)
                    && !self.names_element(&own, span.start)
            };
            (self.rules.bears_out(rule, Claim::Likely, &self.text[own.clone()]) && is_sibling())
                .then_some(rule)
        })
    }

    /// Whether `own` is an attribute that names its element, as in `<Job Name="Export">`, with `other` outside the tag.
    fn names_element(&self, own: &Range<usize>, other: usize) -> bool {
        let text = self.text;
        let Some(quote) = Quote::before(text, own.start) else { return false };
        let name = text.skip_back(own.start, RELATIVE_REACH, |byte| {
            !matches!(byte, b'<' | b'>') && !is_line_end(byte)
        });
        let name_end = text.skip(name, |byte| is_key_byte(byte) || byte == b':');
        text.back(own.start - quote.width(), 1) == b'='
            && text.back(name, 1) == b'<'
            && (other < name || text[own.end.min(other)..other].has_any(b">"))
            && self.rules.lexicon.roles_at(text, name_end) & (role::PERSON | role::PARTY) == 0
    }

    /// The way from the earlier range to the later one, if they are near.
    fn gap(&self, a: &Range<usize>, b: &Range<usize>) -> Option<Gap> {
        let (first, second) = if a.start <= b.start { (a, b) } else { (b, a) };
        let is_near = second.start - first.start <= RELATIVE_REACH && first.end <= second.start;
        is_near.then(|| Gap::between(self.text, first.end, second.start))?
    }
}
