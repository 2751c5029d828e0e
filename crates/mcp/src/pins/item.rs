//! One thing that a server puts before the model.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::Error;
use super::canonical::canonical;

const LARGEST: usize = 2 << 20;
/// Leaves room for the levels that the pin file adds, under the 128 that JSON readers take.
const DEEPEST: usize = 100;

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Instructions,
    Tool,
    Prompt,
    Template,
}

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

impl Kind {
    pub const ALL: [Self; 4] = [Self::Instructions, Self::Tool, Self::Prompt, Self::Template];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Template => "template",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.as_str() == name)
    }

    /// The member of a result that holds items of this kind.
    pub fn member(self) -> &'static str {
        match self {
            Self::Instructions => "instructions",
            Self::Tool => "tools",
            Self::Prompt => "prompts",
            Self::Template => "resourceTemplates",
        }
    }

    /// The method that lists them.
    pub fn method(self) -> Option<&'static str> {
        match self {
            Self::Instructions => None,
            Self::Tool => Some("tools/list"),
            Self::Prompt => Some("prompts/list"),
            Self::Template => Some("resources/templates/list"),
        }
    }

    /// The capability that a server with such items declares.
    pub fn capability(self) -> Option<&'static str> {
        self.method()?.split('/').next()
    }
}

impl Item {
    /// `json` is one element of a list, or for instructions a JSON string.
    pub fn parse(kind: Kind, json: &str) -> Result<Self, Error> {
        let invalid = |problem: String| Error::Definition { kind, problem };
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
        let hash = format!("sha256:{}", digest(&format!("{kind}\n{form}")));
        Ok(Self { kind, name, json: json.into(), hash })
    }

    /// The items in the value of a result's [`Kind::member`].
    pub fn parse_all(kind: Kind, json: &str) -> Result<Vec<Self>, Error> {
        if kind == Kind::Instructions {
            return Ok(vec![Self::parse(kind, json)?]);
        }
        let list: Vec<&RawValue> = serde_json::from_str(json).map_err(|_| Error::Definition {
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

pub(super) fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

fn depth(value: &Value) -> usize {
    1 + match value {
        Value::Array(values) => values.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl From<Item> for (Kind, String) {
    fn from(item: Item) -> Self {
        (item.kind, item.json)
    }
}

impl TryFrom<(Kind, String)> for Item {
    type Error = Error;

    fn try_from((kind, json): (Kind, String)) -> Result<Self, Error> {
        Self::parse(kind, &json)
    }
}
