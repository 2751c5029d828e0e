//! Rules, and the tables compiled from them.

pub(crate) mod dictionary;
pub(crate) mod field;
pub(crate) mod layouts;
pub(crate) mod lexicon;
pub(crate) mod likeness;
mod name_evidence;
pub(crate) mod name_word;
pub(crate) mod pattern;
pub(crate) mod person;
mod rule;
pub(crate) mod shapes;
pub(crate) mod spec;
mod spelling;
pub(crate) mod starts;
pub(crate) mod word_filter;
mod word_table;

use std::ops::Index;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashSet;

use crate::syntax::bytes::{Around, is_alnum};
use crate::{Check, Error, TokenKey};
use layouts::Layouts;
use lexicon::{KeyUse, Lexicon, role};
pub use rule::Rule;
use shapes::Shapes;
use spec::Detector;
use starts::Starts;
use word_filter::WordFilter;

pub(crate) type RuleId = u16;

/// Everything that the scanner reads and never changes.
#[derive(Debug)]
pub(crate) struct RuleSet {
    /// Tells this set from any other in the process.
    pub serial: u64,
    pub rules: Vec<Rule>,
    pub lexicon: Lexicon,
    pub layouts: Layouts,
    pub word_filter: WordFilter,
    pub shapes: Shapes,
    pub starts: Starts,
    /// Rules whose pattern nothing triggers, so that it runs over all text.
    pub unguided: Vec<RuleId>,
    pub has_user_patterns: bool,
    pub token_key: Option<TokenKey>,
    /// By each detector's number.
    detectors: Vec<Option<RuleId>>,
    labels: FxHashSet<Vec<u8>>,
    /// Each allowed value as each rule would normalise it.
    allowed: FxHashSet<(RuleId, Vec<u8>)>,
}

impl RuleSet {
    pub fn compile(
        mut rules: Vec<Rule>,
        allowed: &[String],
        token_key: Option<TokenKey>,
    ) -> Result<Self, Error> {
        let mut tables = Tables {
            lexicon: Lexicon::with_vocabulary().expect("the built-in vocabulary is valid"),
            shapes: Shapes::new(),
            starts: Starts::new(),
        };
        for index in 0..rules.len() {
            let bad = |problem| Error::BadRule { id: rules[index].id().to_owned(), problem };
            let stands_for = stand_ins(&rules, &rules[index]).map_err(bad)?;
            if rules[index].enabled {
                tables.add(index as RuleId, &rules[index]).map_err(bad)?;
            }
            rules[index].stands_for = stands_for;
        }
        let layouts =
            Layouts::built_in(&rules, &mut tables.lexicon).expect("the built-in layouts are valid");
        tables.lexicon.mark_waking_paths();
        let enabled = || (0..).zip(&rules).filter(|(_, rule)| rule.enabled);
        let mut detectors = Vec::new();
        for (id, detector) in
            enabled().filter_map(|(id, rule)| Some((id, rule.spec.detector? as usize)))
        {
            detectors.resize(detectors.len().max(detector + 1), None);
            detectors[detector].get_or_insert(id);
        }
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Ok(Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            word_filter: WordFilter::of(&tables.lexicon),
            lexicon: tables.lexicon,
            layouts,
            shapes: tables.shapes,
            starts: tables.starts,
            unguided: enabled()
                .filter(|(_, rule)| rule.pattern.is_some() && !rule.spec.has_triggers())
                .map(|(id, _)| id)
                .collect(),
            detectors,
            labels: rules.iter().map(|rule| rule.label().as_bytes().to_vec()).collect(),
            allowed: enabled()
                .flat_map(|(id, rule)| {
                    allowed.iter().map(move |value| (id, rule.normalise(value.as_bytes())))
                })
                .collect(),
            has_user_patterns: enabled().any(|(_, rule)| {
                !rule.built_in && (rule.pattern.is_some() || !rule.spec.shapes.is_empty())
            }),
            token_key,
            rules,
        })
    }

    /// The enabled rule that `detector` reports under.
    #[inline]
    pub fn detector(&self, detector: Detector) -> Option<RuleId> {
        *self.detectors.get(detector as usize)?
    }

    /// The rule that takes `value` over from one whose keys several kinds of value share.
    pub fn stand_in(&self, rule: RuleId, value: &[u8]) -> Option<RuleId> {
        // One short number in a hundred passes once zeros are put before it, and few documents have lost over two.
        let length = || value.iter().filter(|&&byte| is_alnum(byte)).count();
        self[rule].stands_for.iter().copied().find(|&other| {
            let whole = self[other].spec.check.map_or(0, Check::padded_length);
            length() + 2 >= whole && !value.starts_with(b"0000") && self[other].passes_check(value)
        })
    }

    pub fn is_allowed(&self, rule: RuleId, value: &[u8]) -> bool {
        !self.allowed.is_empty() && {
            let value = self[rule].normalise(value);
            !value.is_empty() && self.allowed.contains(&(rule, value))
        }
    }

    /// The end of the mask, such as `[CPF]` or `[CPF:3f9a1c0b2e7d4a65]`, that starts at `start`.
    #[inline]
    pub fn mask_end(&self, text: &[u8], start: usize) -> Option<usize> {
        if text.at(start) != b'[' {
            return None;
        }
        let label_end = text.until(start + 40).skip(start + 1, is_label_byte);
        let end = match text.at(label_end) {
            b':' if text
                .until(label_end + 18)
                .skip(label_end + 1, |byte| byte.is_ascii_hexdigit())
                == label_end + 17 =>
            {
                label_end + 17
            }
            _ => label_end,
        };
        (text.at(end) == b']' && self.labels.contains(&text[start + 1..label_end]))
            .then_some(end + 1)
    }
}

