//! Runs batches of reads and commits on a pool.

use std::error::Error;
use std::time::Duration;

use deadpool_postgres::{Client, Pool};
use futures_util::future::try_join_all;
use pollster::block_on;
use tokio::runtime::{Builder, Handle, Runtime};
use tulip_core::group_commit::Batched;
use tulip_core::store::{Change, Record, StoreError, StoreId, Version, Write};

use super::connect::{Failure, pool};
use crate::job::{Answer, Job, unavailable};

/// The format of the tables and the function, kept in `tulip_meta`.
const FORMAT: u32 = 1;
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) struct Database {
    pool: Pool,
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Database {
    pub(super) fn connect(url: &str) -> Result<(Self, StoreId), StoreError> {
        let pool = pool(url).map_err(|error| explain(&*error))?;
        let mut runtime = Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).thread_name("tulip-postgres").enable_all().build();
        let runtime = runtime.map_err(unavailable)?;
        let database = Self { pool, handle: runtime.handle().clone(), runtime: Some(runtime) };
        match block_on(database.with_client(|client| Box::pin(create_if_absent(client))))? {
            (found, _) if found > FORMAT => {
                let what = "the PostgreSQL database".into();
                Err(StoreError::NewerFormat { what, found, known: FORMAT })
            }
            (_, id) => Ok((database, id)),
        }
    }

    pub(super) fn read(&self, job: Job) -> impl Future<Output = Answer> + use<> {
        self.with_client(|client| Box::pin(async move { read(client, &job).await }))
    }

    /// Starts `work` on the store's own runtime.
    fn with_client<T, F>(&self, work: F) -> impl Future<Output = Result<T, StoreError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Client) -> tulip_core::BoxFuture<'_, Result<T, Failure>> + Send + 'static,
    {
        let pool = self.pool.clone();
        let working = self.handle.spawn(async move {
            let late = |_| "the server did not answer within 30 seconds";
            let mut client = tokio::time::timeout(PATIENCE, pool.get()).await.map_err(late)??;
            let done = tokio::time::timeout(PATIENCE, work(&mut client)).await;
            if !matches!(done, Ok(Ok(_))) {
                // Nobody knows what state it is in, so it does not go back to the pool.
                drop(Client::take(client));
            }
            done.map_err(late)?
        });
        async move { working.await.map_err(unavailable)?.map_err(|error| explain(&*error)) }
    }
}

impl Batched for Database {
    type Job = Job;
    type Output = Answer;

