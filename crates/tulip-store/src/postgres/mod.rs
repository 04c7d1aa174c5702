//! The store in a PostgreSQL database.

mod connect;
mod database;

use std::fmt;
use std::sync::Arc;

use database::Database;
use tulip_core::BoxFuture;
use tulip_core::group_commit::GroupCommit;
use tulip_core::store::{Durability, Record, Store, StoreError, StoreId, Write};

use crate::job::{Job, submit, unavailable};

/// A [`Store`] in PostgreSQL, which any number of machines can share.
///
/// It has a pool and threads of its own, so it needs no async runtime, and clones share them. While
/// the server is away every operation fails, and once it is back they work again.
///
/// Every commit is synced, because the server can crash while this process lives on.
#[derive(Clone)]
pub struct PostgresStore {
    id: StoreId,
    queue: Arc<GroupCommit<Database>>,
}

impl PostgresStore {
    /// Connects to a `postgres://` URL, and on first use creates the tables `tulip_meta` and
    /// `tulip_records` and the function `tulip_commit`. Blocks until the server has answered.
    ///
    /// Unless the host is this machine or the URL says `sslmode=disable`, the connection needs TLS
    /// and a certificate that the system trusts, or that `sslrootcert=FILE` does.
    pub fn connect(url: &str) -> Result<Self, StoreError> {
        let (database, id) = Database::connect(url)?;
        let queue = GroupCommit::spawn("tulip-store", database).map_err(unavailable)?;
        Ok(Self { id, queue: Arc::new(queue) })
    }

    /// Reads run side by side on the pool, unless they have to wait their turn behind a commit.
    async fn read(&self, job: Job) -> Result<Vec<Record>, StoreError> {
        let direct = self.queue.idle().map(|database| database.read(job.clone()));
        match direct {
            Some(reading) => reading.await,
            None => submit(&self.queue, job).await,
        }
    }
}

impl Store for PostgresStore {
    fn id(&self) -> StoreId {
        self.id
    }

    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<Record>, StoreError>> {
        Box::pin(async move { Ok(self.read(Job::Get(key.into())).await?.pop()) })
    }

    fn scan<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Record>, StoreError>> {
        Box::pin(self.read(Job::Scan {
            prefix: prefix.into(),
            after: after.map(Into::into),
            limit,
        }))
    }

    fn commit(
        &self,
        writes: Vec<Write>,
        _: Durability,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        let done = submit(&self.queue, Job::Commit(writes, Durability::Synced));
        Box::pin(async move { done.await.map(drop) })
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PostgresStore").finish_non_exhaustive()
    }
}
