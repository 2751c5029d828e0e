//! What is wrong with the packages that a server fetches.

use jiff::{SignedDuration, Timestamp};
use sigilo_model::launcher::{Package, Registry};

use super::registry::{Answer, Release};
use super::{Finding, Rule};
use crate::clients::{Server, Transport};

const QUARANTINE: SignedDuration = SignedDuration::from_hours(7 * 24);
const OWN_REGISTRY: &str = "--registry --index --index-url --default-index --extra-index-url --find-links \
    npm_config_registry uv_index uv_index_url uv_default_index uv_extra_index_url pip_index_url";

/// Then the user's registry would answer about another package of the same name.
pub(super) fn has_own_registry(server: &Server) -> bool {
    let Transport::Stdio { command } = &server.transport else { return false };
    let words = command.iter().flat_map(|word| word.split([' ', '=']));
    let mut words = words.chain(server.env.iter().map(|(name, _)| name.as_str()));
    words
        .any(|word| OWN_REGISTRY.split_whitespace().any(|listed| listed.eq_ignore_ascii_case(word)))
}

/// `answer` is `None` if nothing was asked.
pub(super) fn judge(package: &Package, answer: Option<&Answer>, now: Timestamp) -> Vec<Finding> {
    let (name, mut findings) = (shown(package), Vec::new());
    if !package.is_pinned {
        let version =
            answer.and_then(|answer| answer.as_ref().ok()).map(|release| &*release.version);
        let pin = pin(package, &name, version.unwrap_or("VERSION"));
        let advice = pin
            .as_ref()
            .map_or("download it and run the copy".into(), |pin| format!("write {pin}"));
        let message = format!("{name} can change at any start; {advice}");
        findings.push(Finding { pin, ..Finding::new(Rule::Floating, message) });
    }
    let unknown =
        |why: &str| Finding::new(Rule::AgeUnknown, format!("the age of {name} is unknown: {why}"));
    match answer {
        Some(Ok(Release { version, published: Some(time) }))
            if now.duration_since(*time) < QUARANTINE =>
        {
            let day = time.strftime("%F");
            let message = format!("{name} {version} was published on {day}, under seven days ago");
            findings.push(Finding::new(Rule::Fresh, message));
        }
        Some(Ok(Release { published: None, .. })) => {
            findings.push(unknown("the registry gives no date"))
        }
        Some(Err(why)) => findings.push(unknown(why)),
        _ => {}
    }
    findings
}

/// An address loses its user, password and query.
pub(super) fn shown(package: &Package) -> String {
    let Some((scheme, rest)) = package.name.split_once("://") else { return package.name.clone() };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
    // A slash in a password leaves its start where the port should be.
    if scheme.contains("http") && url::Url::parse(&format!("http://{host}")).is_err() {
        return format!("{scheme}://…");
    }
    format!("{scheme}://{}{host}{path}", if user == "git" { "git@" } else { "" })
}

fn pin(package: &Package, name: &str, version: &str) -> Option<String> {
    let written = &package.written;
    // The name with its `npm:` alias, or its Python extras.
    let stem = package.version.as_ref().and_then(|version| written.strip_suffix(version.as_str()));
    let stem = stem.unwrap_or(written).trim_end_matches(['@', ' ']);
    Some(match package.registry {
        Registry::Npm | Registry::Jsr => format!("{stem}@{version}"),
        Registry::Pypi => format!("{stem}=={version}"),
        Registry::Container => {
            format!("{}@sha256:DIGEST", written.split('@').next().unwrap_or(name))
        }
        Registry::Git if package.is_for_python => format!("{name}@COMMIT"),
        Registry::Git => format!("{name}#COMMIT"),
        Registry::Url => return None,
    })
}
