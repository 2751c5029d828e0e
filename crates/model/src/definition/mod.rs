//! One thing that a server puts before the model.

mod canonical;
pub mod diff;

pub use canonical::Members;
use canonical::canonical;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};
pub use sigilo_core::event::ItemKind as Kind;

const LARGEST: usize = 2 << 20;
/// Leaves room for the levels that the pin file adds, under the 128 that JSON readers take.
const DEEPEST: usize = 100;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(into = "(Kind, String)", try_from = "(Kind, String)")]
pub struct Item {
    pub kind: Kind,
    /// What a call names: a tool's or prompt's `name`, a template's `uriTemplate`, or `instructions`.
    pub name: String,
    /// The definition as the server sent it.
    pub json: String,
    /// `sha256:` and the digest of the kind, a line feed and the canonical form.
    pub hash: String,
}

#[derive(Debug, thiserror::Error)]
#[error("a {kind} definition cannot be used: {problem}")]
pub struct BadDefinition {
    pub kind: Kind,
    pub problem: String,
}

impl Item {
    /// `json` is one element of a list, or for instructions a JSON string.
    pub fn parse(kind: Kind, json: &str) -> Result<Self, BadDefinition> {
        let invalid = |problem: String| BadDefinition { kind, problem };
        if json.len() > LARGEST {
            return Err(invalid("it is larger than 2 MiB".into()));
        }
        let value: Value =
            serde_json::from_str(json).map_err(|error| invalid(error.to_string()))?;
        if depth(&value) > DEEPEST {
            return Err(invalid(format!("it is nested more than {DEEPEST} levels deep")));
        }
        let (name, lack) = match kind {
            Kind::Instructions => (value.as_str().map(|_| "instructions"), "it is not a string"),
            Kind::Template => (value["uriTemplate"].as_str(), "it has no `uriTemplate`"),
            Kind::Tool | Kind::Prompt => (value["name"].as_str(), "it has no `name`"),
        };
        let name = name.ok_or_else(|| invalid(lack.into()))?.into();
        let form = canonical(json).map_err(|error| invalid(error.to_string()))?;
        let hash = format!("sha256:{}", hex::encode(Sha256::digest(format!("{kind}\n{form}"))));
        Ok(Self { kind, name, json: json.into(), hash })
    }

    /// The items in the value of a result's [`Kind::member`].
    pub fn parse_all(kind: Kind, json: &str) -> Result<Vec<Self>, BadDefinition> {
        if kind == Kind::Instructions {
            return Ok(vec![Self::parse(kind, json)?]);
        }
        let list: Vec<&RawValue> = serde_json::from_str(json).map_err(|_| BadDefinition {
            kind,
            problem: format!("`{}` is not a list", kind.member()),
        })?;
        list.iter().map(|element| Self::parse(kind, element.get())).collect()
    }

    /// The definition, parsed anew.
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.json).unwrap_or_default()
    }

    /// The form that is hashed: indented JSON with sorted keys.
    pub fn canonical(&self) -> String {
        canonical(&self.json).unwrap_or_else(|_| self.json.clone())
    }
}

fn depth(value: &Value) -> usize {
    1 + match value {
        Value::Array(values) => values.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

impl From<Item> for (Kind, String) {
    fn from(item: Item) -> Self {
        (item.kind, item.json)
    }
}

impl TryFrom<(Kind, String)> for Item {
    type Error = BadDefinition;

    fn try_from((kind, json): (Kind, String)) -> Result<Self, BadDefinition> {
        Self::parse(kind, &json)
    }
}
