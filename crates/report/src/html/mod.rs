//! One self-contained page about a period. A [`Page`] pictures a [`Summary`] that was read in São Paulo's zone.

mod view;

use jiff::Timestamp;
use sigilo_core::LgpdConfig;
use sigilo_lgpd::Incident;
use sigilo_lgpd::Language;
use sigilo_query::summary::Summary;

/// It has no script, and loads nothing.
#[derive(Debug)]
pub struct Page<'a> {
    pub summary: &'a Summary,
    /// Of any period. Those with no duty left are only counted.
    pub incidents: &'a [Incident],
    pub config: &'a LgpdConfig,
    pub language: Language,
    /// Deadlines are counted from here.
    pub now: Timestamp,
}
