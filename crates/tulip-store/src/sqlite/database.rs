//! Runs batches of reads and commits on one connection.

use rusqlite::{Connection, OptionalExtension, Row, params};
use tulip_core::group_commit::Batched;
use tulip_core::store::{Change, Durability, Record, StoreError, Version, Write};

use super::schema::{PAGE_BYTES, without_waiting};
use crate::job::{Answer, Job, unavailable};

pub(super) struct Database {
    connection: Connection,
    /// What the connection is set to give.
    durability: Option<Durability>,
    /// About how many pages it has logged since it last copied the log into the database.
    logged_pages: usize,
}

/// Copying the log syncs, so it is done on the store's thread before SQLite would do it anywhere.
const CHECKPOINT_PAGES: usize = 8000;
const QUICK_PAGES: usize = 128;

impl Batched for Database {
    type Job = Job;
    type Output = Answer;

    fn run(&mut self, jobs: Vec<Job>) -> Vec<Answer> {
        let asked = jobs.iter().filter_map(|job| match job {
            Job::Commit(_, durability) => Some(*durability),
            _ => None,
        });
        let answers = match asked.max() {
            Some(durability) => self.transact(&jobs, durability),
            None => jobs.iter().map(|job| self.answer(job)).collect(),
        };
        answers.unwrap_or_else(|error| vec![Err(unavailable(error)); jobs.len()])
    }

    fn run_at_once(&mut self, job: Job) -> Result<Answer, Job> {
        match &job {
            Job::Commit(writes, Durability::Written)
                if pages(writes) <= QUICK_PAGES && self.logged_pages < CHECKPOINT_PAGES => {}
            _ => return Err(job),
        }
        let jobs = [job];
        let answers = without_waiting(|| self.transact(&jobs, Durability::Written));
        let [job] = jobs;
        // Whatever went wrong, nothing was written, and the thread can wait for it or report it.
        answers.ok().and_then(|mut answers| answers.pop()).ok_or(job)
    }

    fn runs_anywhere(&self) -> bool {
        true
    }
}

/// About how many pages some writes add to the log.
fn pages(writes: &[Write]) -> usize {
    let pages = writes.iter().map(|write| match &write.change {
        Change::Put(_, value) => 2 + value.len() / usize::from(PAGE_BYTES),
        Change::Delete => 2,
        Change::Check => 0,
    });
    pages.sum()
}

impl Database {
    pub(super) fn new(connection: Connection) -> Self {
        Self { connection, durability: None, logged_pages: 0 }
    }

    pub(super) fn get(&self, key: &str) -> rusqlite::Result<Option<Record>> {
        let select = "SELECT key, version, value FROM records WHERE key = ?";
        self.connection.prepare_cached(select)?.query_row([key], record).optional()
    }

    fn transact(&mut self, jobs: &[Job], durability: Durability) -> rusqlite::Result<Vec<Answer>> {
        if self.durability != Some(durability) {
            self.connection.execute_batch(match durability {
                Durability::Written => "PRAGMA synchronous = NORMAL",
                Durability::Synced => "PRAGMA synchronous = FULL",
            })?;
            self.durability = Some(durability);
        }
        if self.logged_pages >= CHECKPOINT_PAGES {
            self.checkpoint_if_due()?;
        }
        self.execute("BEGIN IMMEDIATE", [])?;
        let answers = self.answer_and_commit(jobs);
        if answers.is_err() {
            // SQLite may have rolled back already, in which case this fails harmlessly.
            drop(self.connection.execute_batch("ROLLBACK"));
        }
        answers
    }

    /// The writes of a batch share pages, so the log can be far shorter than was estimated.
    fn checkpoint_if_due(&mut self) -> rusqlite::Result<()> {
        let uncopied = |row: &Row<'_>| Ok(row.get::<_, i32>(1)? - row.get::<_, i32>(2)?);
        let pages = self.connection.query_one("PRAGMA wal_checkpoint(NOOP)", [], uncopied)?;
        self.logged_pages = pages.try_into().unwrap_or_default();
        if self.logged_pages >= CHECKPOINT_PAGES * 3 / 4 {
            self.connection.query_one("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()))?;
            self.logged_pages = 0;
        }
        Ok(())
    }

    fn answer_and_commit(&mut self, jobs: &[Job]) -> rusqlite::Result<Vec<Answer>> {
        let changes = self.connection.total_changes();
        let answers = jobs.iter().map(|job| self.answer(job)).collect::<Result<Vec<_>, _>>()?;
        // SQLite skips the sync of a transaction that changed nothing, but earlier ones need it.
        let is_owed = |pair| matches!(pair, (&Job::Commit(_, Durability::Synced), &Ok(_)));
        if self.connection.total_changes() == changes && jobs.iter().zip(&answers).any(is_owed) {
            self.execute("UPDATE meta SET syncs = syncs + 1", [])?;
        }
        self.execute("COMMIT", [])?;
        for job in jobs {
            if let Job::Commit(writes, _) = job {
                self.logged_pages += pages(writes);
            }
        }
        Ok(answers)
    }

    fn answer(&self, job: &Job) -> rusqlite::Result<Answer> {
        match job {
            Job::Get(key) => Ok(Ok(Vec::from_iter(self.get(key)?))),
            Job::Scan { prefix, after, limit } => {
                self.scan(prefix, after.as_deref(), *limit).map(Ok)
            }
            Job::Commit(writes, _) => self.commit(writes),
        }
    }

    fn scan(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> rusqlite::Result<Vec<Record>> {
        let select = "SELECT key, version, value FROM records WHERE key >= ? ORDER BY key";
        let mut statement = self.connection.prepare_cached(select)?;
        let mut rows = statement.query([after.map_or(prefix, |after| after.max(prefix))])?;
        let mut found = Vec::new();
        while found.len() < limit
            && let Some(row) = rows.next()?
            && let key = row.get_ref(0)?.as_str()?
            && key.starts_with(prefix)
        {
            if Some(key) != after {
                found.push(record(row)?);
            }
        }
        Ok(found)
    }

    /// Checks every version before changing anything, so a conflict needs no rollback.
    fn commit(&self, writes: &[Write]) -> rusqlite::Result<Answer> {
        let mut select =
            self.connection.prepare_cached("SELECT version FROM records WHERE key = ?")?;
        for Write { key, expected, .. } in writes {
            if select.query_row([key], |row| row.get(0).map(Version)).optional()? != *expected {
                return Ok(Err(StoreError::Conflict { key: key.clone() }));
            }
        }
        for Write { key, expected, change } in writes {
            match (change, expected) {
                (Change::Put(version, value), None) => self.execute(
                    "INSERT INTO records (key, version, value) VALUES (?1, ?2, ?3)",
                    params![key, version.0, value],
                )?,
                (Change::Put(version, value), Some(_)) => self.execute(
                    "UPDATE records SET version = ?2, value = ?3 WHERE key = ?1",
                    params![key, version.0, value],
                )?,
                (Change::Delete, _) => self.execute("DELETE FROM records WHERE key = ?", [key])?,
                (Change::Check, _) => {}
            }
        }
        Ok(Ok(Vec::new()))
    }

    fn execute(&self, sql: &str, values: impl rusqlite::Params) -> rusqlite::Result<()> {
        self.connection.prepare_cached(sql)?.execute(values).map(drop)
    }
}

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record { key: row.get(0)?, version: Version(row.get(1)?), value: row.get(2)? })
}
