//! Reads a name, an action or the opening of a description as a verb and what it acts on.

use super::Impact;
use super::words::{LISTS, Words, split};

/// How much of a name or description is read.
const MAX_LETTERS: usize = 160;

/// In order of gravity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Act {
    Unknown,
    Read,
    Edit,
    /// The arguments decide whether it is bulk.
    Delete(Scope),
    High(Impact),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Slight,
    One,
    Several,
    /// Something that holds other things.
    Store,
}

impl Act {
    pub fn of_name(name: &str) -> Self {
        let words = split(opening(name));
        let clauses = words.split(|word| LISTS.conjunctions.has_exactly(word));
        // In `create_or_update_user` the verbs share an object.
        let shared = words.last().filter(|_| clauses.clone().count() > 1);
        let of_clause = |clause: &[String]| match (clause, shared) {
            ([verb], Some(object)) => Self::of_words(&[verb.clone(), object.clone()]),
            _ => Self::of_words(clause),
        };
        clauses.map(of_clause).max().unwrap_or(Self::Unknown)
    }

    /// `action` takes its object from the tool if it has none: `create` in `manage_users`.
    pub fn of_action(action: &str, tool: &str) -> Self {
        let mut words = split(action);
        if words.iter().all(|word| is_verb(word) || LISTS.deletion.wholesale.has(word)) {
            let nouns = split(opening(tool)).into_iter().filter(|word| !is_firm_verb(word));
            words.extend(
                nouns.filter(|word| !["manage", "manager", "gerenciar"].contains(&&**word)),
            );
        }
        match Self::of_words(&words) {
            // The plural in `manage_files` says nothing about this call.
            Self::Delete(Scope::Several) if split(action).len() == 1 => Self::Delete(Scope::One),
            act => act,
        }
    }

    /// Only a first sentence that opens with its verb counts.
    pub fn of_description(description: &str) -> Self {
        let sentence =
            opening(description.trim_start()).split(['.', '\n', '(', ':', ';', ',']).next();
        let words = split(sentence.unwrap_or_default());
        let is_preamble = |word: &String| LISTS.fillers.has(word) || word == "to" || word == "para";
        let words = &words[words.iter().take_while(|word| is_preamble(word)).count()..];
        let clauses = words.split(|word| LISTS.conjunctions.has_exactly(word));
        let mut acts = clauses.map(|clause| match clause {
            [verb, _, ..] if is_verb(verb) => Self::of_clause(clause, 0),
            _ => Self::Unknown,
        });
        let first = acts.next().unwrap_or(Self::Unknown);
        // "Checks the price and transfers USDC" pays, but "Lists payments and transfers by date" does not.
        let is_sure = |act: &Self| match act {
            Self::High(Impact::Money) => LISTS.currencies.has_any(words),
            Self::High(_) => first != Self::Read,
            _ => false,
        };
        acts.filter(is_sure).fold(first, Self::max)
    }

    fn of_words(words: &[String]) -> Self {
        // A name's verb is never plural, but its nouns are: `transfers`, `updates`.
        let is_bare = |word: &String| !word.ends_with('s') || word.ends_with("ss") || word == "sms";
        let firm = words.iter().position(|word| is_bare(word) && is_firm_verb(word));
        match firm.or_else(|| words.iter().position(|word| is_bare(word) && is_verb(word))) {
            None => Self::Unknown,
            Some(_) if firm.is_none() && is_report(words) => Self::Read,
            Some(verb) => Self::of_clause(words, verb),
        }
    }

    fn of_clause(words: &[String], at: usize) -> Self {
        let verb = &words[at];
        if LISTS.reads.has(verb) {
            return Self::Read;
        }
        let object = object_of(words, at);
        let is_object = |list: &Words| object.is_some_and(|object| list.has(object));
        let rule = LISTS.rules.iter().find(|rule| {
            rule.verbs.has(verb)
                && rule.objects.as_ref().is_none_or(is_object)
                && rule.mentions.as_ref().is_none_or(|list| list.has_any(words))
                && !rule.unless.has_any(words)
        });
        let deletion = &LISTS.deletion;
        // In `remove_user_from_group` the user lives on.
        let detaches = ["remove", "removes", "remover"].contains(&verb.as_str())
            && words[at..].iter().any(|word| LISTS.prepositions.has_exactly(word));
        let tidies =
            ["clear", "clears", "limpar"].contains(&verb.as_str()) || object == Some("cache");
        match rule {
            Some(rule) => Self::High(rule.impact),
            None if !deletion.verbs.has(verb) => Self::Edit,
            None if is_object(&deletion.slight)
                && (tidies || !deletion.wholesale.has_any(words)) =>
            {
                Self::Delete(Scope::Slight)
            }
            None if deletion.wholesale.has_any(words) => Self::High(Impact::BulkDeletion),
            None if detaches => Self::Delete(Scope::One),
            None if is_object(&deletion.stores) => Self::Delete(Scope::Store),
            None if object.is_some_and(is_plural) => Self::Delete(Scope::Several),
            None => Self::Delete(Scope::One),
        }
    }
}

fn object_of(words: &[String], verb: usize) -> Option<&str> {
    let is_noun = |word: &&String| {
        !LISTS.fillers.has_exactly(word) && !LISTS.deletion.wholesale.has_exactly(word)
    };
    let after = words[verb + 1..].iter().take_while(|word| !LISTS.prepositions.has_exactly(word));
    let mut after = after.filter(is_noun);
    let is_english = LISTS.verbs().any(|verbs| verbs.has_english(&words[verb]));
    let object = if is_english { after.last() } else { after.next() };
    object.or_else(|| words[..verb].iter().rfind(is_noun)).map(String::as_str)
}

fn is_verb(word: &str) -> bool {
    LISTS.verbs().any(|verbs| verbs.has(word))
}

fn is_firm_verb(word: &str) -> bool {
    !LISTS.nounlike.has(word) && is_verb(word)
}

/// `transfer_status`, or in Portuguese `status_pix`.
fn is_report(words: &[String]) -> bool {
    [words.first(), words.last()].into_iter().flatten().any(|word| LISTS.reports.has(word))
}

fn is_plural(word: &str) -> bool {
    word.ends_with('s') && !["ss", "us", "sis", "alias"].iter().any(|ending| word.ends_with(ending))
}

fn opening(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_LETTERS)]
}
