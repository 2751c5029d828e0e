//! Keeps subjects' data out of the answers, which are kept for five years and travel in the bundle.

use sigilo_core::Config;
use sigilo_redact::Finding;

use super::{Answers, Kind, Question, Value};

/// What identifies a party that the regulation asks to be named.
const OF_A_PARTY: [&str; 9] = [
    "name",
    "email",
    "phone",
    "phone-us",
    "address",
    "address-us",
    "address-us-cued",
    "cep",
    "postal-code",
];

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
        let mut rules = Vec::new();
        let masked =
            redactor.redact_observed(sigilo_redact::Field::PLAIN, &text, &mut |found: &Finding<
                '_,
            >| {
                rules.push(found.rule.id().to_owned());
            });
        self.set(question, Some(Value::Text(masked.into_owned())));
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
