//! What only the store's owner may do.

use jiff::Timestamp;
use postgres::types::Type;

use super::{Address, Error};

/// The SQL that sets a store up.
pub const SCHEMA: &str = include_str!("schema.sql");

/// `false` if it was set up already.
pub fn set_up(address: &Address) -> Result<bool, Error> {
    match address.connect() {
        // Several statements in one message are one transaction.
        Err(Error::NotSetUp) => Ok(address.connect_bare()?.batch_execute(SCHEMA).map(|()| true)?),
        connected => connected.map(|_| false),
    }
}

/// Marks a fork as harmless, so that it is no longer a fault.
pub fn explain(address: &Address, branch: i32, why: &str) -> Result<(), Error> {
    const QUERY: &str =
        "UPDATE sigilo.branches SET explanation = $2 WHERE branch = $1 AND parent IS NOT NULL";
    match address.connect()?.execute_typed(QUERY, &[(&branch, Type::INT4), (&why, Type::TEXT)])? {
        0 => Err(Error::NoSuchFork(branch)),
        _ => Ok(()),
    }
}

/// Returns how many events went, or would.
pub fn prune(address: &Address, before: Timestamp, is_dry_run: bool) -> Result<u64, Error> {
    let mut client = address.connect()?;
    let mut transaction = client.transaction()?;
    let before = before.as_second().max(0);
    let rows = transaction
        .query_typed("SELECT sigilo.prune(to_timestamp($1))", &[(&before, Type::INT8)])?;
    if is_dry_run { transaction.rollback() } else { transaction.commit() }?;
    Ok(rows.first().map_or(Ok(0_i64), |row| row.try_get(0))? as u64)
}
