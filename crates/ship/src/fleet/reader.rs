//! Connections for reading, and the list of what the store holds.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio_postgres::Row;

use super::connection::{Connection, Values};
use super::{Address, Branch, Error};

/// Every query follows an index. Without this, a table that has outgrown its statistics is sorted again for each page.
const PLANS: &str =
    "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off; SET jit = off";
/// A reader holds a page of each branch, and about this many rows in all.
const ROWS_IN_MEMORY: usize = 100_000;

/// A fleet's store, open for reading. Clones share its connections.
#[derive(Clone)]
pub struct Fleet(Arc<Pool>);

struct Pool {
    address: Address,
    idle: Mutex<Vec<Connection>>,
}

impl Fleet {
    /// It connects when first asked for something.
    pub fn at(address: Address) -> Self {
        Self(Arc::new(Pool { address, idle: Mutex::default() }))
    }

    pub fn address(&self) -> &Address {
        &self.0.address
    }

    /// Every history of every ledger, oldest first, each as far as it reaches now.
    pub fn branches(&self) -> Result<Vec<Branch>, Error> {
        let mut branches = self.all(Branch::QUERY, &[], |row| Branch::of(self, row))?;
        let rows = (ROWS_IN_MEMORY / branches.len().max(1)).clamp(16, 4096);
        branches.iter_mut().for_each(|branch| branch.page_rows = rows as u32);
        Ok(branches)
    }

    pub(super) fn all<T>(
        &self,
        query: &str,
        values: &Values<'_>,
        read: impl Fn(&Row) -> Result<T, tokio_postgres::Error>,
    ) -> Result<Vec<T>, Error> {
        let mut all = Vec::new();
        self.each(query, values, |row| {
            all.push(read(row)?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(all)
    }

    /// Rows are shown as they arrive. `visit` may run queries of its own, which get another connection.
    pub(super) fn each(
        &self,
        query: &str,
        values: &Values<'_>,
        visit: impl FnMut(&Row) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        let idle = self.idle().pop();
        let connection = idle.map_or_else(|| self.connect(), Ok)?;
        connection.each(query, values, visit)?;
        self.idle().push(connection);
        Ok(())
    }

    fn connect(&self) -> Result<Connection, Error> {
        let connection = Connection::to_store(self.address())?;
        connection.run(PLANS)?;
        Ok(connection)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.0.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Fleet {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Fleet").field(self.address()).finish()
    }
}
