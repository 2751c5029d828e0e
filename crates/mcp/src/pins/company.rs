//! Reviews an item in the company of the others that its server offers.

use sigilo_core::text::is_invisible;
use unicode_normalization::UnicodeNormalization;

use super::Item;
use crate::review::{Finding, Severity, Siblings, review};

#[derive(Debug)]
pub struct Company<'a> {
    names: Vec<&'a str>,
    siblings: Siblings,
}

impl<'a> Company<'a> {
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let names: Vec<_> = names.into_iter().collect();
        Self { siblings: Siblings::new(&names), names }
    }

    /// The most severe first.
    pub fn review(&self, item: &Item) -> Vec<Finding> {
        let imitation = self.imitated_by(&item.name).map(|name| Finding {
            rule: "look-alike-name",
            severity: Severity::High,
            message: "has a name that passes for another's",
            at: "/name".into(),
            excerpt: name.into(),
        });
        imitation.into_iter().chain(review(&item.value(), &self.siblings)).collect()
    }

    /// A plain name that this one passes for by means of foreign or invisible letters. An accent is there to see.
    fn imitated_by(&self, name: &str) -> Option<&'a str> {
        if name.is_ascii() {
            return None;
        }
        let letters: Vec<_> = name.nfkc().filter(|&letter| !is_invisible(letter)).collect();
        self.names.iter().copied().find(|plain| {
            let pairs = || letters.iter().zip(plain.chars());
            plain.len() == letters.len()
                && plain.is_ascii()
                && pairs().all(|(&own, plain)| own == plain || own > '\u{ff}')
                && pairs().filter(|&(&own, plain)| own == plain).count() * 2 >= plain.len()
        })
    }
}
