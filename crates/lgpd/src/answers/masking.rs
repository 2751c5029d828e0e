//! Keeps subjects' data out of the answers, which are kept for five years and travel in the bundle.

use sigilo_core::Config;
use sigilo_redact::Finding;

use super::{Answers, Kind, Question, Value};

/// What identifies a party that the regulation asks to be named.
const OF_A_PARTY: [&str; 10] = [
    "name",
    "email",
    "phone",
    "phone-us",
    "address",
    "address-cued",
    "address-us",
    "address-us-cued",
    "cep",
    "postal-code",
];

/// Stands for a colon while the engine reads. No answer holds a control character.
const PROSE_COLON: &str = ".\u{1}";

impl Answers {
    /// Masks one answer, and returns the ids of the rules that found something in it. The details of the
    /// controller, its DPO and its processor stay, in their own answers and wherever prose repeats them.
    pub fn mask(
        &mut self,
        question: Question,
        config: &Config,
    ) -> Result<Vec<String>, sigilo_core::Error> {
        let Some(Value::Text(text)) = self.get(question) else { return Ok(Vec::new()) };
        // A sole trader's number is a CPF, and is often part of its legal name.
        if matches!(question, Question::ControllerId | Question::ControllerName) {
            return Ok(Vec::new());
        }
        let is_party = question.kind() == Kind::Party;
        let redactor = config.clone().without_tokens().redactor_with(|builder| {
            let builder = builder.enable("cpf").enable("ssn").disable("cnpj");
            match is_party {
                true => {
                    let builder =
                        self.controller_id.iter().fold(builder, |builder, id| builder.allow(id));
                    OF_A_PARTY.into_iter().fold(builder, |builder, rule| builder.disable(rule))
                }
                false => {
                    self.parties().into_iter().fold(builder, |builder, value| builder.allow(value))
                }
            }
        })?;
        let (text, mut rules) = (without_prose_colons(&text), Vec::new());
        let masked =
            redactor.redact_observed(sigilo_redact::Field::PLAIN, &text, &mut |found: &Finding<
                '_,
            >| {
                rules.push(found.rule.id().to_owned());
            });
        self.set(question, Some(Value::Text(masked.replace(PROSE_COLON, ":"))));
        Ok(rules)
    }

    /// Each party's answer, whole and in parts, since one may hold both an e-mail address and a phone number.
    fn parties(&self) -> Vec<String> {
        let mut values = Vec::new();
        for &question in Question::ALL.iter().filter(|question| question.kind() == Kind::Party) {
            if let Some(Value::Text(text)) = self.get(question) {
                let parts = text.split([',', ';', '\n']).flat_map(|part| part.split(" ou "));
                let addresses = text
                    .split([' ', ',', ';', '<', '>', '(', ')'])
                    .filter(|word| word.contains('@'));
                values.extend(parts.chain(addresses).map(|part| part.trim().to_owned()));
                values.push(text);
            }
        }
        values.retain(|value| !value.is_empty());
        values
    }
}

/// In a log, `Senhas: trocadas no mesmo dia` is a key and its value, and the whole line would be lost to a mask.
fn without_prose_colons(text: &str) -> String {
    let is_lower = |word: &str| {
        let word = word.trim_end_matches(['.', ',', ';']);
        !word.is_empty() && word.chars().all(char::is_lowercase)
    };
    let mut clauses = text.split(": ");
    let mut prose = clauses.next().unwrap_or_default().to_owned();
    for clause in clauses {
        let mut words = clause.split(' ');
        let [first, second, third] = std::array::from_fn(|_| words.next().unwrap_or_default());
        let is_word = first.trim_end_matches(',').chars().all(char::is_alphabetic);
        let is_sentence = is_word && is_lower(second) && (is_lower(first) || is_lower(third));
        prose.extend([if is_sentence { PROSE_COLON } else { ":" }, " ", clause]);
    }
    prose
}
