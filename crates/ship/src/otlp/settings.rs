//! `[ship.otlp]`, with OpenTelemetry's variables for whatever it leaves unsaid.

use std::path::PathBuf;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use sigilo_core::{Error, OtlpConfig};
use url::Url;

use crate::post::{Endpoint, parse_url};

pub(super) const LOGS_PATH: &str = "/v1/logs";
const PREFIX: &str = "OTEL_EXPORTER_OTLP";
const TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Settings {
    pub endpoint: Endpoint,
    pub compresses: bool,
    pub resource: Vec<(String, String)>,
}

impl Settings {
    /// `variable` gives no empty value.
    pub fn new(
        config: &OtlpConfig,
        variable: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let option = |name: &str| {
            variable(&format!("{PREFIX}_LOGS_{name}"))
                .or_else(|| variable(&format!("{PREFIX}_{name}")))
        };
        let wrong =
            |name: &str, problem: &str| Error::Setting(format!("{PREFIX}_{name} {problem}"));
        if config.url.is_none()
            && option("PROTOCOL").is_some_and(|name| name.eq_ignore_ascii_case("grpc"))
        {
            return Err(wrong(
                "PROTOCOL",
                "says grpc, and Sigilo speaks only OTLP/HTTP; give that endpoint as --otlp URL",
            ));
        }
        let compresses =
            match option("COMPRESSION").map(|name| name.to_ascii_lowercase()).as_deref() {
                None | Some("gzip") => true,
                Some("none") => false,
                Some(_) => return Err(wrong("COMPRESSION", "must be gzip or none")),
            };
        let timeout = match option("TIMEOUT").map(|text| text.parse::<u32>()) {
            None => TIMEOUT,
            // To the SDKs zero is no limit, which would let one silent connection stop shipping for good.
            Some(Ok(0)) => Duration::from_secs(3600),
            Some(Ok(milliseconds)) => Duration::from_millis(milliseconds.into()),
            Some(Err(_)) => return Err(wrong("TIMEOUT", "must be a number of milliseconds")),
        };
        let identity = match [option("CLIENT_CERTIFICATE"), option("CLIENT_KEY")] {
            [Some(certificate), Some(key)] => Some([certificate.into(), key.into()]),
            [None, None] => None,
            _ => {
                return Err(wrong(
                    "CLIENT_CERTIFICATE",
                    &format!("and {PREFIX}_CLIENT_KEY go together"),
                ));
            }
        };
        let given = pairs(&option("HEADERS").unwrap_or_default())
            .ok_or_else(|| wrong("HEADERS", "must read NAME=VALUE,NAME=VALUE"))?;
        let configured =
            config.headers.iter().map(|(name, value)| (name.clone(), value.expose().to_owned()));
        let mut headers = headers(given.into_iter().chain(configured))?;
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-protobuf"));
        headers.extend(compresses.then_some((CONTENT_ENCODING, HeaderValue::from_static("gzip"))));
        let resource = pairs(&variable("OTEL_RESOURCE_ATTRIBUTES").unwrap_or_default())
            .ok_or_else(|| {
                Error::Setting("OTEL_RESOURCE_ATTRIBUTES must read NAME=VALUE,NAME=VALUE".into())
            })?;
        let endpoint = Endpoint {
            url: url(config, &variable)?,
            table: "ship.otlp",
            headers,
            timeout,
            ca_file: config.ca_file.clone().or_else(|| option("CERTIFICATE").map(PathBuf::from)),
            identity,
            allows_plain_http: config.dangerous_plain_http,
        };
        Ok(Self { endpoint, compresses, resource })
    }
}

fn url(config: &OtlpConfig, variable: impl Fn(&str) -> Option<String>) -> Result<Url, Error> {
    let from = |name: String| variable(&name).map(|text| parse_url(&text, &name));
    let (mut url, is_base);
    if let Some(text) = &config.url {
        url = parse_url(text.expose(), "the OTLP endpoint")?;
        is_base = url.path() == "/";
    } else if let Some(exact) = from(format!("{PREFIX}_LOGS_ENDPOINT")) {
        (url, is_base) = (exact?, false);
    } else {
        let problem = || {
            Error::Unset(format!(
                "OTLP needs an endpoint: --otlp URL, url in [ship.otlp], or {PREFIX}_ENDPOINT"
            ))
        };
        (url, is_base) = (from(format!("{PREFIX}_ENDPOINT")).ok_or_else(problem)??, true);
    }
    if is_base {
        url.set_path(&format!("{}{LOGS_PATH}", url.path().trim_end_matches('/')));
    }
    Ok(url)
}

/// `a=1,b=2`, with values percent-encoded.
fn pairs(text: &str) -> Option<Vec<(String, String)>> {
    let pair = |item: &str| {
        let (name, value) = item.split_once('=')?;
        Some((name.trim().into(), percent_decode_str(value.trim()).decode_utf8().ok()?.into()))
    };
    text.split(',').filter(|item| !item.trim().is_empty()).map(pair).collect()
}

/// Of two with one name, the later stays. A bad name is not quoted, since it may be a misplaced value.
fn headers(pairs: impl Iterator<Item = (String, String)>) -> Result<HeaderMap, Error> {
    let mut headers = HeaderMap::new();
    for (name, value) in pairs {
        let (Ok(name), Ok(mut value)) =
            (HeaderName::try_from(name), HeaderValue::try_from(value.trim()))
        else {
            return Err(Error::Setting(
                "an OTLP header has a character that HTTP does not allow".into(),
            ));
        };
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

    use super::*;

    #[test]
    fn only_a_base_gets_the_path_for_logs() {
        let cases = [
            (Some("https://c.example"), "ENDPOINT", "https://c.example/v1/logs"),
            (Some("https://c.example/in"), "LOGS_ENDPOINT", "https://c.example/in"),
            (None, "ENDPOINT", "https://e.example/otlp/v1/logs"),
            (None, "LOGS_ENDPOINT", "https://e.example/otlp/"),
        ];
        for (given, name, expected) in cases {
            let config =
                OtlpConfig { url: given.map(|url| url.to_owned().into()), ..OtlpConfig::default() };
            let variable = |asked: &str| {
                (asked == format!("{PREFIX}_{name}")).then(|| "https://e.example/otlp/".into())
            };
            assert_eq!(url(&config, variable).unwrap().as_str(), expected);
        }
    }

    #[test]
    fn any_value_survives_a_list_of_pairs() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..500 {
            let mut value = || {
                (0..random.usize(..9))
                    .map(|_| random.choice([',', '=', ' ', '%', 'é', '+', 'a']).unwrap())
                    .collect()
            };
            let expected: Vec<(String, String)> =
                (0..3).map(|at| (format!("k{at}"), value())).collect();
            let items = expected.iter().map(|(name, value)| {
                format!(" {name} = {},", utf8_percent_encode(value, NON_ALPHANUMERIC))
            });
            assert_eq!(pairs(&items.collect::<String>()), Some(expected));
        }
        assert_eq!(pairs("a=Basic eA=="), Some(vec![("a".into(), "Basic eA==".into())]));
        assert_eq!(pairs("a=1,b"), None);
    }
}
