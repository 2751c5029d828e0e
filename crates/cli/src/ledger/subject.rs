//! Finds the events in which one person's data passed.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, IsTerminal, Read, Write};

use anyhow::{Context as _, bail};
use sigilo_core::Home;
use sigilo_core::event::{Event, Pseudonym};
use sigilo_redact::{Field, Finding, Redactor};

use crate::output::{counted, note};

/// Of stdin, in which the first line that is not blank is the identifier.
const MOST_BYTES: u64 = 64 << 10;

pub struct Search {
    /// The person's pseudonyms under each key at hand, by the key's id.
    pseudonyms: HashMap<String, Vec<Pseudonym>>,
    /// How many events could not be searched, by the id of the key that it would take.
    unsearched: BTreeMap<String, u64>,
}

impl Search {
    /// The identifier comes from stdin, so that it stays out of the shell's history and the process list.
    pub fn from_stdin(homes: &[Home]) -> anyhow::Result<Self> {
        if io::stdin().is_terminal() {
            write!(io::stderr(), "CPF, SSN or e-mail: ")?;
        }
        let line = io::stdin()
            .lock()
            .take(MOST_BYTES)
            .lines()
            .map_while(Result::ok)
            .find(|line| !line.trim().is_empty());
        let line =
            line.context("--subject - reads a CPF from stdin, and there was no text there")?;
        let typed = line
            .trim_matches(|letter: char| letter.is_whitespace() || "\u{feff}\"'".contains(letter));

        let keys = sigilo_core::known_token_keys(homes);
        let mut pseudonyms: HashMap<String, Vec<Pseudonym>> =
            keys.iter().map(|key| (key.id().to_string(), Vec::new())).collect();
        let (redactor, mut is_identifier) = (Redactor::default(), false);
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
            bail!("that is not a valid CPF, SSN, e-mail address or phone number; check its digits");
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

    /// Names the keys that were missing since the last call. Returns whether there were any.
    pub fn report_missing_keys(&mut self) -> bool {
        for (key, &count) in &self.unsearched {
            note(format_args!(
                "{} could not be searched without the key {key}; name its file in SIGILO_KEY_FILE",
                counted(count, "event")
            ));
        }
        !std::mem::take(&mut self.unsearched).is_empty()
    }
}
