//! The suite on SQLite, and what is particular to its file.

use std::fs;

use tulip_core::store::{Durability, Holder, Store, StoreError, Write};
use tulip_store::SqliteStore;

fn place() -> impl Fn() -> SqliteStore + Sync {
    let dir = tempfile::tempdir().unwrap();
    move || SqliteStore::open(dir.path().join("state.db")).unwrap()
}

conformance!();

#[test]
fn each_database_is_private_and_has_an_id_of_its_own() {
    let dir = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(dir.path().join("state.db")).unwrap();
    assert_ne!(store.id(), place()().id());
    #[cfg(unix)]
    for file in fs::read_dir(&dir).unwrap() {
        let metadata = file.unwrap().metadata().unwrap();
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&metadata) & 0o777, 0o600);
    }
}

#[test]
fn a_file_that_is_not_ours_is_refused_and_left_alone() {
    let dir = tempfile::tempdir().unwrap();
    let (text, other) = (dir.path().join("notes.txt"), dir.path().join("other.db"));
    fs::write(&text, "not a database, but long enough to be taken for one\n".repeat(9)).unwrap();
    rusqlite::Connection::open(&other).unwrap().execute_batch("CREATE TABLE t (x)").unwrap();
    for path in [text, other] {
        let before = fs::read(&path).unwrap();
        assert!(matches!(SqliteStore::open(&path), Err(StoreError::Unreadable { .. })));
        assert_eq!(fs::read(&path).unwrap(), before);
    }
    let missing = SqliteStore::open(dir.path().join("no/such/state.db")).unwrap_err();
    assert!(missing.to_string().contains("no/such/state.db"), "{missing}");
}

#[test]
fn a_commit_that_finds_the_file_locked_waits_without_blocking_its_caller() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (store, other) =
        (SqliteStore::open(&file).unwrap(), rusqlite::Connection::open(&file).unwrap());
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let committing = store.commit(vec![Write::put("k", None, vec![1])], Durability::Written);
    other.execute_batch("COMMIT").unwrap();
    pollster::block_on(committing).unwrap();
}

#[test]
fn the_log_stays_small_however_much_is_written() {
    let dir = tempfile::tempdir().unwrap();
    let store = SqliteStore::open(dir.path().join("state.db")).unwrap();
    for n in 0..4000 {
        let write = Write::put(n.to_string(), None, vec![0; 100]);
        pollster::block_on(store.commit(vec![write], Durability::Written)).unwrap();
    }
    assert!(fs::metadata(dir.path().join("state.db-wal")).unwrap().len() < 16 << 20);
}

#[test]
fn a_database_from_a_later_release_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    drop(SqliteStore::open(&file).unwrap());
    rusqlite::Connection::open(&file).unwrap().pragma_update(None, "user_version", 2).unwrap();
    let error = SqliteStore::open(&file).unwrap_err();
    assert!(matches!(error, StoreError::NewerFormat { found: 2, known: 1, .. }), "{error}");
}

#[test]
fn a_handle_is_gone_only_once_it_is_closed_and_what_the_dead_leave_is_swept_up() {
    let dir = tempfile::tempdir().unwrap();
    let open = || SqliteStore::open(dir.path().join("state.db")).unwrap();
    let left = dir.path().join("state.db.lock-0000000000000007");
    fs::write(&left, "").unwrap();
    let (first, second) = (open(), open());
    assert!(second.is_gone(Holder(7)));

    let (holder, clone) = (first.holder().unwrap(), first.clone());
    assert_ne!(second.holder(), Some(holder));
    drop(first);
    assert_eq!([second.is_gone(holder), clone.is_gone(holder), left.exists()], [false; 3]);
    drop(clone);
    assert!(second.is_gone(holder));
    drop(second);
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 1);
}
