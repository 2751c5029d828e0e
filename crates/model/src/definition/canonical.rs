//! One spelling for each JSON value, so that only a change of meaning changes a hash.

use std::fmt;

use serde::de::{Deserialize, Deserializer, Error as _, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Error, Value};

/// Schema keywords whose lists are sets, which servers often build in hash order.
const SETS: [&str; 3] = ["enum", "required", "type"];

/// An object's members in the order of their keys. Parsing refuses a key that appears twice, since readers
/// disagree on which one counts.
#[derive(Debug)]
pub struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Members<'a> {
    pub fn parse(json: &'a str) -> Result<Self, Error> {
        serde_json::from_str(json)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.get()))
    }

    /// A member that is null counts as absent.
    pub fn get(&self, key: &str) -> Option<&'a str> {
        let member = self.0.iter().find(|(name, _)| name == key);
        member.map(|(_, value)| value.get()).filter(|value| *value != "null")
    }
}

/// Indented JSON with sorted keys and sets. The caller has already parsed `json`, which bounds its depth.
pub(super) fn canonical(json: &str) -> Result<String, Error> {
    render(json.trim(), false, 0)
}

fn render(json: &str, is_set: bool, depth: usize) -> Result<String, Error> {
    let enclose = |open: char, parts: Vec<String>, close: char| {
        let (outer, inner) = ("  ".repeat(depth), "  ".repeat(depth + 1));
        match parts.is_empty() {
            true => format!("{open}{close}"),
            false => {
                format!("{open}\n{inner}{}\n{outer}{close}", parts.join(&format!(",\n{inner}")))
            }
        }
    };
    Ok(match json.as_bytes().first() {
        Some(b'{') => {
            let members = Members::parse(json)?.0.into_iter().map(|(key, value)| {
                let value = render(value.get(), SETS.contains(&key.as_str()), depth + 1)?;
                Ok(format!("{}: {value}", Value::String(key)))
            });
            enclose('{', members.collect::<Result<_, Error>>()?, '}')
        }
        Some(b'[') => {
            let values: Vec<&RawValue> = serde_json::from_str(json)?;
            let parts = values.iter().map(|value| render(value.get(), false, depth + 1));
            let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
            if is_set {
                parts.sort_unstable();
            }
            enclose('[', parts, ']')
        }
        Some(b'"') => Value::String(serde_json::from_str(json)?).to_string(),
        Some(b'-' | b'0'..=b'9') => number(json).unwrap_or_else(|| json.into()),
        _ => json.into(),
    })
}

/// Works on the digits, because a float would make different long numbers equal.
fn number(text: &str) -> Option<String> {
    let (sign, text) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let all = format!("{whole}{fraction}");
    let padded = all.trim_start_matches('0');
    let digits = padded.trim_end_matches('0');
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64
        + (padded.len() - digits.len()) as i64;
    let point = digits.len() as i64 + exponent;
    Some(match exponent {
        _ if digits.is_empty() => "0".into(),
        0..=20 => format!("{sign}{digits}{}", "0".repeat(exponent as usize)),
        ..0 if point > 0 => {
            let (whole, fraction) = digits.split_at(point as usize);
            format!("{sign}{whole}.{fraction}")
        }
        ..0 if point > -6 => format!("{sign}0.{}{digits}", "0".repeat(-point as usize)),
        _ => format!("{sign}{digits}e{exponent}"),
    })
}

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        self.0.sort_by(|one, other| one.0.cmp(&other.0));
        match self.0.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            Some(pair) => {
                Err(A::Error::custom(format!("the key {:.60?} appears twice", pair[0].0)))
            }
            None => Ok(self),
        }
    }
}
