//! Runs a rule's examples and near misses.

use crate::{Field, Finding, Redactor, Rule};

/// A way in which a rule does not do what its examples say.
#[derive(Debug)]
#[non_exhaustive]
pub struct Failure {
    /// The example or near miss, as written.
    pub case: String,
    /// What went wrong, often with the text as it was masked. If the rule itself is invalid, `case` is empty.
    pub problem: String,
}

impl Redactor {
    /// Checks the rule's examples and near misses against all the rules that are on.
    pub fn test_rule(&self, rule: &Rule) -> Vec<Failure> {
        self.test_rule_with(rule, &mut fastrand::Rng::with_seed(1))
    }

    pub(crate) fn test_rule_with(&self, rule: &Rule, random: &mut fastrand::Rng) -> Vec<Failure> {
        if let Err(problem) =
            rule.spec.validate().map_err(String::from).and_then(|()| rule.compile())
        {
            return vec![Failure { case: String::new(), problem }];
        }
        let cases = rule
            .spec
            .examples
            .iter()
            .map(|case| (case, true))
            .chain(rule.spec.near_misses.iter().map(|case| (case, false)));
        let failures = cases.filter_map(|(case, is_example)| {
            let problem = self.test_case(rule, &expand(case, random), is_example).err()?;
            Some(Failure { case: case.clone(), problem })
        });
        failures.collect()
    }

    fn test_case(&self, rule: &Rule, marked: &str, is_example: bool) -> Result<(), String> {
        let (text, mut is_found) = (marked.replace(['«', '»'], ""), false);
        let masked = self.redact_observed(Field::PLAIN, &text, &mut |finding: &Finding<'_>| {
            is_found |= finding.rule.id() == rule.id()
        });
        match (is_example, is_found) {
            (true, false) => Err(format!("the rule finds nothing in it: {masked}")),
            (true, true) if text != marked && !self.is_masked_as_marked(marked, &masked) => {
                Err(format!("it became {masked}"))
            }
            (false, true) => Err(format!("the rule matches it: {masked}")),
            _ => Ok(()),
        }
    }

    /// Whether each `«…»` became a mask and nothing else changed.
    pub(crate) fn is_masked_as_marked(&self, marked: &str, masked: &str) -> bool {
        let mut kept = marked.split('«').map(|part| part.rsplit('»').next().unwrap_or(part));
        let first = kept.next().and_then(|text| masked.strip_prefix(text));
        let rest = kept.fold(first, |rest, text| {
            let rest = rest?;
            // A masked JSON number gains quotes.
            let quote = &rest[..rest.find('[')?];
            let end = self
                .rules
                .mask_end(rest.as_bytes(), quote.len())
                .filter(|_| quote.chars().all(|mark| "\\\"'".contains(mark)))?;
            rest[end..].strip_prefix(quote)?.strip_prefix(text)
        });
        rest == Some("")
    }
}

/// Fills in `<hex:32>`, `<uuid>` and the like, so that no file has to hold what looks like a live secret.
pub(crate) fn expand(case: &str, random: &mut fastrand::Rng) -> String {
    let case = case.replace("<uuid>", "<hex:8>-<hex:4>-4<hex:3>-a<hex:3>-<hex:12>");
    let mut parts = case.split('<');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let generator = part.split_once('>').and_then(|(inside, rest)| {
            let (name, length) = inside.split_once(':')?;
            Some((alphabet(name)?, length.parse::<u16>().ok()?, rest))
        });
        match generator {
            Some((alphabet, length, rest)) => {
                text.extend(
                    (0..length)
                        .filter_map(|_| random.choice(alphabet.as_bytes()))
                        .map(|&byte| char::from(byte)),
                );
                text.push_str(rest);
            }
            None => text.extend(["<", part]),
        }
    }
    text
}

fn alphabet(name: &str) -> Option<String> {
    const DIGITS: &str = "0123456789";
    const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
    const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let parts: &[&str] = match name {
        "digits" => &[DIGITS],
        "hex" => &[DIGITS, "abcdef"],
        "HEX" => &[DIGITS, "ABCDEF"],
        "upper" => &[UPPER, "234567"],
        "lower" => &[LOWER, DIGITS],
        "letters" => &[LOWER, UPPER],
        "alnum" => &[LOWER, UPPER, DIGITS],
        "base64" => &[LOWER, UPPER, DIGITS, "+/"],
        "base64url" => &[LOWER, UPPER, DIGITS, "-_"],
        _ => return None,
    };
    Some(parts.concat())
}
