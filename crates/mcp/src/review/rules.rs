//! The rules in `patterns/descriptions`, whose files say how they are written.

use std::collections::{BTreeMap, HashMap};
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::util::syntax;
use serde::Deserialize;

use super::sentences::Sentence;
use super::{Finding, Severity};

const TESTED: &str = "the embedded rules are tested";

pub(super) static RULES: LazyLock<Rules> = LazyLock::new(Rules::embedded);

pub(super) struct Rules {
    terms: BTreeMap<String, Vec<String>>,
    signals: HashMap<String, Signal>,
    pub rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Rule {
    pub id: String,
    message: String,
    #[serde(default)]
    high: Vec<String>,
    #[serde(default)]
    medium: Vec<String>,
    #[serde(default)]
    points: BTreeMap<String, i32>,
    #[serde(default)]
    thresholds: BTreeMap<Severity, i32>,
    #[cfg_attr(not(test), expect(dead_code))]
    pub examples: Vec<String>,
    #[cfg_attr(not(test), expect(dead_code))]
    pub near_misses: Vec<String>,
}

/// Compiled when first needed, and only forwards: where a match starts does not matter, and costs as much again.
struct Signal {
    index: usize,
    alternatives: Vec<String>,
    matcher: OnceLock<(DFA, Mutex<Cache>)>,
}

/// Each signal is tried at most once on each sentence.
struct Memo<'a> {
    rules: &'a Rules,
    sentences: &'a [Sentence<'a>],
    here: Vec<Option<bool>>,
    anywhere: Vec<Option<bool>>,
}

impl Rules {
    fn embedded() -> Self {
        #[derive(Deserialize)]
        struct SignalFile {
            terms: BTreeMap<String, Vec<String>>,
            signals: BTreeMap<String, Vec<String>>,
        }
        #[derive(Deserialize)]
        struct RuleFile {
            rule: Vec<Rule>,
        }
        let SignalFile { terms, signals } =
            toml::from_str(sigilo_patterns::DESCRIPTION_SIGNALS).expect(TESTED);
        let RuleFile { rule: rules } =
            toml::from_str(sigilo_patterns::DESCRIPTION_RULES).expect(TESTED);
        let signal = |(index, (name, alternatives))| {
            (name, Signal { index, alternatives, matcher: OnceLock::new() })
        };
        let signals = signals.into_iter().enumerate().map(signal).collect();
        Self { terms, signals, rules }
    }

    /// One finding for each rule that holds. Doubts of two kinds in one text make a certainty.
    pub fn apply(&'static self, sentences: &[Sentence<'_>]) -> Vec<Finding> {
        let mut memo = Memo {
            rules: self,
            sentences,
            here: vec![None; self.signals.len() * sentences.len()],
            anywhere: vec![None; self.signals.len()],
        };
        let found = |(rule, severity, at): (&'static Rule, Severity, usize)| {
            Finding::new(&rule.id, severity, &rule.message, sentences[at].written)
        };
        let by_clause = self.rules.iter().filter_map(|rule| {
            let mut clauses =
                [(Severity::High, &rule.high), (Severity::Medium, &rule.medium)].into_iter();
            clauses.find_map(|(severity, clauses)| {
                Some((rule, severity, clauses.iter().find_map(|clause| memo.find(clause))?))
            })
        });
        let mut findings: Vec<_> = by_clause.map(found).collect();
        if findings.len() >= 2
            && findings.iter().all(|finding| finding.severity == Severity::Medium)
        {
            findings.iter_mut().for_each(|finding| finding.severity = Severity::High);
        }
        let by_points =
            self.rules.iter().filter(|rule| !rule.points.is_empty()).filter_map(|rule| {
                let (sum, at) =
                    (0..sentences.len()).map(|at| (memo.sum(&rule.points, at), at)).max()?;
                let (&severity, _) = rule.thresholds.iter().rfind(|&(_, &least)| sum >= least)?;
                Some((rule, severity, at))
            });
        findings.extend(by_points.map(found));
        findings
    }

    /// Writes `SELF` for "this tool" and the like.
    pub fn mark_self(&self, plain: &str) -> String {
        static THIS_TOOL: LazyLock<Regex> =
            LazyLock::new(|| regex(&RULES.expand(&RULES.signals["this_tool"].alternatives)));
        let parts = THIS_TOOL.split(plain);
        parts.map(|span| &plain[span.range()]).collect::<Vec<_>>().join("SELF")
    }

    fn is_in(&self, signal: &Signal, plain: &str) -> bool {
        let (dfa, cache) = signal.matcher.get_or_init(|| {
            let built = DFA::builder().syntax(ascii()).build(&self.expand(&signal.alternatives));
            let dfa = built.expect(TESTED);
            let cache = Mutex::new(dfa.create_cache());
            (dfa, cache)
        });
        let mut cache = cache.lock().unwrap_or_else(PoisonError::into_inner);
        // It has no limit at which to give up, and so no error.
        dfa.try_search_fwd(&mut cache, &Input::new(plain).earliest(true))
            .is_ok_and(|found| found.is_some())
    }

    /// Joins the alternatives, and puts each `{term}` in its place.
    fn expand(&self, alternatives: &[String]) -> String {
        let joined = alternatives.join("|");
        let mut pieces = joined.split('{');
        let mut pattern = format!("(?:{}", pieces.next().unwrap_or_default());
        for piece in pieces {
            match piece.split_once('}').and_then(|(name, rest)| Some((self.terms.get(name)?, rest)))
            {
                Some((term, rest)) => pattern.extend([&self.expand(term), rest]),
                None => pattern.extend(["{", piece]),
            }
        }
        pattern + ")"
    }
}

