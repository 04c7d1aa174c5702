//! Run journals in a store, and the lease that gives each run one worker at a time.
//!
//! | Key | Holds | Lasts |
//! |---|---|---|
//! | `journal/RUN/NUMBER` | one [entry](Entry) | for ever |
//! | `run/RUN` | who owns the run, or what it waits on | until the run ends |

mod entry;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use entry::{Entry, Opening, Timed};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tulip_core::store::{Holder, StoreId, Stored, Version, Write};
use tulip_core::{
    BoxFuture, Clock, Digest, Durability, RunId, Store, StoreError, Timestamp, later,
};

use crate::{AgentErrorKind, PendingCall};

const HEADS: &str = "run/";

/// A run that has not ended, and that nobody is working on.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct UnfinishedRun {
    /// What to resume it by.
    pub run: RunId,
    /// The calls that it paused for. There are none if it failed or its worker died.
    pub pending: Vec<PendingCall>,
}

#[derive(Serialize, Deserialize)]
struct Head {
    run: RunId,
    agent: String,
    /// The worker, and the end of its lease.
    owner: Option<(Digest, Timestamp)>,
    /// The worker's handle on the store. Once that is gone, so is the lease.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    holder: Option<Holder>,
    pending: Vec<PendingCall>,
}

impl Stored for Head {
    const FORMAT: u32 = 1;
}

/// One worker's access to the journals in a store.
pub(crate) struct Journals {
    store: Arc<dyn Store>,
    clock: Arc<dyn Clock>,
    lease: Duration,
    worker: Digest,
    /// The runs that it is working on. It need not wait out a lease of its own on any other.
    active: Mutex<HashSet<RunId>>,
}

impl Journals {
    pub(crate) fn new(store: Arc<dyn Store>, clock: Arc<dyn Clock>, lease: Duration) -> Self {
        Self { store, clock, lease, worker: Digest::random(), active: Mutex::default() }
    }

    /// Takes ownership of a run, and reads its journal.
    pub(crate) async fn open<'a>(
        &'a self,
        run: &RunId,
        agent: &'a str,
    ) -> Result<(Journal<'a>, Vec<Timed>), AgentErrorKind> {
        if !self.active.lock().insert(run.clone()) {
            return Err(AgentErrorKind::Busy);
        }
        let name = Digest::of(run.as_str().as_bytes());
        let journal =
            Journal { all: self, run: run.clone(), agent, name, position: Mutex::default() };

        let found = self.store.load::<Head>(&journal.head_key()).await?;
        let former = found.as_ref().and_then(|head| head.value.owner);
        match &found {
            Some(head) if head.value.agent != agent => {
                return Err(AgentErrorKind::OtherAgent(head.value.agent.clone()));
            }
            Some(head) if self.is_anothers(&head.value) => return Err(AgentErrorKind::Busy),
            _ => {}
        }
        journal.position.lock().unfinished = found.as_ref().map(|head| head.value.pending.clone());
        let write = journal.owning(found.map(|head| head.version))?;
        journal.position.lock().head = write.version();
        self.store.commit(vec![write], Durability::Written).await.map_err(lost)?;

        let entries = self.store.load_all::<Timed>(&format!("journal/{name}/")).await?;
        let entries = Vec::from_iter(entries.into_iter().map(|entry| entry.value));
        journal.position.lock().next = entries.len();
        if let (Some(_), Some(&Timed { elapsed, .. })) = (former, entries.last()) {
            journal
                .append(&Timed { elapsed, entry: Entry::TakenOver }, Durability::Written)
                .await?;
        }
        Ok((journal, entries))
    }

    pub(crate) async fn unfinished(&self, agent: &str) -> Result<Vec<UnfinishedRun>, StoreError> {
        let heads = self.store.load_all::<Head>(HEADS).await?.into_iter().map(|head| head.value);
        let active = self.active.lock();
        let is_free = |head: &Head| !self.is_anothers(head) && !active.contains(&head.run);
        let heads = heads.filter(|head| head.agent == agent && is_free(head));
        Ok(heads.map(|Head { run, pending, .. }| UnfinishedRun { run, pending }).collect())
    }

    fn is_anothers(&self, head: &Head) -> bool {
        head.owner.is_some_and(|(worker, until)| worker != self.worker && self.clock.now() < until)
            && !head.holder.is_some_and(|holder| self.store.is_gone(holder))
    }
}