impl Index<RuleId> for RuleSet {
    type Output = Rule;

    fn index(&self, id: RuleId) -> &Rule {
        &self.rules[usize::from(id)]
    }
}

struct Tables {
    lexicon: Lexicon,
    shapes: Shapes,
    starts: Starts,
}

impl Tables {
    fn add(&mut self, id: RuleId, rule: &Rule) -> Result<(), String> {
        let (spec, lexicon) = (&rule.spec, &mut self.lexicon);
        lexicon.add(&spec.keys, |entry, spelling| KeyUse::widen(&mut entry.key, id, spelling))?;
        lexicon.add(&spec.weak_keys, |entry, spelling| {
            KeyUse::widen(&mut entry.weak_key, id, spelling)
        })?;
        lexicon.add(&spec.members, |entry, _| entry.member_of.push(id))?;
        lexicon.add(&spec.siblings, |entry, _| entry.sibling_of.push(id))?;
        lexicon.add(&spec.labels, |entry, _| entry.label = Some(id))?;
        lexicon.add(&spec.cues, |entry, spelling| {
            entry.cue_of.push(id);
            entry.is_cue_in_lower_case |= !spelling.starts_with(char::is_uppercase);
        })?;
        match spec.detector {
            Some(Detector::PrivateKey) => lexicon
                .add(&["private key[ block]"], |entry, _| entry.roles |= role::PRIVATE_KEY)?,
            Some(Detector::ClinicalResource) => {
                lexicon.add(&["resource type"], |entry, _| entry.roles |= role::RESOURCE_TYPE)?
            }
            _ => {}
        }
        self.shapes.add(id, &spec.shapes, false)?;
        self.shapes.add(id, &spec.shape_cues, true)?;
        self.starts.add(id, &spec.prefixes, false)?;
        self.starts.add(id, &spec.markers, true)
    }
}

/// The enabled rules that `rule` stands for.
fn stand_ins(rules: &[Rule], rule: &Rule) -> Result<Vec<RuleId>, String> {
    let mut enabled = Vec::new();
    for id in &rule.spec.stands_for {
        let index = rules.iter().position(|other| other.id() == id && other.spec.check.is_some());
        let index = index.ok_or_else(|| {
            format!("`stands_for` names `{id}`, which is not a rule with a `check`")
        })?;
        enabled.extend(rules[index].enabled.then_some(index as RuleId));
    }
    Ok(enabled)
}

pub(crate) const fn is_label_byte(byte: u8) -> bool {
    matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_')
}

pub(crate) fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
