//! Masks the host names that are read from the wire.

use std::borrow::Cow;
use std::fmt;

use sigilo_model::baseline::LONGEST_NAME;

use crate::Host;
use crate::recent::Recent;

/// Replaces personal data and secrets in a text with labels such as `[CPF]`.
pub(crate) type Mask = Box<dyn Fn(&str) -> Cow<'_, str> + Send>;

/// The only way from bytes on the wire to a [`Host`], so that no name escapes the mask.
pub(crate) struct Hosts {
    mask: Mask,
    cache: Recent<Box<[u8]>, Option<Host>>,
}

impl Hosts {
    pub fn new(mask: Mask) -> Self {
        Self { mask, cache: Recent::new(3_500) }
    }

    pub fn get(&mut self, raw: &[u8]) -> Option<Host> {
        if let Some(host) = self.cache.get(raw) {
            return host.clone();
        }
        let host = Host::masked(&String::from_utf8_lossy(raw), &*self.mask);
        if raw.len() <= LONGEST_NAME {
            self.cache.insert(raw.into(), host.clone());
        }
        host
    }
}

impl fmt::Debug for Hosts {
    /// The cache holds names as they were before masking.
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Hosts").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_before_case_and_length_are_lost() {
        let mut hosts = Hosts::new(Box::new(|text| text.replace("KeY", "[SECRET]").into()));
        assert_eq!(hosts.get(b"KeY.Example").unwrap().as_str(), "[SECRET].example");
        let long = hosts.get(format!("{}.example", "a".repeat(9000)).as_bytes()).unwrap();
        assert!(long.as_str().len() == LONGEST_NAME && long.as_str().ends_with(".example"));
    }
}
