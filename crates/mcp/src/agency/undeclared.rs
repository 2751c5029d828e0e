//! Finds the arguments that a tool's schema does not declare, at any depth.

use std::collections::HashMap;

use regex_automata::meta::Regex;
use serde_json::{Map, Value};

/// How many schemas may describe one value, and how many patterns a tool may have. The rest declare nothing.
const MAX_PARTS: usize = 256;
const MAX_PATTERNS: usize = 16;
const MAX_PATTERN_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Schema {
    root: Value,
    /// The keys of every `patternProperties`. One that cannot be compiled matches any name.
    patterns: HashMap<String, Option<Regex>>,
}

/// All the schemas that describe one value.
#[derive(Default)]
struct Parts<'a> {
    schemas: Vec<&'a Map<String, Value>>,
    /// One of the alternatives is any object at all.
    has_free_choice: bool,
}

impl Schema {
    pub fn new(root: &Value) -> Self {
        let mut schema = Self { root: root.clone(), patterns: HashMap::new() };
        schema.compile_patterns(root);
        schema
    }

    /// The names and values that nothing declares.
    pub fn undeclared<'v>(&self, arguments: &'v Value) -> Vec<(&'v str, &'v Value)> {
        let mut found = Vec::new();
        self.visit(&self.parts([&self.root]), arguments, true, &mut found);
        found
    }

    fn visit<'v>(
        &self,
        parts: &Parts<'_>,
        value: &'v Value,
        is_top: bool,
        found: &mut Vec<(&'v str, &'v Value)>,
    ) {
        match value {
            Value::Object(members) => {
                let is_free_form = parts.is_free_form(is_top);
                for (name, value) in members {
                    let mut schemas = self.declarations(parts, name).peekable();
                    if schemas.peek().is_none() {
                        found.extend((!is_free_form).then_some((name.as_str(), value)));
                    } else if value.is_object() || value.is_array() {
                        self.visit(&self.parts(schemas), value, false, found);
                    }
                }
            }
            _ if is_top => found.push(("", value)),
            Value::Array(items) => {
                let schemas = parts.all("items").chain(parts.all("prefixItems"));
                let schemas = schemas.flat_map(|one| {
                    one.as_array().map_or(std::slice::from_ref(one), Vec::as_slice)
                });
                let parts = self.parts(schemas);
                items.iter().for_each(|item| self.visit(&parts, item, false, found));
            }
            _ => {}
        }
    }

    fn declarations<'a>(
        &'a self,
        parts: &'a Parts<'a>,
        name: &'a str,
    ) -> impl Iterator<Item = &'a Value> {
        let by_name = parts.all("properties").filter_map(move |properties| properties.get(name));
        let patterns = parts.all("patternProperties").filter_map(Value::as_object).flatten();
        let by_pattern = patterns.filter(move |(pattern, _)| {
            let regex = self.patterns.get(*pattern);
            regex.is_some_and(|regex| regex.as_ref().is_none_or(|regex| regex.is_match(name)))
        });
        // `true` and `{}` only tolerate extras. A schema for them declares a map.
        let as_map = parts.all("additionalProperties").filter(|schema| is_filled(schema));
        by_name.chain(by_pattern.map(|(_, schema)| schema)).chain(as_map)
    }

    fn parts<'a>(&'a self, schemas: impl IntoIterator<Item = &'a Value>) -> Parts<'a> {
        let (mut parts, mut waiting) = (Parts::default(), Vec::from_iter(schemas));
        while let Some(schema) = waiting.pop().filter(|_| parts.schemas.len() < MAX_PARTS) {
            let is_new = |schema: &&Map<_, _>| {
                !parts.schemas.iter().any(|seen| std::ptr::eq(*seen, *schema))
            };
            let Some(schema) = schema.as_object().filter(is_new) else { continue };
            parts.schemas.push(schema);
            for (key, value) in schema {
                match (key.as_str(), value) {
                    ("$ref", Value::String(target)) => waiting.extend(self.resolve(target)),
                    ("allOf", Value::Array(all)) => waiting.extend(all),
                    ("anyOf" | "oneOf", Value::Array(choices)) => {
                        parts.has_free_choice |= choices.iter().any(is_any_object);
                        waiting.extend(choices);
                    }
                    ("then" | "else", _) => waiting.push(value),
                    ("dependentSchemas" | "dependencies", Value::Object(all)) => {
                        waiting.extend(all.values())
                    }
                    _ => {}
                }
            }
        }
        parts
    }

    /// Only within the schema: nothing is fetched.
    fn resolve(&self, target: &str) -> Option<&Value> {
        let pointer = percent_encoding::percent_decode_str(target.strip_prefix('#')?);
        self.root.pointer(&pointer.decode_utf8().ok()?)
    }

    fn compile_patterns(&mut self, schema: &Value) {
        for pattern in schema["patternProperties"].as_object().into_iter().flat_map(Map::keys) {
            if self.patterns.len() < MAX_PATTERNS && !self.patterns.contains_key(pattern) {
                let config = Regex::config().nfa_size_limit(Some(MAX_PATTERN_BYTES));
                self.patterns.insert(
                    pattern.clone(),
                    Regex::builder().configure(config).build(pattern).ok(),
                );
            }
        }
        let members = schema.as_object().into_iter().flat_map(Map::values);
        members
            .chain(schema.as_array().into_iter().flatten())
            .for_each(|part| self.compile_patterns(part));
    }
}

impl<'a> Parts<'a> {
    fn all(&self, keyword: &'static str) -> impl Iterator<Item = &'a Value> {
        self.schemas.iter().filter_map(move |schema| schema.get(keyword))
    }

    /// An object that names no members takes any. At the top that is how a tool without arguments looks, so there it
    /// has to say so.
    fn is_free_form(&self, is_top: bool) -> bool {
        let names_members =
            self.all("properties").chain(self.all("patternProperties")).any(is_filled);
        let is_open = match self.all("additionalProperties").next() {
            Some(extras) => extras != false,
            None => !is_top,
        };
        is_open && !names_members || self.has_free_choice && !is_top
    }
}

fn is_filled(schema: &Value) -> bool {
    schema.as_object().is_some_and(|members| !members.is_empty())
}

fn is_any_object(schema: &Value) -> bool {
    schema["type"] == "object"
        && schema["additionalProperties"] != false
        && ["properties", "required", "$ref", "allOf"].iter().all(|key| schema.get(key).is_none())
}
