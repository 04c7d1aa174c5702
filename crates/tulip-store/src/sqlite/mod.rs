//! The store in an SQLite file.

mod database;
mod presence;
mod schema;

use std::future::ready;
use std::path::Path;
use std::sync::Arc;

use database::Database;
use presence::Presence;
use tulip_core::BoxFuture;
use tulip_core::group_commit::GroupCommit;
use tulip_core::store::{Durability, Holder, Record, Store, StoreError, StoreId, Write};

use crate::job::{Job, submit, unavailable};

/// A [`Store`] in one SQLite file, which the processes of one machine can share.
///
/// Clones share one connection. Commits that are waiting together share one transaction and one
/// sync, on a thread of the store's own, so it needs no async runtime.
#[derive(Debug, Clone)]
pub struct SqliteStore {
    id: StoreId,
    database: Arc<GroupCommit<Database>>,
    /// Dropped last, once the queued commits are made.
    presence: Arc<Presence>,
}

impl SqliteStore {
    /// Opens the database, or creates one that only its owner can read. The file must be on a
    /// local disk, because network file systems do not give SQLite the locks that it needs.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let (connection, id) = schema::open(path.as_ref())?;
        let database = GroupCommit::spawn("tulip-store", Database::new(connection));
        let presence = Arc::new(Presence::beside(path.as_ref()).map_err(unavailable)?);
        Ok(Self { id, database: Arc::new(database.map_err(unavailable)?), presence })
    }
}

impl Store for SqliteStore {
    fn id(&self) -> StoreId {
        self.id
    }

    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<Record>, StoreError>> {
        match self.database.idle().map(|database| database.get(key)) {
            Some(found) => Box::pin(ready(found.map_err(unavailable))),
            None => {
                Box::pin(
                    async move { Ok(submit(&self.database, Job::Get(key.into())).await?.pop()) },
                )
            }
        }
    }

    fn scan<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<&'a str>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<Record>, StoreError>> {
        let (prefix, after) = (prefix.into(), after.map(Into::into));
        Box::pin(submit(&self.database, Job::Scan { prefix, after, limit }))
    }

    fn commit(
        &self,
        writes: Vec<Write>,
        durability: Durability,
    ) -> BoxFuture<'static, Result<(), StoreError>> {
        let done = submit(&self.database, Job::Commit(writes, durability));
        Box::pin(async move { done.await.map(drop) })
    }

    fn holder(&self) -> Option<Holder> {
        self.presence.holder()
    }

    fn is_gone(&self, holder: Holder) -> bool {
        self.presence.is_gone(holder)
    }
}
