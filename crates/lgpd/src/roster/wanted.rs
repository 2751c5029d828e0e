//! An incident's affected people, by the tokens that a list's cells can be compared with.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use sigilo_redact::{Redactor, Token, TokenKey};

use crate::evidence::{Affected, Exposure};

/// The surest first.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Identifier {
    Cpf,
    Ssn,
    Email,
}

#[derive(Debug)]
pub struct Wanted {
    /// How many records could not be looked for, by the id of the key that it would take.
    pub missing_keys: BTreeMap<String, u64>,
    /// Records with no CPF, SSN or e-mail address.
    pub unmatchable: u64,
    keys: Vec<TokenKey>,
    people: Vec<Person>,
    by_token: HashMap<Token, usize>,
    has_kind: [bool; 3],
    redactor: Redactor,
    /// Of each kind, in the redactor.
    rules: [usize; 3],
}

#[derive(Debug)]
pub(super) struct Person {
    pub exposure: Exposure,
    pub known_by: Identifier,
    pub is_listed: bool,
    /// Something other than a chance number shows that they exist.
    is_firm: bool,
    key: usize,
}

impl Identifier {
    pub const ALL: [Self; 3] = [Self::Cpf, Self::Ssn, Self::Email];

    pub fn rule(self) -> &'static str {
        ["cpf", "ssn", "email"][self as usize]
    }
}

impl Wanted {
    pub fn new(affected: impl IntoIterator<Item = Affected>, keys: &[TokenKey]) -> Self {
        let redactor = Redactor::default();
        let rules = Identifier::ALL.map(|kind| {
            redactor
                .rules()
                .iter()
                .position(|rule| rule.id() == kind.rule())
                .expect("a built-in rule")
        });
        let ids: Vec<_> = keys.iter().map(|key| key.id().to_string()).collect();
        let (mut missing_keys, mut unmatchable, mut records) = (BTreeMap::new(), 0, Vec::new());
        for Affected { exposure, key_id, subject } in affected {
            let kind = |label: &str| {
                Identifier::ALL.into_iter().find(|kind| kind.rule().eq_ignore_ascii_case(label))
            };
            let mut parts = vec![(Vec::new(), true)];
            for pseudonym in subject.pseudonyms() {
                let Some(kind) = kind(&pseudonym.kind) else { continue };
                // What may be chance is still looked for, but says nothing of whose the rest is.
                if subject.doubtful.contains(pseudonym) {
                    parts.push((vec![(kind, pseudonym.token)], false));
                } else {
                    parts[0].0.push((kind, pseudonym.token));
                }
            }
            parts[0].0.sort();
            parts.retain(|(tokens, _)| !tokens.is_empty());
            let is_somebody = subject.doubtful.len() < subject.pseudonyms().count();
            match ids.iter().position(|id| *id == key_id) {
                _ if parts.is_empty() => unmatchable += u64::from(is_somebody),
                Some(key) => {
                    for (tokens, is_firm) in parts {
                        records.push((tokens, exposure, key, is_firm));
                    }
                }
                None => *missing_keys.entry(key_id).or_default() += 1,
            }
        }
        // Records with a CPF go first, so that one with only the same person's e-mail address joins theirs.
        records.sort_by_key(|(tokens, ..)| tokens[0].0);
        let (mut people, mut by_token, mut has_kind) = (Vec::new(), HashMap::new(), [false; 3]);
        for (tokens, exposure, key, is_firm) in records {
            let (known_by, mut at) = (tokens[0].0, 0);
            for (kind, token) in tokens {
                has_kind[kind as usize] = true;
                if kind != known_by {
                    by_token.entry(token).or_insert(at);
                    continue;
                }
                at = *by_token.entry(token).or_insert_with(|| {
                    people.push(Person { exposure, known_by, is_listed: false, is_firm, key });
                    people.len() - 1
                });
                people[at].is_firm |= is_firm;
                people[at].exposure = exposure.min(people[at].exposure);
            }
        }
        Self {
            missing_keys,
            unmatchable,
            keys: keys.to_vec(),
            people,
            by_token,
            has_kind,
            redactor,
            rules,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.people.is_empty()
    }

    /// Whether anybody can be found by this kind.
    pub fn has(&self, kind: Identifier) -> bool {
        self.has_kind[kind as usize]
    }

    /// Shows `visit` the person with this identifier, once for each key that knows them.
    pub(super) fn find(
        &mut self,
        kind: Identifier,
        value: &str,
        mut visit: impl FnMut(&mut Person),
    ) {
        let rule = &self.redactor.rules()[self.rules[kind as usize]];
        for key in self.keys.iter().filter(|_| self.has_kind[kind as usize]) {
            if let Some(&at) =
                rule.token(key, value.as_bytes()).and_then(|token| self.by_token.get(&token))
            {
                visit(&mut self.people[at]);
            }
        }
    }

    /// The people whom no row matched. Two keys may know the same person, so it is the count under the key with most.
    pub(super) fn not_listed(&self) -> u64 {
        let mut by_key = vec![0; self.keys.len()];
        self.people
            .iter()
            .filter(|person| person.is_firm && !person.is_listed)
            .for_each(|person| by_key[person.key] += 1);
        by_key.into_iter().max().unwrap_or(0)
    }
}