impl Memo<'_> {
    /// The first sentence in which the clause holds.
    fn find(&mut self, clause: &str) -> Option<usize> {
        (0..self.sentences.len())
            .find(|&at| clause.split(' ').all(|condition| self.holds(condition, at)))
    }

    fn sum(&mut self, points: &BTreeMap<String, i32>, at: usize) -> i32 {
        points
            .iter()
            .filter(|(condition, _)| self.holds(condition, at))
            .map(|(_, points)| points)
            .sum()
    }

    fn holds(&mut self, condition: &str, at: usize) -> bool {
        let (rules, sentence) = (self.rules, &self.sentences[at]);
        match condition.split_at(1) {
            ("!", rest) => !self.holds(rest, at),
            ("~", name) => {
                let index = rules.signals[name].index;
                let known = self.anywhere[index];
                let found = known
                    .unwrap_or_else(|| (0..self.sentences.len()).any(|at| self.holds(name, at)));
                *self.anywhere[index].insert(found)
            }
            _ if condition == "off_topic" => sentence.is_off_topic,
            _ if condition == "unrelated_tool" => sentence.names_unrelated_tool,
            _ => {
                let signal = &rules.signals[condition];
                let known = &mut self.here[at * rules.signals.len() + signal.index];
                *known.get_or_insert_with(|| rules.is_in(signal, &sentence.plain))
            }
        }
    }
}

/// The text is seldom long enough to repay a prefilter.
pub(super) fn regex(pattern: &str) -> Regex {
    let config = Regex::config()
        .which_captures(WhichCaptures::Implicit)
        .auto_prefilter(false)
        .onepass(false)
        .dfa(false);
    let mut builder = Regex::builder();
    builder.configure(config.utf8_empty(false)).syntax(ascii());
    builder.build(pattern).expect(TESTED)
}

/// ASCII classes keep a pattern small.
fn ascii() -> syntax::Config {
    syntax::Config::new().unicode(false).utf8(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rules_name_every_signal_and_no_other() {
        let mut named = std::collections::BTreeSet::from(["this_tool"]);
        for rule in &RULES.rules {
            let conditions = rule.high.iter().chain(&rule.medium).chain(rule.points.keys());
            named.extend(conditions.flat_map(|clause| clause.split([' ', '!', '~'])));
        }
        named.retain(|name| !["", "off_topic", "unrelated_tool"].contains(name));
        assert_eq!(named, RULES.signals.keys().map(String::as_str).collect());
    }

    #[test]
    fn every_signal_compiles_and_needs_text() {
        for (name, signal) in &RULES.signals {
            assert!(!RULES.is_in(signal, ""), "{name}");
        }
    }
}
