//! How a server was last reached, and by whom, without the secrets that it took.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sigilo_redact::Redactor;

const MASK: &str = "[SECRET]";

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "transport", rename_all = "snake_case")]
pub enum Reach {
    /// The environment is never kept. With `is_masked`, something was taken out, so it cannot be run as it is.
    Command { words: Vec<String>, directory: Option<PathBuf>, is_masked: bool },
    /// Only the names of `headers` are kept.
    Url { url: String, headers: Vec<String>, is_masked: bool },
}

/// What a server may tailor its lists to.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Client {
    pub name: String,
    pub revision: String,
    pub capabilities: Value,
}

impl Reach {
    /// `words` are the program and its arguments, run from the current directory.
    pub fn command(words: &[impl AsRef<str>], redactor: &Redactor) -> Self {
        let given: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
        let flags = [""].into_iter().chain(given.iter().copied());
        let words: Vec<_> =
            flags.zip(&given).map(|(flag, word)| argument(flag, word, redactor)).collect();
        Self::Command { is_masked: words != given, words, directory: std::env::current_dir().ok() }
    }

    pub fn url(
        url: &str,
        header_names: impl IntoIterator<Item: Into<String>>,
        redactor: &Redactor,
    ) -> Self {
        let kept = address(url, redactor);
        let headers = header_names.into_iter().map(Into::into).collect();
        Self::Url { is_masked: kept != url, url: kept, headers }
    }
}

impl Client {
    /// From the `params` of `initialize`, or of a request that carries the same in its `_meta`.
    pub fn of(params: &Value) -> Self {
        let field = |plain: &str, meta: &str| {
            params.get(plain).unwrap_or(&params["_meta"][format!("io.modelcontextprotocol/{meta}")])
        };
        let text = |value: &Value| value.as_str().unwrap_or_default().chars().take(64).collect();
        let capabilities = field("capabilities", "clientCapabilities");
        Self {
            name: text(&field("clientInfo", "clientInfo")["name"]),
            revision: text(field("protocolVersion", "protocolVersion")),
            capabilities: if capabilities.to_string().len() <= 4096 {
                capabilities.clone()
            } else {
                Value::Null
            },
        }
    }

    /// Such as `editor 2025-06-18 roots sampling`.
    pub fn label(&self) -> String {
        let mut capabilities: Vec<_> =
            self.capabilities.as_object().into_iter().flat_map(|all| all.keys()).collect();
        capabilities.sort_unstable();
        let words = [&self.name, &self.revision].into_iter().chain(capabilities);
        words.map(String::as_str).collect::<Vec<_>>().join(" ").trim().into()
    }
}

/// A secret may show only by the flag before it, or by being a header's or variable's value.
fn argument(flag: &str, word: &str, redactor: &Redactor) -> String {
    let takes_setting = |flag| matches!(flag, "-e" | "--env" | "-H" | "--header");
    let is_variable =
        |name: &str| name.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'));
    let is_setting = takes_setting(flag) && word.contains(['=', ':'])
        || word.split_once('=').is_some_and(|(name, _)| takes_setting(name) || is_variable(name));
    let is_flagged = flag.starts_with('-') && !flag.contains('=') && !word.starts_with('-') && {
        let pair = format!("{}={word}", flag.trim_start_matches('-'));
        redactor.redact(&pair) != pair
    };
    let is_key = !word.contains(['/', '\\']) && word.rsplit('=').next().is_some_and(is_opaque);
    match is_setting || is_flagged || is_key {
        true => MASK.into(),
        false if word.contains("://") => address(word, redactor),
        false => redactor.redact(word).into_owned(),
    }
}

/// Hosted servers put keys in the user, the query or a step of the path, under any name.
fn address(url: &str, redactor: &Redactor) -> String {
    let (base, query) =
        url.split_once('?').map_or((url, String::new()), |(base, _)| (base, format!("?{MASK}")));
    let steps = base.split('/').enumerate().map(|(index, step)| match step.rsplit_once('@') {
        Some((_, host)) if index == 2 => format!("{MASK}@{host}"),
        _ if index > 2 && is_opaque(step) => MASK.into(),
        _ => step.into(),
    });
    redactor.redact(&(steps.collect::<Vec<String>>().join("/") + &query)).into_owned()
}

/// Long, and switching between letters and digits as no name does.
fn is_opaque(word: &str) -> bool {
    let is_switch = |pair: &&[u8]| {
        pair.iter().all(u8::is_ascii_alphanumeric)
            && pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
    };
    word.len() >= 20
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_=%+".contains(&byte))
        && word.as_bytes().windows(2).filter(is_switch).count() >= 4
}
