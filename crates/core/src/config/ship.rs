//! The `[ship]` tables: where `sigilo ship` sends the ledger.

use std::fmt;

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ship {
    pub postgres: Option<PostgresConfig>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PostgresConfig {
    pub url: String,
}

impl Ship {
    /// The kinds of destination that are set, each as the first word of its cursor's name.
    pub fn kinds(&self) -> impl Iterator<Item = &'static str> {
        [("postgres", self.postgres.is_some())]
            .into_iter()
            .filter_map(|(kind, is_set)| is_set.then_some(kind))
    }
}

impl fmt::Debug for PostgresConfig {
    /// The URL may hold a password.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("PostgresConfig").finish_non_exhaustive()
    }
}