    fn run(&mut self, jobs: Vec<Job>) -> Vec<Answer> {
        let count = jobs.len();
        let answers =
            self.with_client(|client| Box::pin(async move { batch(client, &jobs).await }));
        block_on(answers).unwrap_or_else(|error| vec![Err(error); count])
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // Dropping it outright is an error inside the caller's runtime.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

async fn create_if_absent(client: &mut Client) -> Result<(u32, StoreId), Failure> {
    let transaction = client.transaction().await?;
    transaction.batch_execute("SELECT pg_advisory_xact_lock(1416391024)").await?;
    let exists = "SELECT EXISTS (SELECT FROM pg_tables \
        WHERE tablename = 'tulip_meta' AND schemaname = ANY (current_schemas(false)))";
    if !transaction.query_one(exists, &[]).await?.try_get::<_, bool>(0)? {
        transaction.batch_execute(include_str!("schema.sql")).await?;
        let (format, id) = (FORMAT.cast_signed(), StoreId::random().0);
        let insert = "INSERT INTO tulip_meta VALUES ($1, $2)";
        transaction.execute(insert, &[&format, &id.as_bytes().as_slice()]).await?;
    }
    let meta = transaction.query_one("SELECT format, id FROM tulip_meta", &[]).await?;
    let id = <[u8; 32]>::try_from(meta.try_get::<_, &[u8]>(1)?)?;
    let found = (meta.try_get::<_, i32>(0)?.cast_unsigned(), StoreId(id.into()));
    transaction.commit().await?;
    Ok(found)
}

/// Makes the commits in one round trip, and then the reads in another.
async fn batch(client: &Client, jobs: &[Job]) -> Result<Vec<Answer>, Failure> {
    let (mut ends, mut writes) = (Vec::new(), Vec::<&Write>::new());
    for job in jobs {
        if let Job::Commit(more, _) = job {
            writes.extend(more);
            ends.push(i32::try_from(writes.len())?);
        }
    }
    let mut conflicts = commit(client, &ends, &writes).await?.into_iter();
    let reads = try_join_all(jobs.iter().map(|job| read(client, job))).await?;
    let answers = jobs.iter().zip(reads).map(|(job, records)| match job {
        Job::Commit(..) => match conflicts.next() {
            Some(None) => Ok(records),
            Some(Some(key)) => Err(StoreError::Conflict { key }),
            None => Err(unavailable("the server did not answer for this commit")),
        },
        _ => Ok(records),
    });
    Ok(answers.collect())
}

/// Gives, for each commit, the key that stopped it.
async fn commit(
    client: &Client,
    ends: &[i32],
    writes: &[&Write],
) -> Result<Vec<Option<String>>, Failure> {
    if ends.is_empty() {
        return Ok(Vec::new());
    }
    let keys = Vec::from_iter(writes.iter().map(|write| write.key.as_bytes()));
    let expected = Vec::from_iter(writes.iter().map(|write| write.expected.map(|it| it.0)));
    let versions = Vec::from_iter(writes.iter().map(|write| write.version().map(|it| it.0)));
    let values = Vec::from_iter(writes.iter().map(|write| match &write.change {
        Change::Put(_, value) => Some(value.as_slice()),
        Change::Delete | Change::Check => None,
    }));
    let statement = client.prepare_cached("SELECT tulip_commit($1, $2, $3, $4, $5)").await?;
    let rows = client.query(&statement, &[&ends, &keys, &expected, &versions, &values]).await?;
    let key = |row: &tokio_postgres::Row| {
        Ok(row.try_get::<_, Option<Vec<u8>>>(0)?.map(String::from_utf8).transpose()?)
    };
    rows.iter().map(key).collect()
}

async fn read(client: &Client, job: &Job) -> Result<Vec<Record>, Failure> {
    // A NUL gives the very next key, and 0xff, which no UTF-8 holds, ends a prefix.
    let and = |text: &str, byte| [text.as_bytes(), &[byte]].concat();
    let (start, end, limit) = match job {
        Job::Get(key) => (key.as_bytes().to_vec(), and(key, 0), 1),
        Job::Scan { prefix, after, limit } => {
            let after = after.as_deref().map(|after| and(after, 0)).unwrap_or_default();
            let limit = i64::try_from(*limit).unwrap_or(i64::MAX);
            (after.max(prefix.as_bytes().to_vec()), and(prefix, 0xff), limit)
        }
        Job::Commit(..) => return Ok(Vec::new()),
    };
    let select = "SELECT key, version, value FROM tulip_records \
        WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3";
    let rows = client.query(&client.prepare_cached(select).await?, &[&start, &end, &limit]).await?;
    let record = |row: &tokio_postgres::Row| {
        let (key, version) = (String::from_utf8(row.try_get(0)?)?, Version(row.try_get(1)?));
        Ok(Record { key, version, value: row.try_get(2)? })
    };
    rows.iter().map(record).collect()
}

/// The driver's errors say little until their causes are followed.
fn explain(error: &(dyn Error + 'static)) -> StoreError {
    let mut message = String::from("PostgreSQL");
    for cause in std::iter::successors(Some(error), |error| (*error).source()) {
        let cause = cause.to_string();
        if !message.contains(&cause) {
            message += &format!(": {cause}");
        }
    }
    StoreError::Unavailable(message)
}
