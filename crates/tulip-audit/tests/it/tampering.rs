//! What verification finds, and what it lets pass.

use pollster::block_on;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use tulip_audit::{Anchor, AuditTrail, Fault, Records, TrailError, Verifier};

use crate::{fault, fill, rebuild, text};

fn five_records() -> String {
    let trail = AuditTrail::in_memory();
    fill(&trail, 4);
    text(&trail)
}

fn verify_lines(lines: &[&str]) -> Option<(u64, Fault)> {
    fault(Verifier::new().verify(lines.join("\n").as_bytes()))
}

#[test]
fn t1_any_changed_byte_names_its_record() {
    let original = five_records().into_bytes();
    let mut record = 1;
    for (at, byte) in original.iter().enumerate() {
        if *byte == b'\n' {
            record += 1;
            continue;
        }
        for other in [byte ^ 1, byte ^ 0x20, byte ^ 0x80, b'\n', b' '] {
            let mut changed = original.clone();
            changed[at] = other;
            let error = Verifier::new().verify(changed.as_slice()).unwrap_err();
            assert_eq!(error.broken_at(), Some(record), "byte {at} as {other}");
        }
    }
    assert_eq!(record, 6);
}

#[test]
fn t1_a_removed_swapped_or_repeated_record_is_named() {
    let text = five_records();
    let [a, b, c, d, e] = text.lines().collect::<Vec<_>>()[..] else { panic!() };
    assert_eq!(verify_lines(&[a, b, d, e]), Some((3, Fault::OutOfPlace(4))));
    assert_eq!(verify_lines(&[b, c, d, e]), Some((1, Fault::OutOfPlace(2))));
    assert_eq!(verify_lines(&[a, c, b, d, e]), Some((2, Fault::OutOfPlace(3))));
    assert_eq!(verify_lines(&[a, b, c, d, e, e]), Some((6, Fault::OutOfPlace(5))));
    let other = five_records();
    assert_eq!(verify_lines(&[a, other.lines().nth(1).unwrap()]), Some((2, Fault::Unlinked)));
}

#[test]
fn t1_an_added_duplicate_key_is_named() {
    let text = five_records();
    let inside = text.replace(r#"{"n":2}"#, r#"{"n":9,"n":2}"#);
    assert_eq!(fault(Verifier::new().verify(inside.as_bytes())), Some((4, Fault::Changed)));
    let after_the_hash = text.replacen("\"}\n", "\",\"data\":{}}\n", 1);
    assert_eq!(
        fault(Verifier::new().verify(after_the_hash.as_bytes())),
        Some((1, Fault::Malformed))
    );
}

#[test]
fn t3_an_anchor_catches_a_cut_tail_and_passes_a_grown_trail() {
    let trail = AuditTrail::in_memory();
    fill(&trail, 3);
    let anchor: Anchor = block_on(trail.anchor()).unwrap().to_string().parse().unwrap();
    fill(&trail, 3);
    let (text, verifier) = (text(&trail), Verifier::new().anchor(anchor));
    assert_eq!(verifier.verify(text.as_bytes()).unwrap().records, 7);

    let cut = rebuild(text.lines().take(3));
    assert!(Verifier::new().verify(cut.as_bytes()).is_ok());
    assert_eq!(fault(verifier.verify(cut.as_bytes())), Some((4, Fault::CutOff(4))));
    let rewritten = rebuild(text.replace(r#""n":1"#, r#""n":8"#).lines());
    assert_eq!(fault(verifier.verify(rewritten.as_bytes())), Some((4, Fault::NotAsAnchored)));
    assert_eq!(fault(verifier.verify(five_records().as_bytes())), Some((1, Fault::OtherTrail)));
}

#[test]
fn t4_an_empty_file_is_not_verified() {
    for empty in ["", "\n\r\n", "\u{feff}"] {
        assert!(matches!(Verifier::new().verify(empty.as_bytes()), Err(TrailError::Empty)));
    }
}

#[test]
fn an_endless_line_is_refused_without_being_read_whole() {
    let endless = std::io::BufReader::new(std::io::repeat(b'{'));
    assert_eq!(fault(Verifier::new().verify(endless)), Some((1, Fault::Malformed)));
}

#[test]
fn a_later_format_is_refused_by_name() {
    let later = rebuild(five_records().replace(r#""format":1"#, r#""format":2"#).lines());
    assert!(matches!(Verifier::new().verify(later.as_bytes()), Err(TrailError::NewerFormat(2))));
}

#[test]
fn reading_stops_at_the_first_bad_record() {
    let changed = five_records().replace(r#""n":1"#, r#""n":7"#);
    let read =
        Records::new(changed.as_bytes()).map(|r| r.map(|r| r.seq).map_err(|e| e.broken_at()));
    assert_eq!(Vec::from_iter(read), [Ok(1), Ok(2), Err(Some(3))]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 64, ..Default::default() })]

    #[test]
    fn t7_any_data_verifies_and_reads_back_even_through_windows(
        float in proptest::num::f64::NORMAL | proptest::num::f64::SUBNORMAL,
        (large, small) in any::<(u64, i64)>(),
        words in r"(?s).{0,40}",
    ) {
        let data = json!({
            "float": float, "large": large, "small": small, "max": u64::MAX, "words": words,
            "awkward": "a\nb\r\n\u{0}\u{2028}\u{feff}🌷\",\"hash\":\"",
        });
        let trail = AuditTrail::in_memory();
        block_on(trail.record(format!("e{words}"), &data)).unwrap();
        let clean = text(&trail);
        let windows = format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n\r\n"));
        for copy in [&clean, &windows, clean.trim_end()] {
            prop_assert_eq!(Verifier::new().verify(copy.as_bytes()).unwrap().records, 2);
            let last = Records::new(copy.as_bytes()).last().unwrap().unwrap();
            prop_assert_eq!((&last.event[1..], &last.data), (&*words, &data));
        }
    }
}