/// The journal of a run that this worker owns. Dropping it gives the run up.
pub(crate) struct Journal<'a> {
    all: &'a Journals,
    run: RunId,
    agent: &'a str,
    name: Digest,
    position: Mutex<Position>,
}

#[derive(Default)]
struct Position {
    /// The number of the next entry.
    next: usize,
    /// The version of the head, while this worker owns the run.
    head: Option<Version>,
    /// What the run waits on, unless it has ended or never began.
    unfinished: Option<Vec<PendingCall>>,
}

impl Journal<'_> {
    pub(crate) fn store_id(&self) -> StoreId {
        self.all.store.id()
    }

    pub(crate) async fn append(
        &self,
        entry: &Timed,
        durability: Durability,
    ) -> Result<(), AgentErrorKind> {
        let key = {
            let mut position = self.position.lock();
            position.next += 1;
            position.unfinished = Some(Vec::new());
            format!("journal/{}/{:012}", self.name, position.next - 1)
        };
        self.all.store.commit(vec![entry.put(key, None)?], durability).await.map_err(lost)
    }

    /// Renews the lease for as long as it is polled. A renewal that fails does no harm by itself:
    /// whoever takes the run over shuts this worker out of the journal.
    pub(crate) async fn keep_alive(&self) -> std::convert::Infallible {
        loop {
            tokio::time::sleep((self.all.lease / 3).max(Duration::from_millis(10))).await;
            if let Ok(Some(head)) = self.all.store.load::<Head>(&self.head_key()).await
                && head.value.owner.is_some_and(|(worker, _)| worker == self.all.worker)
                && let Ok(write) = self.owning(Some(head.version))
            {
                self.position.lock().head = write.version();
                if self.all.store.commit(vec![write], Durability::Written).await.is_err() {
                    self.position.lock().head = Some(head.version);
                }
            }
        }
    }

    /// Gives the run up, as waiting on these calls or else as ended. If that fails, the lease runs
    /// out instead.
    pub(crate) async fn close(&self, unfinished: Option<Vec<PendingCall>>) {
        self.position.lock().unfinished = unfinished;
        if let Some(releasing) = self.release() {
            drop(releasing.await);
        }
    }

    fn release(&self) -> Option<BoxFuture<'static, Result<(), StoreError>>> {
        let mut position = self.position.lock();
        let version = position.head.take()?;
        let write = match position.unfinished.take() {
            Some(pending) => self.head(None, pending).put(self.head_key(), Some(version)).ok()?,
            None => Write::delete(self.head_key(), version),
        };
        Some(self.all.store.commit(vec![write], Durability::Written))
    }

    fn owning(&self, expected: Option<Version>) -> Result<Write, StoreError> {
        let owner = (self.all.worker, later(self.all.clock.now(), self.all.lease));
        self.head(Some(owner), Vec::new()).put(self.head_key(), expected)
    }

    fn head(&self, owner: Option<(Digest, Timestamp)>, pending: Vec<PendingCall>) -> Head {
        let holder = owner.and_then(|_| self.all.store.holder());
        Head { run: self.run.clone(), agent: self.agent.into(), owner, holder, pending }
    }

    fn head_key(&self) -> String {
        format!("{HEADS}{}", self.name)
    }
}

impl Drop for Journal<'_> {
    fn drop(&mut self) {
        drop(self.release());
        self.all.active.lock().remove(&self.run);
    }
}

/// Only another worker can be in a journal's way.
fn lost(error: StoreError) -> AgentErrorKind {
    match error {
        StoreError::Conflict { .. } => AgentErrorKind::Busy,
        other => other.into(),
    }
}
