//! A connection that is used without `async`, and that never waits for ever.

use std::ops::ControlFlow;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::runtime::{self, Runtime};
use tokio_postgres::config::SslMode;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::{Address, Error, FORMAT};

/// How long a server may be silent in the middle of an answer.
const PATIENCE: Duration = Duration::from_secs(120);
/// Entering the runtime costs more than a row does.
const ROWS_AT_ONCE: usize = 256;

pub(super) type Values<'a> = [(&'a (dyn ToSql + Sync), Type)];

/// Dropping it rolls back an open transaction. It is of no more use after an error.
pub(super) struct Connection {
    /// Taken when it is dropped.
    open: Option<(Client, tokio::task::JoinHandle<()>)>,
    runtime: Runtime,
    pub patience: Duration,
}

impl Connection {
    /// Connects to a store that is set up.
    pub fn to_store(address: &Address) -> Result<Self, Error> {
        let connection = Self::to_database(address)?;
        match connection.value("SELECT sigilo.format()", &[])? {
            FORMAT => Ok(connection),
            newer => Err(Error::Newer(newer)),
        }
    }

    pub fn to_database(address: &Address) -> Result<Self, Error> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Error::Runtime)?;
        let mut connection = Self { open: None, runtime, patience: address.time_to_connect() };
        let mut config = address.config()?;
        let mut connected = connection.wait(config.connect(address.connector()?))?;
        // As with libpq, a server that offers TLS and then fails with it may still take a plain connection.
        if connected.is_err() && config.get_ssl_mode() == SslMode::Prefer {
            let plain = config.ssl_mode(SslMode::Disable).connect(address.connector()?);
            if let Ok(plain) = connection.wait(plain)? {
                connected = Ok(plain);
            }
        }
        let (client, driver) = connected?;
        // Its errors reach the client.
        let driver = connection.runtime.spawn(async { _ = driver.await });
        (connection.open, connection.patience) = (Some((client, driver)), PATIENCE);
        Ok(connection)
    }

    pub fn run(&self, statements: &str) -> Result<(), Error> {
        Ok(self.wait(self.client().batch_execute(statements))??)
    }

    /// The one value that `query` answers with.
    pub fn value<T>(&self, query: &str, values: &Values<'_>) -> Result<T, Error>
    where
        T: for<'a> tokio_postgres::types::FromSql<'a>,
    {
        Ok(self.wait(self.client().query_typed_one(query, values))??.try_get(0)?)
    }

    /// Rows are shown as they arrive.
    pub fn each(
        &self,
        query: &str,
        values: &Values<'_>,
        mut visit: impl FnMut(&Row) -> Result<ControlFlow<()>, Error>,
    ) -> Result<(), Error> {
        let rows = self.wait(self.client().query_typed_raw(query, values.iter().cloned()))??;
        let mut chunks = std::pin::pin!(rows.ready_chunks(ROWS_AT_ONCE));
        while let Some(chunk) = self.wait(chunks.next())? {
            for row in chunk {
                if visit(&row?)?.is_break() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn client(&self) -> &Client {
        &self.open.as_ref().expect("only a connection that opened is handed out").0
    }

    fn wait<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let bounded = async { tokio::time::timeout(self.patience, work).await };
        self.runtime.block_on(bounded).map_err(|_| Error::Silent(self.patience.as_secs()))
    }
}

impl Drop for Connection {
    /// The driver says goodbye once the client is gone, which keeps a complaint out of the server's log.
    fn drop(&mut self) {
        if let Some((client, driver)) = self.open.take() {
            drop(client);
            self.patience = Duration::from_millis(100);
            let _ = self.wait(driver);
        }
    }
}
