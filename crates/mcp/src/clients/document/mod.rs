//! JSON, TOML and YAML as one kind of tree, whose nodes know where they stand in the text.

mod json;
pub(super) mod splice;
mod toml;
mod yaml;

use std::ops::Range;
use std::path::Path;

use super::Problem;
use crate::jsonc;

/// Only JSON configs hold a client's history too, and these parsers take 200 times the memory of a dense text.
const LARGEST_TOML_OR_YAML: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Json,
    Toml,
    Yaml,
}

#[derive(Clone)]
pub(super) struct Document {
    pub text: String,
    pub format: Format,
    pub root: Node,
    line_starts: Vec<usize>,
}

#[derive(Clone, Default)]
pub(super) struct Node {
    pub span: Range<usize>,
    pub value: Value,
    /// Its text cannot be changed on its own: a YAML anchor, alias or block scalar.
    pub is_fixed: bool,
}

#[derive(Clone, Default)]
pub(super) enum Value {
    #[default]
    Null,
    /// A string, or a number or boolean as it was written.
    Text(String),
    List(Vec<Node>),
    Map(Vec<Member>),
}

#[derive(Clone)]
pub(super) struct Member {
    pub key: String,
    pub key_span: Range<usize>,
    pub node: Node,
}

/// A byte offset, and what is wrong there.
type Fault = (usize, String);

impl Document {
    /// The content decides the format, unless the name says JSON.
    pub fn parse(text: String, name: &Path) -> Result<Self, Problem> {
        let extension = name.extension().and_then(|extension| extension.to_str());
        let is_yaml = matches!(extension, Some("yaml" | "yml"));
        let start = text.trim_start();
        let is_json = matches!(extension, Some("json" | "jsonc"))
            || start.starts_with('/')
            || (start.starts_with('{') && !is_yaml)
            || (start.is_empty() && !is_yaml && extension != Some("toml"));
        let (format, parsed) = if is_json {
            jsonc::check_size(&text).map_err(Problem::new)?;
            (Format::Json, json::parse(&text))
        } else if text.len() > LARGEST_TOML_OR_YAML {
            return Err(Problem::new("it is over 2 MiB, and only a JSON config may be"));
        } else {
            let as_toml = toml::parse(&text);
            let is_toml =
                extension == Some("toml") || text.lines().any(|line| line.starts_with('['));
            match as_toml.is_ok() || (is_toml && !is_yaml) {
                true => (Format::Toml, as_toml),
                false => (Format::Yaml, yaml::parse(&text)),
            }
        };
        let line_starts = text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let document = Self { text, format, root: Node::default(), line_starts };
        match parsed {
            Ok(root) => Ok(Self { root, ..document }),
            Err((at, why)) => {
                let format = format!("{format:?}").to_uppercase();
                Err(Problem::at(document.line(at), format!("not valid {format}: {why}")))
            }
        }
    }

    pub fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|start| *start <= offset) + 1
    }
}

impl Node {
    fn new(span: Range<usize>, value: Value) -> Self {
        Self { span, value, is_fixed: false }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn members(&self) -> &[Member] {
        if let Value::Map(members) = &self.value { members } else { &[] }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    /// Of a repeated key, the last counts, as it does for JavaScript.
    pub fn member(&self, key: &str) -> Option<&Member> {
        self.members().iter().rfind(|member| member.key == key)
    }

    /// The first of these keys that has a value.
    pub fn any(&self, keys: &[&str]) -> Option<&Member> {
        keys.iter().filter_map(|key| self.member(key)).find(|member| !member.node.is_null())
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.any(&[key]).map(|member| &member.node)
    }
}
