//! What only the store's owner may do.

use std::time::Duration;

use jiff::Timestamp;
use tokio_postgres::types::Type;

use super::connection::Connection;
use super::{Address, Error};

/// The SQL that sets a store up.
pub const SCHEMA: &str = include_str!("schema.sql");

/// `false` if it was set up already.
pub fn set_up(address: &Address) -> Result<bool, Error> {
    match Connection::to_store(address) {
        // Several statements in one message are one transaction.
        Err(Error::NotSetUp) => Connection::to_database(address)?.run(SCHEMA).map(|()| true),
        connected => connected.map(|_| false),
    }
}

/// Marks a fork as harmless, so that it is no longer a fault.
pub fn explain(address: &Address, branch: i32, why: &str) -> Result<(), Error> {
    const QUERY: &str = "WITH explained AS (
        UPDATE sigilo.branches SET explanation = $2 WHERE branch = $1 AND parent IS NOT NULL RETURNING 1
    ) SELECT EXISTS (TABLE explained)";
    match Connection::to_store(address)?
        .value(QUERY, &[(&branch, Type::INT4), (&why, Type::TEXT)])?
    {
        true => Ok(()),
        false => Err(Error::NoSuchFork(branch)),
    }
}

/// Returns how many events went, or would.
pub fn prune(address: &Address, before: Timestamp, is_dry_run: bool) -> Result<u64, Error> {
    let mut connection = Connection::to_store(address)?;
    let now: i64 = connection.value("SELECT extract(epoch FROM now())::bigint", &[])?;
    let hours_ahead = (Timestamp::now().as_second() - now) / 3600;
    if hours_ahead > 0 {
        return Err(Error::ClockAhead(hours_ahead));
    }
    // It is one statement, however much there is to drop.
    connection.patience = Duration::from_secs(24 * 3600);
    connection.run("BEGIN")?;
    let before = before.as_second().max(0);
    let dropped: i64 =
        connection.value("SELECT sigilo.prune(to_timestamp($1))", &[(&before, Type::INT8)])?;
    connection.run(if is_dry_run { "ROLLBACK" } else { "COMMIT" })?;
    Ok(dropped as u64)
}
