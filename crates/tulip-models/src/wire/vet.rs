//! Decides how a reply ended. Servers call cut-off replies complete, so their word is only a veto.

use serde_json::Value;
use tulip_core::model::{AssistantMessage, Finish, ProviderData, Reply};
use tulip_core::random_hex;

use super::{Draft, Prompt, schema};

pub(crate) fn vet(draft: Draft, prompt: &Prompt<'_>, origin: &str) -> Reply {
    let Draft { text, mut calls, raw, finish, usage } = draft;
    for call in &mut calls {
        if call.id.is_empty() {
            call.id = format!("call{}", random_hex::<8>()).into();
        }
        // A name that was not offered stays as it is, for the caller to refuse.
        let Some(tool) = prompt.by_alias.get(&*call.name) else { continue };
        call.name = tool.name.as_str().into();
        if call.arguments.trim().is_empty() && schema::takes_nothing(&tool.parameters) {
            call.arguments = "{}".into();
        }
    }

    let limit = prompt.max_output_tokens.map(u64::from);
    let at_limit = usage.is_some_and(|usage| Some(usage.output_tokens) == limit);
    let finish = match finish {
        Finish::Complete if at_limit || calls.iter().any(|call| stops_short(&call.arguments)) => {
            Finish::Truncated
        }
        Finish::Complete if prompt.request.forbid_calls && !calls.is_empty() => {
            Finish::Other("the model called a tool when calls were forbidden".into())
        }
        other => other,
    };
    let raw = raw.map(|raw| ProviderData { provider: origin.into(), json: raw.get().into() });
    Reply { message: AssistantMessage { text, calls, raw }, finish, usage }
}

fn stops_short(arguments: &str) -> bool {
    serde_json::from_str::<Value>(arguments).is_err_and(|error| error.is_eof())
}
