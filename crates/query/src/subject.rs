//! Finds the events in which one person's data passed.

use std::collections::{BTreeMap, HashMap};

use sigilo_core::Home;
use sigilo_core::event::{Event, Pseudonym};
use sigilo_redact::{Field, Finding, Redactor};

use crate::Error;

#[derive(Debug)]
pub struct SubjectSearch {
    /// The person's pseudonyms under each key at hand, by the key's id.
    pseudonyms: HashMap<String, Vec<Pseudonym>>,
    /// How many events could not be searched, by the id of the key that it would take.
    unsearched: BTreeMap<String, u64>,
}

impl SubjectSearch {
    /// `identifier` is a CPF, an SSN, an e-mail address or a phone number, as typed. The homes supply the token keys.
    pub fn new(identifier: &str, homes: &[Home]) -> Result<Self, Error> {
        let typed = identifier
            .trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}\"'".contains(letter));

        let keys = sigilo_core::known_token_keys(homes);
        let mut pseudonyms: HashMap<String, Vec<Pseudonym>> =
            keys.iter().map(|key| (key.id().to_string(), Vec::new())).collect();
        let redactor = Redactor::default();
        let mut is_identifier = false;
        // Bare digits are a CPF, perhaps without its zeros, or an SSN; anything else has to show what it is.
        let as_documents = ["cpf", "ssn"].map(|name| redactor.field(name));
        let is_bare = typed.bytes().all(|byte| byte.is_ascii_digit());
        for &field in if is_bare { &as_documents[..] } else { &[Field::PLAIN] } {
            redactor.redact_observed(field, typed, &mut |finding: &Finding<'_>| {
                if finding.is_confirmed() || !is_bare {
                    is_identifier = true;
                    for key in &keys {
                        let pseudonym = finding.token(key).map(|token| Pseudonym {
                            kind: finding.rule.label().to_owned().into(),
                            token,
                        });
                        pseudonyms.entry(key.id().to_string()).or_default().extend(pseudonym);
                    }
                }
            });
        }
        if !is_identifier {
            return Err(Error::NotAnIdentifier);
        }
        Ok(Self { pseudonyms, unsearched: BTreeMap::new() })
    }

    pub fn matches(&mut self, event: &Event) -> bool {
        let Some(data) = event.body.data().filter(|data| !data.subjects.is_empty()) else {
            return false;
        };
        let Some(wanted) = self.pseudonyms.get(&data.key_id) else {
            *self.unsearched.entry(data.key_id.clone()).or_default() += 1;
            return false;
        };
        data.subjects
            .iter()
            .flat_map(|subject| subject.pseudonyms())
            .any(|pseudonym| wanted.contains(pseudonym))
    }

    /// How many events could not be searched since the last call, by the id of the key that they need.
    pub fn take_unsearched(&mut self) -> BTreeMap<String, u64> {
        std::mem::take(&mut self.unsearched)
    }
}
