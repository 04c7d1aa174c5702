//! Runs batches of reads and commits on one connection.

use rusqlite::{Connection, OptionalExtension, Row, params};
use tulip_core::group_commit::Batched;
use tulip_core::store::{Change, Durability, Record, StoreError, Version, Write};

use crate::job::{Answer, Job, unavailable};

pub(super) struct Database {
    connection: Connection,
    /// What the connection is set to give.
    durability: Option<Durability>,
}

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
        answers.unwrap_or_else(|error| {
            // SQLite may have rolled back already, in which case this fails harmlessly.
            drop(self.connection.execute_batch("ROLLBACK"));
            vec![Err(unavailable(error)); jobs.len()]
        })
    }
}

impl Database {
    pub(super) fn new(connection: Connection) -> Self {
        Self { connection, durability: None }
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
        self.execute("BEGIN IMMEDIATE", [])?;
        let changes = self.connection.total_changes();
        let answers = jobs.iter().map(|job| self.answer(job)).collect::<Result<Vec<_>, _>>()?;
        // SQLite skips the sync of a transaction that changed nothing, but earlier ones need it.
        let is_owed = |pair| matches!(pair, (&Job::Commit(_, Durability::Synced), &Ok(_)));
        if self.connection.total_changes() == changes && jobs.iter().zip(&answers).any(is_owed) {
            self.execute("UPDATE meta SET syncs = syncs + 1", [])?;
        }
        self.execute("COMMIT", [])?;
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
