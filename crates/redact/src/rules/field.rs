//! What a key's name says about its value.

use std::cell::RefCell;

use super::dictionary::Listed;
use super::lexicon::{Entry, EntryId, Phrase, role};
use super::person::is_particle;
use super::spec::Detector;
use super::{RuleId, RuleSet};
use crate::recent::RecentKeys;
use crate::syntax::bytes::Around;
use crate::syntax::key::MAX_KEY;
use crate::syntax::letters::{letter_before, starts_word, word_start};
use crate::syntax::tokens::is_among;
use crate::{Category, ValueKind};

thread_local! {
    static FIELDS: RefCell<RecentKeys> = RefCell::default();
}

/// What a field's name says about its value. It holds only for the [`Redactor`](crate::Redactor) that made it.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct Field {
    pub(crate) claim: Option<(RuleId, Claim)>,
    /// The lexicon's entry for a generic key such as `number`, or zero.
    pub(crate) slot: EntryId,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Claim {
    /// Whatever the value: `cpf`.
    Certain,
    /// If the value is plausible: `owner_name`, or `name` beside a CPF.
    Likely,
    /// If the value is unmistakable, or a parent or sibling vouches for it: `name`.
    Generic,
    /// Only if the value is unmistakable: `file_name`.
    Doubtful,
    /// The key stands for a person, so it may hold a name or a record: `cliente`, or less surely `owner`.
    Person { surely: bool },
    /// There is no key, and the value may be anything but bookkeeping: a cell of a failing row.
    Unnamed,
}

/// The words on one side of a key's main phrase.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    roles: u32,
    has_unknown: bool,
    /// Some unknown word is no classifier, such as the `code` of `race_code`.
    has_other_subject: bool,
    /// The unknown word is one such as the `font` of `font_family_name`.
    is_thing: bool,
}

impl Field {
    /// A name that says nothing.
    pub const PLAIN: Self = Self { claim: None, slot: 0 };

    /// Whether no rule claims the name, so that it gives no reason by itself to mask the value.
    pub fn is_plain(self) -> bool {
        self.claim.is_none()
    }

    pub(crate) fn certain(rule: RuleId) -> Self {
        Self { claim: Some((rule, Claim::Certain)), slot: 0 }
    }

    pub(crate) fn is_certain(self) -> bool {
        matches!(self.claim, Some((_, Claim::Certain)))
    }
}

impl RuleSet {
    /// `in_prose` says that words before a space may not belong to the key.
    pub fn field(&self, key: &[u8], in_prose: bool) -> Field {
        let context = 2 * self.serial + u64::from(in_prose);
        let read = || self.read_key(key, in_prose);
        FIELDS
            .try_with(|recent| recent.borrow_mut().field(context, key, read))
            .unwrap_or_else(|_| read())
    }

    /// From its last word to its first.
    fn read_key(&self, key: &[u8], in_prose: bool) -> Field {
        let key = &key[key.len().saturating_sub(MAX_KEY)..];
        let mut field = Field::PLAIN;
        let mut tail = Qualifiers::default();
        let last = previous_word_end(key, key.len());
        let mut end = last;
        while end > 0 {
            let (mut qualifier, mut claim) = (None, None);
            for phrase in self.lexicon.ending_at(key, end) {
                let (entry, is_apart) = (phrase.entry, starts_word(key, phrase.start));
                if entry.has(role::HARMLESS) && is_apart {
                    return Field::PLAIN;
                }
                if entry.is_key() {
                    claim = self.claim(key, &phrase, end, tail, in_prose).or(claim);
                }
                if end == last
                    && entry.is_slot()
                    && is_apart
                    && !self.head(key, phrase.start, in_prose).has_unknown
                {
                    field.slot = phrase.id;
                }
                let links_person = tail.roles & role::PERSON != 0
                    && !starts_word(key, end)
                    && is_particle(&entry.letters);
                if entry
                    .has(role::AFFIX | role::PERSON | role::PARTY | role::FACT | role::CLASSIFIER)
                    && (is_apart || links_person || is_long_qualifier(entry))
                {
                    qualifier = Some(phrase);
                }
            }
            match claim {
                Some((_, Claim::Certain)) => return Field { claim, slot: 0 },
                Some(_) if matches!(field.claim, None | Some((_, Claim::Person { .. }))) => {
                    field.claim = claim
                }
                _ => {}
            }
            let start = match qualifier {
                Some(Phrase { start, entry, .. }) => {
                    if end == last
                        && field.claim.is_none()
                        && entry.has(role::PERSON | role::PARTY)
                        && starts_word(key, start)
                    {
                        let claim = Claim::Person { surely: entry.has(role::PERSON) };
                        field.claim = self.detector(Detector::PersonName).map(|rule| (rule, claim));
                    }
                    tail.roles |= entry.roles;
                    let is_unknown = !entry.has(role::AFFIX | role::PERSON | role::PARTY);
                    tail.has_unknown |= is_unknown;
                    tail.has_other_subject |= is_unknown && !entry.has(role::CLASSIFIER);
                    start
                }
                None => {
                    (tail.has_unknown, tail.has_other_subject) = (true, true);
                    let start = word_start(key, end);
                    self.flat_key_end(key, start, end).unwrap_or(start)
                }
            };
            end = previous_word_end(key, start);
            if in_prose && tail.has_other_subject && key[end..start].has_any(b" ") {
                break;
            }
        }
        field
    }

