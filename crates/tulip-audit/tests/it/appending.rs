//! Appending, alone and in company.

use std::collections::BTreeSet;
use std::process::Command;

use pollster::block_on;
use serde_json::{Value, json};
use tulip_audit::{AuditTrail, Records, SigningKey, Verifier};
use tulip_core::{AuditEvent, AuditSink, Durability, MemoryStore};

use crate::{events, fill};

const WRITERS: usize = 4;
const EACH: usize = 60;

fn write_as(trail: &AuditTrail, writer: usize) {
    for n in 0..EACH {
        let event = AuditEvent::new("step", &(writer * EACH + n)).unwrap();
        block_on(trail.append(event, Durability::Written)).unwrap();
    }
}

fn assert_nothing_lost(records: Records) {
    let steps = Vec::from_iter(records.filter_map(|record| record.unwrap().data.as_u64()));
    assert_eq!(steps.len(), WRITERS * EACH);
    assert_eq!(BTreeSet::from_iter(steps).len(), WRITERS * EACH);
}

#[test]
fn t6_several_processes_append_to_one_signed_chain() {
    const NAME: &str = "appending::t6_several_processes_append_to_one_signed_chain";
    if let Ok(writer) = std::env::var("TULIP_TEST_WRITER") {
        let key = SigningKey::load_or_generate("audit.key").unwrap();
        let trail = AuditTrail::builder().key(key).open("audit.jsonl").unwrap();
        return write_as(&trail, writer.parse().unwrap());
    }
    let dir = tempfile::tempdir().unwrap();
    let children = Vec::from_iter((0..WRITERS).map(|writer| {
        let mut child = Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", NAME]).env("TULIP_TEST_WRITER", writer.to_string());
        child.current_dir(&dir).stdout(std::process::Stdio::null()).spawn().unwrap()
    }));
    for mut child in children {
        assert!(child.wait().unwrap().success());
    }
    let key = SigningKey::load(dir.path().join("audit.key")).unwrap().public();
    let path = dir.path().join("audit.jsonl");
    Verifier::new().key(key).verify_file(&path).unwrap();
    assert_nothing_lost(Records::open(&path).unwrap());
}

#[test]
fn several_writers_share_one_chain_in_a_store() {
    let (store, key) = (MemoryStore::new(), SigningKey::generate());
    let open = || AuditTrail::builder().key(key.clone()).in_store(store.clone()).unwrap();
    std::thread::scope(|scope| {
        for writer in 0..WRITERS {
            scope.spawn(move || write_as(&open(), writer));
        }
    });
    open().verify().unwrap();
    assert_nothing_lost(open().records().unwrap());
}

#[test]
fn appends_that_wait_together_share_one_write() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let trail = AuditTrail::builder().key(SigningKey::generate()).open(&file).unwrap();
    // Holding the lock stops the writer, so the appends pile up behind the first.
    file.as_file().lock().unwrap();
    let append = |n| trail.append(AuditEvent::new("step", &n).unwrap(), Durability::Synced);
    let waiting = Vec::from_iter((0..100).map(append));
    file.as_file().unlock().unwrap();
    let seqs = Vec::from_iter(waiting.into_iter().map(|append| block_on(append).unwrap()));

    assert!(seqs.is_sorted());
    let writes = events(&trail).iter().filter(|event| *event == "trail.signed").count();
    assert!(writes <= 3, "one to start the trail and at most two for the appends, not {writes}");
}

#[test]
fn an_append_that_nobody_waits_for_is_written_before_the_trail_closes() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let trail = AuditTrail::open(&file).unwrap();
    drop(trail.append(AuditEvent::new("last", &()).unwrap(), Durability::Written));
    drop(trail);
    assert_eq!(events(&AuditTrail::open(&file).unwrap()), ["trail.started", "last"]);
}

#[test]
fn secrets_never_reach_the_trail() {
    let trail = AuditTrail::in_memory();
    let data = json!({"user": "ann", "headers": [{"Authorization": "Bearer b"}], "apiKey": 7});
    block_on(trail.record("call", &data)).unwrap();
    let recorded: Value = trail.records().unwrap().last().unwrap().unwrap().data;
    let hidden = "[redacted]";
    assert_eq!(
        recorded,
        json!({"user": "ann", "headers": [{"Authorization": hidden}], "apiKey": hidden})
    );
}

#[test]
fn an_event_that_is_too_large_or_imitates_the_trail_is_refused() {
    let trail = AuditTrail::in_memory();
    assert!(block_on(trail.record("trail.signed", &())).is_err());
    assert!(block_on(trail.record("big", &"x".repeat(AuditEvent::MAX_BYTES))).is_err());
    fill(&trail, 1);
    assert_eq!(events(&trail), ["trail.started", "step"]);
}

#[test]
fn an_event_that_could_not_be_read_back_is_refused_and_one_at_each_limit_is_kept() {
    let trail = AuditTrail::in_memory();
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!([inner]));
    let long = |bytes| json!("x".repeat(bytes));
    let record = |name: usize, data: Value| block_on(trail.record("\u{1}".repeat(name), &data));
    for (refused, cause) in [
        (record(1, nested(101)), "100 deep"),
        (record(257, json!(1)), "256 bytes"),
        (record(1, long(AuditEvent::MAX_BYTES)), "16 MiB"),
    ] {
        assert!(refused.unwrap_err().to_string().contains(cause), "{cause}");
    }
    record(1, nested(100)).unwrap();
    record(256, long(AuditEvent::MAX_BYTES - 258)).unwrap();
    assert_eq!(events(&trail).len(), 3);
}
