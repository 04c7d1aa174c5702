//! Verifies, reads and opens a trail: as it is given, and with its hashes made good.
#![no_main]

use std::fs;
use std::sync::LazyLock;

use pollster::block_on;
use serde_json::Value;
use tulip::audit::{AuditTrail, Records, SigningKey, Verifier};
use tulip::core::Digest;
use tulip_fuzz::Input;

const SAMPLE: &[u8] = include_bytes!("../../crates/tulip/tests/samples/v1/audit.jsonl");
static KEY: LazyLock<SigningKey> = LazyLock::new(|| {
    include_str!("../../crates/tulip/tests/samples/v1/audit.key").parse().unwrap()
});

libfuzzer_sys::fuzz_target!(|input: Input| {
    let mut input = input;
    if let Ok(data) = serde_json::from_slice(&input.bytes) {
        what_is_recorded_can_be_read(&data);
    }
    let trail = if input.pick(4) == 0 { input.bytes.clone() } else { rebuilt(&input.text()) };
    let read: Result<Vec<_>, _> = Records::new(&*trail).collect();
    let verified = Verifier::new().verify(&*trail);
    let key = (input.pick(2) == 0).then(|| KEY.clone());
    let Ok(verified) = verified else {
        open(&trail, key);
        return;
    };
    assert!(read.is_err() || read.is_ok_and(|read| read.len() as u64 == verified.records));

    let is_signed = verified.keys.contains(&KEY.public());
    assert!(!is_signed || lines(SAMPLE).starts_with(&lines(&trail)), "a forgery verified");

    let (mut changed, at) = (trail.clone(), input.pick(trail.len()));
    let byte = (input.pick(3) > 0).then(|| input.pick(256) as u8);
    changed.splice(at..trail.len().min(at + input.pick(3)), byte);
    if Verifier::new().anchor(verified.anchor).verify(&*changed).is_ok() {
        assert!(lines(&changed) == lines(&trail), "a change at byte {at} verified");
    }

    // A crash can end the file anywhere.
    let length = if input.pick(2) == 0 { trail.len() } else { input.pick(trail.len()) };
    if let Some(repaired) = open(&trail[..length], is_signed.then(|| KEY.clone())) {
        repaired.unwrap_or_else(|error| panic!("cut to {length} bytes and repaired: {error}"));
    }
});

fn what_is_recorded_can_be_read(data: &Value) {
    let trail = AuditTrail::in_memory();
    if block_on(trail.record("event", data)).is_ok() {
        assert_eq!(trail.records().unwrap().map(Result::unwrap).count(), 2);
    }
}

/// Opens a file of these bytes, and checks that none is lost. If it opens, gives whether it
/// verifies after one more record.
fn open(bytes: &[u8], key: Option<SigningKey>) -> Option<Result<(), String>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trail");
    fs::write(&path, bytes).unwrap();
    let builder = key.into_iter().fold(AuditTrail::builder(), |builder, key| builder.key(key));
    let Ok(trail) = builder.open(&path) else {
        assert!(fs::read(&path).unwrap() == bytes, "a file that was refused has changed");
        return None;
    };
    let torn = fs::read(path.with_extension("torn")).unwrap_or_default();
    let kept = bytes.strip_suffix(torn.strip_suffix(b"\n").unwrap_or_default());
    assert!(fs::read(&path).unwrap().starts_with(kept.expect("what was set aside was the end")));

    let seq = block_on(trail.record("event", &())).ok()?;
    trail.records_after(seq / 2).unwrap().for_each(drop);
    Some(trail.verify().map(drop).map_err(|error| error.to_string()))
}

/// The lines without what a trail may gain from an editor: a byte order mark, and blank space.
fn lines(trail: &[u8]) -> Vec<&[u8]> {
    let trail = trail.strip_prefix("\u{feff}".as_bytes()).unwrap_or(trail);
    let lines = trail.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end);
    lines.filter(|line| !line.is_empty()).collect()
}

/// Links and hashes each line again, as a forger with no key would. Other lines stay as they are.
fn rebuilt(text: &str) -> Vec<u8> {
    let (mut prev, mut out) = ("0".repeat(64), String::new());
    for line in text.split_inclusive('\n') {
        let Some((start, _)) = line.rsplit_once(r#","prev":"#) else {
            out += line;
            continue;
        };
        let hashed = format!(r#"{start},"prev":"{prev}""#);
        prev = Digest::of(hashed.as_bytes()).to_string();
        out += &format!("{hashed},\"hash\":\"{prev}\"}}\n");
    }
    out.into()
}
