//! Tests of the model through its public API.
//!
//! The fixtures are written by `xtask/peers/nli/reference.py`.
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod loading;
mod logits;

use std::path::{Path, PathBuf};

use pollster::block_on;
use tulip_nli::{NliModel, Precision};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Two layers of seeded noise.
fn tiny(precision: Precision) -> NliModel {
    block_on(NliModel::builder().folder(fixture("tiny")).precision(precision).load()).unwrap()
}
