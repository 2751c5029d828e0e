//! An object, array, element or block whose every value is masked. It may go on for any number of lines and windows.

use std::ops::Range;

use super::Pass;
use super::brackets::Brackets;
use super::line_break::OpenString;
use super::lookalikes::{is_complaint, is_program_name};
use super::private_key::PrivateKey;
use super::quoted_printable::Body;
use super::span::Basis;
use super::yaml::Block;
use crate::rules::RuleId;
use crate::rules::field::Claim;
use crate::rules::lexicon::role;
use crate::rules::likeness::{is_one_common_word, is_timestamp};
use crate::rules::spec::Detector;
use crate::syntax::bytes::{Around, count_digits};
use crate::syntax::key::{Key, MAX_KEY, is_key_byte};
use crate::syntax::set::set;
use crate::syntax::value::Value;
use crate::{Category, Field, ValueKind};

/// FHIR resources that say something about a person's health whatever they hold.
const CLINICAL: [&str; 20] = [
    "AllergyIntolerance",
    "CarePlan",
    "ClinicalImpression",
    "Composition",
    "Condition",
    "DiagnosticReport",
    "DocumentReference",
    "Encounter",
    "EpisodeOfCare",
    "FamilyMemberHistory",
    "ImagingStudy",
    "Immunization",
    "MedicationAdministration",
    "MedicationDispense",
    "MedicationRequest",
    "MedicationStatement",
    "Observation",
    "Procedure",
    "ServiceRequest",
    "Specimen",
];

/// Scopes are opened by four kinds of trigger, which are not handled in one order, so each kind has its lane.
pub(super) const KEYED: usize = 0;
pub(super) const DECODED: usize = 1;
pub(super) const ARMOURED: usize = 2;
pub(super) const MAILED: usize = 3;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Lane {
    pub open: Option<Scope>,
    /// Where the open scope goes on, or where the last one closed.
    pub at: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Scope {
    pub rule: RuleId,
    pub syntax: Syntax,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    Brackets(Brackets),
    Block(Block),
    Element { depth: usize },
    PrivateKey(PrivateKey),
    NextLine,
    OpenString(OpenString),
    WrappedBase64,
    QuotedPrintable(Body),
}

/// Where a walk stopped.
pub(super) enum Stop {
    Closed(usize),
    Paused(usize),
}

impl Pass<'_> {
    pub(super) fn open_scope(&mut self, scope: Scope, at: usize) {
        self.open_in(KEYED, scope, at);
    }

    /// A scope inside another is left to the outer one.
    pub(super) fn open_in(&mut self, lane: usize, scope: Scope, at: usize) {
        if self.state.lanes[lane].open.is_none() && at >= self.state.lanes[lane].at {
            self.walk(lane, scope, at);
        }
    }

    pub(super) fn resume_scopes(&mut self) {
        for lane in 0..self.state.lanes.len() {
            if let Some(scope) = self.state.lanes[lane].open {
                self.walk(lane, scope, self.state.lanes[lane].at);
            }
        }
    }

    /// Masks the rest of the object whose `resourceType` key ends at `end`, if the type is clinical.
    pub(super) fn clinical_resource(&mut self, end: usize) {
        let text = self.text;
        let Some((rule, key)) =
            self.rules.detector(Detector::ClinicalResource).zip(Key::ending_at(text, end))
        else {
            return;
        };
        let Value::Quoted { start, quote } = Value::after(text, &key) else { return };
        let closing = quote.closing(text.until(start + 64), start);
        if closing.closed
            && CLINICAL.iter().any(|name| name.as_bytes() == &text[start..closing.end])
        {
            let level = Some(quote).filter(|quote| quote.mark == b'"');
            let syntax = Syntax::Brackets(Brackets::around(text, &key, level));
            self.open_scope(Scope { rule, syntax }, closing.end + quote.width());
        }
    }

    /// Masks one value of a scope. `key_end` is the end of its own key, if it has one.
    pub(super) fn enclosed(&mut self, rule: RuleId, key_end: Option<usize>, range: Range<usize>) {
        let value = &self.text[range.clone()];
        let is_kept = self.rules[rule].category() != Category::Sensitive
            && key_end.map_or_else(
                || is_complaint(value) || is_program_name(self.rules[rule].kind(), value),
                |end| self.is_about_data(rule, end, value),
            );
        if !is_kept && self.rules.bears_out(rule, Claim::Certain, value) {
            let is_own_kind = self.rules[rule].spec.check.is_some()
                && self.rules[rule].passes_check(&self.text[range.clone()]);
            self.found(rule, range, if is_own_kind { Basis::Keyed } else { Basis::Enclosed });
        }
    }

    /// `"type": "mobile"` and `"status": "blocked"` help whoever reads the log, and tell nothing about anybody.
    fn is_about_data(&self, rule: RuleId, key_end: usize, value: &[u8]) -> bool {
        let (rules, text) = (self.rules, self.text);
        let is_number = rules[rule].kind() == ValueKind::Number;
        let is_word = || {
            let is_constant = !value.iter().any(u8::is_ascii_uppercase)
                || !value.iter().any(u8::is_ascii_lowercase);
            let key = &text[text.skip_back_long(key_end, MAX_KEY, set!(is_key_byte))..key_end];
            is_constant
                && value.split(|byte| b"_.-".contains(byte)).all(is_one_common_word)
                && rules.field(key, false) == Field::PLAIN
        };
        let is_label = || {
            ["title", "description"].iter().any(|key| text.has_before(key_end, key.as_bytes()))
                && count_digits(value) < 3
        };
        let is_date = || {
            matches!(value, [b'2', b'0', _, _, b'-', _, _, b'-', _, _])
                && !matches!(rules[rule].label(), "BIRTH_DATE" | "CARD")
        };
        // Under a secret's key, a `state` is no part of an address.
        let is_state =
            || rules[rule].kind() == ValueKind::Secret && text.has_before(key_end, b" state");
        rules.lexicon.roles_at(text, key_end) & role::KIND != 0
            || is_state()
            || (is_timestamp(value) && rules[rule].label() != "BIRTH_DATE")
            || (is_number && (is_word() || is_date()))
            || (rules[rule].kind() == ValueKind::Secret && text.has_before(key_end, b"amount"))
            || (is_label() && !matches!(rules[rule].kind(), ValueKind::Address | ValueKind::Code))
    }

    fn walk(&mut self, lane: usize, mut scope: Scope, at: usize) {
        let stop = match &mut scope.syntax {
            Syntax::Brackets(brackets) => self.walk_brackets(scope.rule, brackets, at),
            Syntax::Block(block) => self.walk_block(scope.rule, block, at),
            Syntax::Element { depth } => self.walk_element(scope.rule, depth, at),
            Syntax::NextLine => self.walk_next_line(scope.rule, at),
            Syntax::OpenString(string) => self.walk_open_string(scope.rule, string, at),
            Syntax::WrappedBase64 => self.walk_wrapped(at),
            Syntax::QuotedPrintable(body) => self.walk_quoted_printable(body, at),
            Syntax::PrivateKey(key) => self.walk_private_key(scope.rule, key, at),
        };
        self.state.lanes[lane] = match stop {
            Stop::Closed(at) => Lane { open: None, at },
            Stop::Paused(at) => Lane { open: Some(scope), at },
        };
    }
}
