//! The trail, as its users see it.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

mod appending;
mod recent;
mod repair;
mod signing;
mod tampering;

use std::io::Read;

use pollster::block_on;
use serde_json::json;
use tulip_audit::{AuditTrail, Fault, TrailError, Verified};
use tulip_core::Digest;

/// Appends `count` events, numbered from 0.
fn fill(trail: &AuditTrail, count: usize) {
    for n in 0..count {
        block_on(trail.record("step", &json!({ "n": n }))).unwrap();
    }
}

fn text(trail: &AuditTrail) -> String {
    let mut text = String::new();
    trail.export().unwrap().read_to_string(&mut text).unwrap();
    text
}

fn events(trail: &AuditTrail) -> Vec<String> {
    trail.records().unwrap().map(|record| record.unwrap().event).collect()
}

fn fault(result: Result<Verified, TrailError>) -> Option<(u64, Fault)> {
    match result {
        Err(TrailError::Broken { record, fault }) => Some((record, fault)),
        _ => None,
    }
}

/// Renumbers and rehashes lines into a sound chain, as a forger with no key would.
fn rebuild<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let (mut prev, mut out) = ("0".repeat(64), String::new());
    for (line, seq) in lines.into_iter().zip(1..) {
        let middle = &line[line.find(',').unwrap()..line.rfind(r#","prev":"#).unwrap()];
        let hashed = format!(r#"{{"seq":{seq}{middle},"prev":"{prev}""#);
        prev = Digest::of(hashed.as_bytes()).to_string();
        out += &format!("{hashed},\"hash\":\"{prev}\"}}\n");
    }
    out
}
