//! The places where a trail can be kept beyond the life of its process.

mod file;
mod store;
mod tail;

use std::io::BufRead;
use std::sync::Arc;

pub(crate) use file::{FileMedium, folder_of, read_file, read_file_near, sync_folder};
pub(crate) use store::StoreMedium;
use tulip_core::group_commit::Batched;
use tulip_core::{AuditError, Clock, Durability};

use crate::scribe::{Entry, Scribe};
use crate::{Anchor, TrailError};

/// Opens the trail for reading, as far as it goes at that moment, from a line at or shortly before
/// the record with the given number.
pub(crate) type Source =
    Box<dyn Fn(u64) -> Result<Box<dyn BufRead + Send>, TrailError> + Send + Sync>;

/// Somewhere that several writers, in any number of processes, can share one chain.
pub(crate) trait Medium: Send + 'static {
    /// Brings `scribe` up to the end of the trail, and appends the entries there. `scribe` moves
    /// past them only if they were written. Gives the end of the trail after each entry.
    fn append(
        &mut self,
        scribe: &mut Scribe,
        clock: &dyn Clock,
        entries: &[Entry],
        durability: Durability,
    ) -> Result<Vec<Anchor>, TrailError>;

    /// Appends one entry with no sync, if that needs no waiting and no catching up.
    fn append_at_once(&mut self, _: &mut Scribe, _: &dyn Clock, _: &Entry) -> Option<Anchor> {
        None
    }

    /// Whether it can be written from any thread.
    fn runs_anywhere(&self) -> bool {
        false
    }

    fn source(&self) -> Source;
}

/// Gives a medium whole batches.
pub(crate) struct Writer {
    pub(crate) medium: Box<dyn Medium>,
    pub(crate) scribe: Scribe,
    pub(crate) clock: Arc<dyn Clock>,
}

impl Writer {
    pub(crate) fn append(
        &mut self,
        entries: &[Entry],
        durability: Durability,
    ) -> Result<Vec<Anchor>, TrailError> {
        self.medium.append(&mut self.scribe, &*self.clock, entries, durability)
    }
}

impl Batched for Writer {
    type Job = (Entry, Durability);
    type Output = Result<Anchor, AuditError>;

    fn run(&mut self, jobs: Vec<Self::Job>) -> Vec<Self::Output> {
        let (entries, asked): (Vec<_>, Vec<_>) = jobs.into_iter().unzip();
        let durability = asked.into_iter().max().unwrap_or(Durability::Written);
        match self.append(&entries, durability) {
            Ok(ends) => ends.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(AuditError::new(error)); entries.len()],
        }
    }

    fn run_at_once(&mut self, job: Self::Job) -> Result<Self::Output, Self::Job> {
        let end = match &job {
            (entry @ Entry::Event(event), Durability::Written) if event.data().len() < 1 << 16 => {
                self.medium.append_at_once(&mut self.scribe, &*self.clock, entry)
            }
            _ => None,
        };
        end.map(Ok).ok_or(job)
    }

    fn runs_anywhere(&self) -> bool {
        self.medium.runs_anywhere()
    }
}
