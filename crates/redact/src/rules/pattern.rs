//! A rule's regular expression, compiled on first use so that start-up pays only for what the text needs.

use std::ops::Range;
use std::sync::OnceLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, PatternID};

/// Room for this many capture groups, on the stack.
const MAX_GROUPS: usize = 16;

#[derive(Debug)]
pub(crate) struct Pattern {
    source: String,
    /// Built-in patterns read bytes, so that they match Latin-1 too.
    unicode: bool,
    compiled: OnceLock<Result<Compiled, String>>,
}

#[derive(Debug)]
struct Compiled {
    regex: Regex,
    /// The groups whose names start with `value`.
    values: Vec<usize>,
    /// The group named `key`.
    key: Option<usize>,
}

pub(crate) struct Match {
    pub whole: Range<usize>,
    pub value: Range<usize>,
    pub key: Option<Range<usize>>,
}

impl Pattern {
    pub fn new(source: String, unicode: bool) -> Self {
        Self { source, unicode, compiled: OnceLock::new() }
    }

    /// Compiles now, to report what is wrong.
    pub fn validate(&self) -> Result<(), String> {
        self.compiled().as_ref().map(drop).map_err(String::clone)
    }

    /// The match that starts at `span.start`.
    pub fn at(&self, text: &[u8], span: Range<usize>) -> Option<Match> {
        self.search(Input::new(text).span(span).anchored(Anchored::Yes))
    }

    pub fn within(&self, text: &[u8], span: Range<usize>) -> Option<Match> {
        self.search(Input::new(text).span(span))
    }

    pub fn matches_whole(&self, value: &[u8]) -> bool {
        self.at(value, 0..value.len()).is_some_and(|found| found.whole.end == value.len())
    }

    fn search(&self, input: Input<'_>) -> Option<Match> {
        let Compiled { regex, values, key } =
            self.compiled().as_ref().expect("patterns are validated by the builder or by tests");
        let whole = regex.search(&input)?.range();
        if values.is_empty() {
            return Some(Match { value: whole.clone(), whole, key: None });
        }
        let mut slots = [None; 2 * MAX_GROUPS];
        regex.search_slots(&input.span(whole.clone()).anchored(Anchored::Yes), &mut slots)?;
        let group =
            |group: &usize| Some((*slots.get(2 * group)?)?.get()..slots[2 * group + 1]?.get());
        let value = values.iter().find_map(group).unwrap_or(whole.clone());
        Some(Match { value, whole, key: key.as_ref().and_then(group) })
    }

    fn compiled(&self) -> &Result<Compiled, String> {
        self.compiled.get_or_init(|| {
            let syntax =
                syntax::Config::new().unicode(self.unicode).utf8(false).multi_line(true).crlf(true);
            let config = Regex::config().utf8_empty(false).auto_prefilter(self.unicode).dfa(false);
            let regex =
                Regex::builder().syntax(syntax).configure(config).build(&self.source).map_err(
                    |error| match (error.syntax_error(), error.size_limit()) {
                        (Some(syntax), _) => syntax.to_string(),
                        (_, Some(limit)) => format!(
                            "it compiles to over {} MiB; use smaller counts in `{{…}}`",
                            limit >> 20
                        ),
                        _ => error.to_string(),
                    },
                )?;
            let names = regex.group_info().pattern_names(PatternID::ZERO).enumerate();
            let values: Vec<usize> = names
                .filter(|(_, name)| name.is_some_and(|name| name.starts_with("value")))
                .map(|(group, _)| group)
                .collect();
            if values.iter().any(|&group| group >= MAX_GROUPS) {
                return Err(format!(
                    "`value` must be among the first {} groups; write the others as (?:…)",
                    MAX_GROUPS - 1
                ));
            }
            if regex.is_match(b"") {
                return Err("it matches empty text".to_owned());
            }
            let key = regex.group_info().to_index(PatternID::ZERO, "key");
            Ok(Compiled { regex, values, key })
        })
    }
}
