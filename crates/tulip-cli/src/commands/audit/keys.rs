//! `tulip audit keygen` and `tulip audit rotate`.

use std::path::{Path, PathBuf};

use pollster::block_on;
use serde_json::json;
use tulip::audit::{AuditTrail, PublicKey, SigningKey};

use crate::Context;
use crate::failure::{About, Failure, Result};
use crate::output::note;

#[derive(clap::Args)]
pub(super) struct Keygen {
    /// A new file for the secret half [default: the state's own key, which is made only if the
    /// state is new]
    file: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Rotate {
    /// A key file that `keygen` wrote. A state in a database needs one [default: a new key]
    #[arg(long, value_name = "FILE")]
    to: Option<PathBuf>,
}

impl Keygen {
    pub(super) fn run(self, cx: &mut Context) -> Result<()> {
        let key = match self.file {
            Some(file) => {
                let key = SigningKey::generate();
                key.save(file)?;
                key
            }
            None => {
                let state = cx.state.open()?;
                match (cx.state.directory()?, std::env::var_os("TULIP_SIGNING_KEY_FILE")) {
                    (Some(directory), _) => SigningKey::load(directory.join("audit.key"))?,
                    (None, Some(file)) => SigningKey::load(file)?,
                    (None, None) => SigningKey::kept_in(&state.store())?
                        .ok_or_else(|| Failure::input("the state's trail is not signed"))?,
                }
            }
        };
        print(key.public(), cx)
    }
}

impl Rotate {
    pub(super) fn run(self, cx: &mut Context) -> Result<()> {
        let given = self.to.map(SigningKey::load).transpose()?;
        let key = match (cx.state.directory()?, given) {
            (Some(directory), given) => rotate_in(&directory, given, cx)?,
            (None, Some(key)) => {
                block_on(cx.state.open()?.trail().rotate_key(key.clone()))?;
                note("Point TULIP_SIGNING_KEY_FILE at the new key on every machine.");
                key
            }
            (None, None) => {
                return Err(Failure::input(
                    "make a key with `tulip audit keygen FILE`, and give it with --to",
                ));
            }
        };
        print(key.public(), cx)
    }
}

/// The new key is on the disk before the trail needs it, so running this again after a crash
/// finishes the job.
fn rotate_in(directory: &Path, given: Option<SigningKey>, cx: &Context) -> Result<SigningKey> {
    let (current, next) = (directory.join("audit.key"), directory.join("audit.key.next"));
    let is_in_use = |key: &SigningKey| {
        AuditTrail::builder().key(key.clone()).open(directory.join("audit.jsonl")).is_ok()
    };
    let key = match SigningKey::load(&next) {
        Ok(key) if is_in_use(&key) => key,
        _ => {
            let trail = cx.state.open_existing()?.trail();
            SigningKey::load(&current).about("only a signed trail has a key to rotate")?;
            // One that is left over may be about to come into use, so it is never replaced.
            given.map(|key| key.save(&next)).transpose()?;
            let key = SigningKey::load_or_generate(&next)?;
            block_on(trail.rotate_key(key.clone()))?;
            key
        }
    };
    std::fs::rename(&next, &current).about(current.display())?;
    Ok(key)
}

fn print(key: PublicKey, cx: &mut Context) -> Result<()> {
    if cx.out.is_json() { cx.out.json(&json!({"public_key": key})) } else { cx.out.line(key) }
}
