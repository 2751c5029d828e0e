//! Whose a name is, by the lists in `patterns/network`.

use std::sync::LazyLock;

use foldhash::HashSet;
use sigilo_patterns::{SHARED_DOMAINS, WELL_KNOWN_APIS, entries};

const REGION: &str = "{region}";
/// How the names of AWS's and Google's regions begin.
const AREAS: &str =
    "af africa ap asia australia ca eu europe il me mx northamerica sa southamerica us";

/// Whether the name lies below a domain that customers share.
pub(crate) fn is_tenant(name: &str) -> bool {
    static SHARED: LazyLock<HashSet<&str>> = LazyLock::new(|| entries(SHARED_DOMAINS).collect());
    name.match_indices('.').any(|(dot, _)| SHARED.contains(&name[dot + 1..]))
}

pub(crate) fn is_well_known(name: &str) -> bool {
    static APIS: LazyLock<Vec<(&str, Option<&str>)>> = LazyLock::new(|| {
        let split = |api: &'static str| {
            api.split_once(REGION).map_or((api, None), |(before, after)| (before, Some(after)))
        };
        entries(WELL_KNOWN_APIS).map(split).collect()
    });
    APIS.iter().any(|(before, after)| match after {
        None => name == *before,
        Some(after) => name
            .strip_prefix(before)
            .and_then(|rest| rest.strip_suffix(after))
            .is_some_and(is_region),
    })
}

/// Strict, since `sts.s3-us-west-2.amazonaws.com` is the bucket of whoever named it `sts`.
fn is_region(text: &str) -> bool {
    text.split_once('-').is_some_and(|(area, rest)| {
        AREAS.split(' ').any(|known| known == area)
            && rest.ends_with(|last: char| last.is_ascii_digit())
            && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::baseline::Host;

    #[test]
    fn every_listed_name_is_spelled_as_a_host_and_every_api_matches() {
        for api in entries(WELL_KNOWN_APIS) {
            assert!(is_well_known(&api.replace(REGION, "sa-east-1")), "{api}");
        }
        for entry in entries(WELL_KNOWN_APIS).chain(entries(SHARED_DOMAINS)) {
            let name = entry.replace(REGION, "us-central1");
            assert_eq!(Host::new(&name).unwrap().as_str(), name);
        }
    }
}
