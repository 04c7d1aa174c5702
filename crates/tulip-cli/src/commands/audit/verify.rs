//! `tulip audit verify`.

use std::ffi::OsStr;

use serde_json::json;
use tulip::audit::{Anchor, PublicKey, Verified, Verifier};

use super::{Which, is_unsound};
use crate::Context;
use crate::failure::{About, Failure, Result, Status};
use crate::input::Input;
use crate::output::counted;

/// Of a key's file, or an anchor's.
const MAX_BYTES: u64 = 64 << 10;

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    which: Which,
    /// The public key that must have signed it: 64 hexadecimal digits, or a file that holds them
    #[arg(long, value_name = "PUB")]
    key: Option<String>,
    /// A file that `tulip audit anchor` wrote earlier
    #[arg(long, value_name = "FILE")]
    anchor: Option<Input>,
}

impl Args {
    pub(super) fn run(self, cx: &mut Context) -> Result<Status> {
        let key = self.key.as_deref().map(public_key).transpose().about("--key")?;
        let anchor = self.anchor.as_ref().map(read_anchor).transpose()?;
        let verifier = key.into_iter().fold(Verifier::new(), Verifier::key);
        let verifier = anchor.into_iter().fold(verifier, Verifier::anchor);
        let verified = self.which.trail(cx)?.verify(&verifier);
        let out = &mut cx.out;
        match &verified {
            Ok(verified) => {
                let ([proved, unproved], records) =
                    (findings(verified, key, anchor), verified.records);
                if out.is_json() {
                    out.json(&json!({
                        "ok": true, "records": records, "broken_at": null, "keys": verified.keys,
                        "anchor": verified.anchor, "proved": proved, "not_proved": unproved,
                    }))?;
                } else {
                    out.line(format!("Verified {}.", counted(records, "record")))?;
                    proved.iter().try_for_each(|it| out.line(format!("Proved: {it}")))?;
                    unproved.iter().try_for_each(|it| out.line(format!("Not proved: {it}")))?;
                }
            }
            Err(error) if !is_unsound(error) => return Err(Failure::input(error)),
            Err(error) if out.is_json() => out.json(&json!({
                "ok": false, "records": error.broken_at().map_or(0, |at| at - 1),
                "broken_at": error.broken_at(), "reason": error.to_string(),
            }))?,
            Err(error) => out.line(format!("Failed: {error}."))?,
        }
        Ok(Status::of(verified.is_ok()))
    }
}

/// What was proved, and what was not.
fn findings(
    verified: &Verified,
    key: Option<PublicKey>,
    anchor: Option<Anchor>,
) -> [Vec<String>; 2] {
    let mut proved = vec!["each record matches its hash, and follows from the one before.".into()];
    let mut unproved = Vec::new();
    match (key, verified.keys.last()) {
        (Some(key), _) if verified.keys.len() == 1 => {
            proved.push(format!("all of it is signed with the key {key}."));
        }
        (Some(key), _) => proved.push(format!(
            "all of it is signed, with {} keys that each handed over to the next; {key} is one.",
            verified.keys.len()
        )),
        (None, Some(named)) => unproved.push(format!(
            "who wrote it. It names the key {named}, but anyone can make a key and rebuild the \
             chain; give the one that you trust with --key."
        )),
        (None, None) => {
            unproved.push("who wrote it. It is unsigned, so anyone could rebuild the chain.".into())
        }
    }
    match anchor {
        Some(Anchor { length, .. }) => {
            proved.push(format!("it is unchanged up to record {length}, where it was anchored."));
            unproved
                .push(format!("that nothing written after record {length} was cut off its end."));
        }
        None => unproved
            .push("that nothing was cut off its end; give an earlier anchor with --anchor.".into()),
    }
    [proved, unproved]
}

/// What was given is never repeated, in case it is the secret half.
fn public_key(given: &str) -> Result<PublicKey> {
    let file = Input::from(OsStr::new(given));
    if file.path().is_some_and(|path| !path.exists()) {
        return given.parse().about("no such file, and not a key");
    }
    Ok(file.short_text(MAX_BYTES)?.parse()?)
}

fn read_anchor(file: &Input) -> Result<Anchor> {
    file.short_text(MAX_BYTES)?.parse().about(format_args!("{file} is not one anchor"))
}
