//! Reading a trail's later records alone.

use std::fs;

use pollster::block_on;
use serde_json::json;
use tulip_audit::{AuditTrail, Record, SigningKey};
use tulip_core::{AuditEvent, AuditSink, Durability, MemoryStore};

/// Appends events of many sizes, without waiting, so that batches are of many sizes too.
fn flood(trail: &AuditTrail, count: usize) -> u64 {
    for n in 0..count {
        let text = "x".repeat(if n % 701 == 0 { 50_000 } else { n % 90 });
        drop(trail.append(AuditEvent::new("step", &json!(text)).unwrap(), Durability::Written));
    }
    block_on(trail.anchor()).unwrap().length
}

fn after(trail: &AuditTrail, seq: u64) -> Vec<Record> {
    trail.records_after(seq).unwrap().map(Result::unwrap).collect()
}

#[test]
fn the_records_after_any_point_are_the_end_of_the_whole_trail_wherever_it_is_kept() {
    let dir = tempfile::tempdir().unwrap();
    let signed = || AuditTrail::builder().key(SigningKey::generate());
    for trail in [
        signed().open(dir.path().join("signed")).unwrap(),
        signed().in_store(MemoryStore::new()).unwrap(),
        AuditTrail::in_memory(),
    ] {
        flood(&trail, 3000);
        let all = Vec::from_iter(trail.records().unwrap().map(Result::unwrap));
        let length = all.len() as u64;
        for seq in [0, 1, 702, 1030, 2055, length - 1, length] {
            assert_eq!(after(&trail, seq), all[seq as usize..], "after {seq}");
        }
        assert_eq!(after(&trail, u64::MAX), []);

        block_on(trail.record("later", &json!({}))).unwrap();
        assert_eq!(after(&trail, length)[0].event, "later");
    }
}

#[test]
fn damage_is_named_among_the_records_asked_for_and_earlier_ones_are_not_read() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.jsonl");
    let trail = AuditTrail::open(&path).unwrap();
    let length = flood(&trail, 1000);
    let text = fs::read_to_string(&path).unwrap();
    let broken_at = |seq| trail.records_after(seq).unwrap().find_map(Result::err)?.broken_at();

    fs::write(&path, text.replace(r#"{"seq":500,"time":"2"#, r#"{"seq":500,"time":"1"#)).unwrap();
    assert_eq!([10, 499, 500, 501].map(broken_at), [Some(500), Some(500), Some(500), None]);
    assert_eq!(after(&trail, 501).len() as u64, length - 501);

    let kept = text.lines().filter(|line| !line.starts_with(r#"{"seq":500,"#));
    fs::write(&path, Vec::from_iter(kept).join("\r\n\r\n")).unwrap();
    assert_eq!([10, 499, 500, 501].map(broken_at), [Some(500), Some(500), Some(500), None]);
}

#[test]
fn the_last_records_of_a_file_are_read_with_no_writer() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let trail = AuditTrail::in_memory();
    crate::fill(&trail, 499);
    let last = |text: &str, count| {
        std::fs::write(&file, text).unwrap();
        let records = tulip_audit::Records::last(&file, count)?;
        records.map(|record| record.map(|it| it.seq)).collect::<Result<Vec<_>, _>>()
    };
    let text = crate::text(&trail);
    for (count, first) in [(0, 501), (3, 498), (400, 101), (9999, 1)] {
        assert_eq!(last(&text, count).unwrap(), Vec::from_iter(first..=500));
    }
    assert_eq!(
        last(&text.replace(r#""n":497"#, r#""n":1"#), 3).unwrap_err().broken_at(),
        Some(499)
    );
    assert_eq!(last("not a trail\n", 3).unwrap_err().broken_at(), Some(1));
}
