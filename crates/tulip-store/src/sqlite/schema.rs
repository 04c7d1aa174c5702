//! Opens a database file, creating and checking its schema.

use std::cell::Cell;
use std::fs::OpenOptions;
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use tulip_core::store::{StoreError, StoreId};

/// The format of the tables, kept in `user_version`.
const FORMAT: u32 = 1;
/// "Tlip", kept in `application_id`, so that another program's database is never written to.
const APPLICATION: u32 = 0x546c_6970;

/// Keys are digests, so each write dirties pages of its own, and small ones make a commit cheaper.
/// It applies only to a new database.
pub(super) const PAGE_BYTES: u16 = 1024;

const TABLES: &str = "
    CREATE TABLE meta (id BLOB NOT NULL, syncs INTEGER NOT NULL) STRICT;
    CREATE TABLE records (
        key TEXT NOT NULL PRIMARY KEY,
        version INTEGER NOT NULL,
        value BLOB NOT NULL
    ) STRICT;";

pub(super) fn open(path: &Path) -> Result<(Connection, StoreId), StoreError> {
    let what = || format!("the database {}", path.display());
    let unavailable =
        |cause: &dyn std::fmt::Display| StoreError::Unavailable(format!("{}: {cause}", what()));
    let unreadable = |cause: &str| StoreError::Unreadable { what: what(), cause: cause.into() };
    let failed = |error: rusqlite::Error| match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            unreadable(&error.to_string())
        }
        _ => unavailable(&error),
    };

    // An absolute path is never taken for a URI or for `:memory:`.
    let file = std::path::absolute(path).map_err(|error| unavailable(&error))?;
    create_private(&file).map_err(|error| unavailable(&error))?;
    let mut connection = Connection::open(&file).map_err(failed)?;
    connection.busy_handler(Some(wait_for_lock)).map_err(failed)?;
    connection.pragma_update(None, "page_size", PAGE_BYTES).map_err(failed)?;
    match create_if_empty(&mut connection).map_err(failed)? {
        (APPLICATION, found) if found > FORMAT => {
            Err(StoreError::NewerFormat { what: what(), found, known: FORMAT })
        }
        (APPLICATION, _) => {
            let id = configure(&connection).map_err(failed)?;
            Ok((connection, id))
        }
        _ => Err(unreadable("it belongs to another program; give Tulip a file of its own")),
    }
}

fn create_private(path: &Path) -> io::Result<()> {
    // Closing any handle on a file drops all of this process's locks on it, so no other thread may
    // reach SQLite while this handle is open.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
    match private().open(path).map(drop) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        created => created,
    }
}

/// Creates a new file that only its owner can read.
pub(super) fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create_new(true);
    options
}

/// Gives the file's application id and format.
fn create_if_empty(connection: &mut Connection) -> rusqlite::Result<(u32, u32)> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if transaction.query_one("SELECT count(*) = 0 FROM sqlite_schema", [], |row| row.get(0))? {
        transaction.execute_batch(TABLES)?;
        transaction.execute("INSERT INTO meta VALUES (?, 0)", [StoreId::random().0.as_bytes()])?;
        transaction.pragma_update(None, "application_id", APPLICATION)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
    }
    let read = |name| transaction.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    let found = (read("application_id")?.cast_unsigned(), read("user_version")?.cast_unsigned());
    transaction.commit()?;
    Ok(found)
}

fn configure(connection: &Connection) -> rusqlite::Result<StoreId> {
    // Switching to a write-ahead log does not wait for locks by itself.
    let mut tries = 0;
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) || !wait_for_lock(tries) {
            return Err(error);
        }
        tries += 1;
    }
    // On macOS a plain sync stops at the drive's cache.
    connection.pragma_update(None, "fullfsync", true)?;
    // Only for processes too short-lived to reach a checkpoint of their own.
    connection.pragma_update(None, "wal_autocheckpoint", 32_000)?;
    let id: [u8; 32] = connection.query_one("SELECT id FROM meta", [], |row| row.get(0))?;
    Ok(StoreId(id.into()))
}

thread_local! {
    static MAY_WAIT: Cell<bool> = const { Cell::new(true) };
}

/// Does `work` such that a lock which is taken is an error at once.
pub(super) fn without_waiting<T>(work: impl FnOnce() -> T) -> T {
    MAY_WAIT.set(false);
    let done = work();
    MAY_WAIT.set(true);
    done
}

/// Waits for up to about half a minute. SQLite's own handler backs off to 100 ms a try, which
/// starves a process when others commit all the time.
fn wait_for_lock(tries: i32) -> bool {
    if !MAY_WAIT.get() {
        return false;
    }
    std::thread::sleep(Duration::from_micros(if tries < 100 { 100 } else { 1000 }));
    tries < 30_000
}