    pub fn unnamed_field(&self) -> Field {
        Field {
            claim: self.detector(Detector::UnnamedValue).map(|rule| (rule, Claim::Unnamed)),
            slot: 0,
        }
    }

    /// Whether `name` is one word, starts with a key as `Senha do portal` does, or has only keys and their qualifiers.
    pub fn is_whole_key(&self, name: &[u8]) -> bool {
        let first = &name[..name.skip(0, |byte| byte != b' ')];
        if first.len() == name.len() || self.field(first, false).is_certain() {
            return true;
        }
        let mut end = previous_word_end(name, name.len());
        while end > 0 {
            let known = self.lexicon.ending_at(name, end).filter(|phrase| {
                starts_word(name, phrase.start)
                    && (phrase.entry.is_key()
                        || phrase.entry.has(role::AFFIX | role::PERSON | role::PARTY))
            });
            let Some(phrase) = known.last() else { return false };
            end = previous_word_end(name, phrase.start);
        }
        true
    }

    /// Where the key ends that opens a word such as `senhacertificado`.
    fn flat_key_end(&self, key: &[u8], start: usize, end: usize) -> Option<usize> {
        if end - start < 8 || !Listed::of(&key[start..end]).is_in_none() {
            return None;
        }
        let entry = |start: usize, end: usize| {
            let phrase = self.lexicon.ending_at(key, end).find(|phrase| phrase.start == start);
            phrase.map(|phrase| phrase.entry)
        };
        (start + 3..end - 2).find(|&split| {
            entry(start, split).is_some_and(|entry| {
                [entry.key, entry.weak_key]
                    .into_iter()
                    .flatten()
                    .any(|key| key.allows(false, true) && self[key.rule].kind() != ValueKind::Name)
            }) && !entry(split, end).is_some_and(|rest| rest.has(role::FACT))
                && (Listed::of(&key[split..end]).is_common()
                    || split - start > 4
                    || key[start..split].eq_ignore_ascii_case(b"cpf"))
        })
    }

