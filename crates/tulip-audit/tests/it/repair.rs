//! Reopening a file after a crash, or after worse.

use std::fs;

use pollster::block_on;
use serde_json::json;
use tulip_audit::{AuditTrail, SigningKey, TrailBuilder, Verifier};

use crate::{events, fill, text};

#[test]
fn t5_a_write_torn_at_any_byte_is_set_aside_and_recorded() {
    let key = SigningKey::generate();
    let builders: [&dyn Fn() -> TrailBuilder; 2] =
        [&AuditTrail::builder, &|| AuditTrail::builder().key(key.clone())];
    for builder in builders {
        let source = builder().in_memory();
        let after_start = text(&source).len();
        fill(&source, 1);
        let whole = text(&source);
        for cut in (1..whole.len() - 1).step_by(23) {
            let dir = tempfile::tempdir().unwrap();
            let path = dir.path().join("audit.jsonl");
            fs::write(&path, &whole[..cut]).unwrap();
            let kept = if cut + 1 < after_start { 0 } else { after_start };
            if cut <= kept {
                continue;
            }

            let trail = builder().open(&path).unwrap();
            fill(&trail, 1);
            trail.verify().unwrap();
            let mut events = events(&trail);
            events.retain(|event| event != "trail.signed");
            assert_eq!(events, ["trail.started", "trail.repaired", "step"], "cut at {cut}");
            assert!(text(&trail).starts_with(&whole[..kept]));
            let aside = fs::read_to_string(dir.path().join("audit.jsonl.torn")).unwrap();
            assert_eq!(aside, format!("{}\n", &whole[kept..cut]));
        }
    }
}

#[test]
fn a_file_that_an_editor_saved_is_continued_with_no_repair() {
    let source = AuditTrail::in_memory();
    fill(&source, 2);
    let clean = text(&source);
    let windows = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n"));
    for saved in [clean.trim_end(), &windows] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, saved).unwrap();
        let trail = AuditTrail::open(&file).unwrap();
        fill(&trail, 1);
        assert_eq!(events(&trail), ["trail.started", "step", "step", "step"]);
    }
}

#[test]
fn anything_worse_than_a_torn_line_is_refused_and_left_alone() {
    let source = AuditTrail::in_memory();
    fill(&source, 2);
    let clean = text(&source);
    let changed = clean.replace(r#""n":1"#, r#""n":5"#);
    let headless = clean.split_once('\n').unwrap().1;
    for bad in [&changed, changed.trim_end(), headless, "my shopping list", "a\nb\n"] {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bad).unwrap();
        assert!(AuditTrail::open(&file).is_err(), "{bad}");
        assert_eq!(fs::read_to_string(&file).unwrap(), bad);
    }
}

#[test]
fn a_file_that_is_cut_or_deleted_while_open_takes_no_more_records() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.jsonl");
    let trail = AuditTrail::open(&path).unwrap();
    let header = fs::read(&path).unwrap();
    fill(&trail, 2);
    let append = || block_on(trail.record("step", &json!({}))).unwrap_err().to_string();

    fs::write(&path, header).unwrap();
    assert!(append().contains("cut or replaced"));
    assert_eq!(Verifier::new().verify_file(&path).unwrap().records, 1);
    fs::write(&path, "").unwrap();
    assert!(append().contains("emptied"));
    fs::remove_file(&path).unwrap();
    assert!(!cfg!(unix) || append().contains("deleted"));
}

#[test]
fn blank_space_at_the_end_does_not_run_into_the_next_record() {
    let sound = crate::text(&AuditTrail::in_memory());
    for text in [format!("{sound} "), format!("{sound}\r"), " ".to_owned()] {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("audit.jsonl");
        std::fs::write(&path, &text).unwrap();
        let trail = AuditTrail::open(&path).unwrap();
        fill(&trail, 1);
        assert_eq!(trail.verify().unwrap().records, 2, "{text:?}");
    }
}
