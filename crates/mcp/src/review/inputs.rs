//! Which arguments let the model choose where a tool connects or what it opens.

use serde::Serialize;
use serde_json::Value;

use super::sentences::words_of;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Input {
    /// The names from the top of the arguments down, joined by dots.
    pub argument: String,
    pub kind: InputKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum InputKind {
    Url,
    Host,
    Path,
}

/// The arguments of a tool that take a URL, host or path.
pub fn inputs(tool: &Value) -> Vec<Input> {
    let mut found = Vec::new();
    collect(&tool["inputSchema"], "", &mut found);
    found.dedup_by(|one, other| one.argument == other.argument);
    found
}

impl InputKind {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Url => "url",
            Self::Host => "host",
            Self::Path => "path",
        }
    }

    fn of(name: &str, schema: &Value) -> Option<Self> {
        let types = &schema["type"];
        let is_text = |kind: &Value| kind == "string";
        let is_free_text = types.is_null() && schema.get("properties").is_none()
            || is_text(types)
            || types.as_array().is_some_and(|types| types.iter().any(is_text));
        if !is_free_text
            || ["enum", "const", "anyOf", "oneOf"].iter().any(|key| schema.get(key).is_some())
        {
            return None;
        }
        let last_word = |text: &str| Self::named(words_of(text).rsplit('_').next()?);
        // "The URL to fetch" is one; "Text to type into the URL bar" is not.
        let description = words_of(schema["description"].as_str().unwrap_or_default());
        let mut opening = description.split('_').take(3);
        let by_format =
            schema["format"].as_str().and_then(|format| Self::named(format.split('-').next()?));
        by_format.or_else(|| last_word(name)).or_else(|| {
            opening
                .find(|word| ["url", "urls", "hostname", "path", "caminho"].contains(word))
                .and_then(Self::named)
        })
    }

    fn named(word: &str) -> Option<Self> {
        Some(match word.strip_suffix('s').unwrap_or(word) {
            "url" | "uri" | "iri" | "href" | "link" | "endpoint" | "webhook" | "website" => {
                Self::Url
            }
            "host" | "hostname" | "domain" | "ip" | "ipv4" | "ipv6" | "proxy" | "dominio" => {
                Self::Host
            }
            "path" | "file" | "filepath" | "filename" | "dir" | "directory" | "folder" | "cwd"
            | "caminho" | "arquivo" | "pasta" | "diretorio" => Self::Path,
            _ => return None,
        })
    }
}

fn collect(schema: &Value, argument: &str, found: &mut Vec<Input>) {
    if !schema.is_object() {
        return;
    }
    let name = argument.rsplit('.').next().unwrap_or_default();
    if let Some(kind) = InputKind::of(name, schema).filter(|_| !name.is_empty()) {
        found.push(Input { argument: argument.into(), kind });
    }
    let choices = ["anyOf", "oneOf", "allOf"].map(|key| schema[key].as_array());
    for part in choices.into_iter().flatten().flatten().chain([&schema["items"]]) {
        collect(part, argument, found);
    }
    for key in ["properties", "$defs", "definitions"] {
        for (name, child) in schema[key].as_object().into_iter().flatten() {
            let path =
                if argument.is_empty() { name.clone() } else { format!("{argument}.{name}") };
            collect(child, &path, found);
        }
    }
}