    /// The fields of one record, where a personal one vouches for its generic siblings.
    pub fn fields<'a>(&self, keys: impl Iterator<Item = &'a [u8]>) -> Vec<Field> {
        let keys: Vec<&[u8]> = keys.collect();
        // Beside `fail`, `pass` counts tests.
        let has = |names: &[&str]| keys.iter().any(|key| is_among(key, names));
        let is_tally =
            has(&["fail", "failed"]) && !has(&["user", "username", "login", "usuario", "email"]);
        let field = |key: &&[u8]| {
            if is_tally && is_among(key, &["pass"]) { Field::PLAIN } else { self.field(key, false) }
        };
        let mut fields: Vec<Field> = keys.iter().map(field).collect();
        let certain = fields
            .iter()
            .filter_map(|field| field.claim)
            .filter(|(_, claim)| *claim == Claim::Certain);
        let certain: Vec<RuleId> = certain.map(|(rule, _)| rule).collect();
        for field in &mut fields {
            field.claim = certain
                .iter()
                .find_map(|&sibling| self.vouched(*field, sibling))
                .map(|rule| (rule, Claim::Likely))
                .or(field.claim);
        }
        fields
    }

    /// The rule that `field` falls under beside a value of the rule `sibling`.
    pub fn vouched(&self, field: Field, sibling: RuleId) -> Option<RuleId> {
        match field.claim {
            _ if self.slot(field).sibling_of.contains(&sibling) => Some(sibling),
            Some((rule, Claim::Generic))
                if self[sibling].category() != Category::Authentication =>
            {
                Some(rule)
            }
            _ => None,
        }
    }

    pub fn slot(&self, field: Field) -> &Entry {
        &self.lexicon.entries()[usize::from(field.slot)]
    }

    fn claim(
        &self,
        key: &[u8],
        phrase: &Phrase<'_>,
        end: usize,
        mut tail: Qualifiers,
        in_prose: bool,
    ) -> Option<(RuleId, Claim)> {
        let head = self.head(key, phrase.start, in_prose);
        let own_rule = phrase.entry.key.map(|key| &self[key.rule]);
        if own_rule.is_some_and(|rule| rule.kind() == ValueKind::Code) {
            tail.has_unknown = tail.has_other_subject;
        }
        // `dbpassword` is a password and `empssn` an SSN, but `trace` is no race.
        let is_acronym = || {
            own_rule.is_some_and(|rule| rule.spec.check.is_some())
                && phrase.entry.letters.len() > 2
                && !phrase.entry.letters.iter().any(|letter| b"aeiou".contains(letter))
        };
        // `keystorepass` is a password, but `cachebypass` ends in a longer word.
        let is_flat_secret = || {
            let start = word_start(key, end);
            own_rule.is_some_and(|rule| rule.kind() == ValueKind::Secret)
                && end - phrase.start > 2
                && phrase.start >= start + 3
                && !(start..phrase.start - 1).any(|from| Listed::of(&key[from..end]).is_common())
        };
        let is_glued_on = || {
            (end - phrase.start < 5 && !is_acronym() && !is_flat_secret())
                || Listed::of(&key[word_start(key, end)..end]).is_common()
        };
        if (!starts_word(key, phrase.start) && head.has_unknown && is_glued_on())
            || (tail.has_unknown && tail.roles & role::FACT != 0)
        {
            return None;
        }
        let fits = |key: &super::KeyUse| key.allows(head.has_unknown, tail.has_unknown);
        if let Some(rule) = phrase.entry.key.filter(fits).map(|key| key.rule) {
            // `ICMSSN102` ends like `ssn`, and `ssn_memcap_drop` starts like it.
            let is_glued = !starts_word(key, phrase.start) && head.has_unknown && is_acronym();
            let claim = match self[rule].kind() {
                ValueKind::Name if head.is_thing => Claim::Doubtful,
                ValueKind::Number if is_glued || (tail.has_unknown && is_acronym()) => {
                    Claim::Doubtful
                }
                ValueKind::Number if tail.has_unknown => Claim::Likely,
                _ => Claim::Certain,
            };
            return Some((rule, claim));
        }
        let rule = phrase.entry.weak_key.filter(fits)?.rule;
        // The word next to the main one decides: `customer_plan_name` names a plan.
        let roles = head.roles | if tail.has_unknown { 0 } else { tail.roles };
        let is_about_people =
            matches!(self[rule].kind(), ValueKind::Name | ValueKind::Address | ValueKind::Code);
        let claim = match roles {
            _ if tail.has_unknown && tail.roles & role::PERSON != 0 && !head.has_unknown => {
                Claim::Likely
            }
            _ if tail.has_unknown => Claim::Doubtful,
            _ if roles & role::PERSON != 0 && is_about_people => Claim::Certain,
            _ if roles & (role::PERSON | role::PARTY) != 0 => Claim::Likely,
            _ if head.has_unknown => Claim::Doubtful,
            _ => Claim::Generic,
        };
        Some((rule, claim))
    }

    /// The qualifiers just before `start`, up to a word that is none.
    fn head(&self, key: &[u8], mut start: usize, in_prose: bool) -> Qualifiers {
        let mut head = Qualifiers::default();
        loop {
            let end = previous_word_end(key, start);
            let phrases =
                self.lexicon.ending_at(key, end).filter(|phrase| starts_word(key, phrase.start));
            let qualifier = phrases
                .filter(|phrase| phrase.entry.has(role::AFFIX | role::PERSON | role::PARTY))
                .last();
            let Some(Phrase { start: earlier, entry, .. }) = qualifier else {
                let ends_path =
                    |&byte: &u8| matches!(byte, b'.' | b'[' | b'/') || (in_prose && byte == b' ');
                let is_table_prefix = end <= 2 && end < start && key.at(start - 1) != b' ';
                head.has_unknown =
                    end > 0 && !is_table_prefix && !key[end..start].iter().any(ends_path);
                head.is_thing =
                    head.roles == 0 && self.lexicon.roles_at(key, end) & role::THING != 0;
                return head;
            };
            head.roles |= entry.roles;
            start = earlier;
        }
    }
}

/// Long enough to be recognised without a separator before it, as in `CPFTITULAR`.
fn is_long_qualifier(entry: &Entry) -> bool {
    entry.has(role::PERSON) || (entry.has(role::AFFIX | role::PARTY) && entry.letters.len() > 3)
}

fn previous_word_end(key: &[u8], mut end: usize) -> usize {
    while end > 0 && letter_before(key, end).is_none() {
        end -= 1;
    }
    end
}
