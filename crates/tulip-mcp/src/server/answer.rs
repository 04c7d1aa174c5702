//! How a call's outcome is put to the client.

use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::Value;
use tulip_core::{Outcome, ToolSpec};

use crate::reply::{self, Reply};

/// The upstream's own reply if there was one, with what a control has to add as a last block.
///
/// Nothing of a control's goes in `structuredContent`, which must fit the tool's output schema.
pub(super) fn answer(outcome: Outcome, verbatim: Option<Value>, spec: Option<&ToolSpec>) -> Reply {
    let reply = verbatim.and_then(|reply| serde_json::from_value::<Reply>(reply).ok());
    let text = match (outcome, reply) {
        (Outcome::Done { note, .. }, Some(reply)) => return noted(reply, note),
        (Outcome::Done { output, note }, None) => {
            let mut result = CallToolResult::success(vec![ContentBlock::text(output)]);
            // A client would throw away, unread, a success that lacks the data it was promised.
            let origin = spec.and_then(|spec| spec.origin.as_ref());
            result.is_error =
                Some(origin.is_some_and(|it| it.definition.get("outputSchema").is_some()));
            return noted(Ok(result), note);
        }
        (Outcome::Failed { reason }, Some(reply)) => {
            let note = reason.strip_suffix(&reply::text(&reply)).map(str::trim);
            return noted(reply, note.filter(|note| !note.is_empty()).map(Into::into));
        }
        (Outcome::InDoubt { id, .. }, Some(reply @ Ok(_))) => {
            return noted(reply, Some(in_doubt(id, "the server reported this error")));
        }
        (Outcome::InDoubt { id, reason }, _) => in_doubt(id, &reason),
        (Outcome::Failed { reason } | Outcome::Refused { reason }, _) => reason,
        (Outcome::Pending { id, reason }, _) => format!(
            "This call is held for a person's approval as {id}, and nothing ran. {reason}\n\
             Tell the user. Once it is approved, make the same call again with exactly the same \
             arguments, and it will run once."
        ),
        (Outcome::Unavailable { reason }, _) => {
            format!("This call was not run, because the gate is unavailable: {reason}")
        }
    };
    Ok(CallToolResult::error(vec![ContentBlock::text(text)]))
}

fn in_doubt(id: Option<String>, reason: &str) -> String {
    let id = id.map(|id| format!(" as {id}")).unwrap_or_default();
    format!(
        "This call is in doubt{id}: {reason}\n\
         It may have taken effect. Do not repeat it; a person must find out first."
    )
}

fn noted(reply: Reply, note: Option<String>) -> Reply {
    let Some(note) = note else { return reply };
    match reply {
        Ok(mut result) => {
            result.content.push(ContentBlock::text(note));
            Ok(result)
        }
        Err(mut error) => {
            error.message = format!("{note} {}", error.message).into();
            Err(error)
        }
    }
}
