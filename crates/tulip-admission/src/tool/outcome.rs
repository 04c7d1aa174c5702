//! What the model is told: the gate's answers as a tool's outcomes.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tulip_core::{Outcome, ToolContext};

use crate::AdmissionError;
use crate::claim::Done;
use crate::error::not_run;

/// The stored result of a tool that gave a verbatim reply too.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Kept<T, V> {
    output: T,
    verbatim: V,
}

/// A result in the form that [`replayed`] reads.
pub(super) fn kept(cx: ToolContext<'_>, output: &str) -> Option<String> {
    match cx.verbatim.and_then(OnceLock::get) {
        Some(verbatim) => serde_json::to_string(&Kept { output, verbatim }).ok(),
        None => serde_json::to_string(output).ok(),
    }
}

pub(super) fn replayed(cx: ToolContext<'_>, done: Done) -> Outcome {
    let result = done.result.and_then(|json| match serde_json::from_str(&json) {
        Ok(Kept::<Value, _> { output, verbatim }) if json.starts_with('{') => {
            cx.verbatim.map(|slot| slot.set(verbatim));
            Some(output)
        }
        _ => serde_json::from_str(&json).ok(),
    });
    noted(Outcome::confirmed(result), done.note.as_deref())
}

pub(super) fn noted(mut outcome: Outcome, first: Option<&str>) -> Outcome {
    let Some(first) = first else { return outcome };
    match &mut outcome {
        Outcome::Done { note: note @ None, .. } => *note = Some(first.into()),
        Outcome::Done { note: Some(text), .. }
        | Outcome::Failed { reason: text }
        | Outcome::Refused { reason: text } => *text = format!("{first} {text}"),
        _ => {}
    }
    outcome
}

pub(super) fn refused(why: &str) -> Outcome {
    Outcome::Refused { reason: not_run(why) }
}

/// Words a refusal for the model.
pub(super) fn refusal(error: AdmissionError) -> Outcome {
    match (error.for_model(), error) {
        (_, AdmissionError::Held(hold)) => {
            Outcome::Pending { id: hold.id, reason: hold.decision.reason.to_string() }
        }
        // A tool's own doubt pauses its run, so this is another call's.
        (_, AdmissionError::InDoubt(doubt)) => refused(&format!(
            "An identical call ({}) may already have taken effect. A person must find out first.",
            doubt.id
        )),
        (Some(reason), _) => Outcome::Refused { reason },
        (None, error) => Outcome::Unavailable { reason: error.to_string() },
    }
}
