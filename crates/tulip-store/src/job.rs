//! The operations that wait in a back end's queue.

use std::fmt::Display;

use tulip_core::group_commit::{Batched, GroupCommit};
use tulip_core::store::{Durability, Record, StoreError, Write};

#[derive(Clone)]
pub(crate) enum Job {
    Get(String),
    Scan {
        prefix: String,
        after: Option<String>,
        limit: usize,
    },
    #[cfg_attr(not(feature = "sqlite"), allow(dead_code, reason = "PostgreSQL always syncs"))]
    Commit(Vec<Write>, Durability),
}

/// The records that a job read. A commit reads none.
pub(crate) type Answer = Result<Vec<Record>, StoreError>;

pub(crate) fn submit<B: Batched<Job = Job, Output = Answer>>(
    queue: &GroupCommit<B>,
    job: Job,
) -> impl Future<Output = Answer> + use<B> {
    let done = queue.submit(job);
    async move { done.await.ok_or_else(|| unavailable("its thread has stopped"))? }
}

pub(crate) fn unavailable(cause: impl Display) -> StoreError {
    StoreError::Unavailable(cause.to_string())
}
