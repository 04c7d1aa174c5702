//! A conversation, put in a form that the strictest provider accepts.
//!
//! How a turn is written depends only on the turns before it. Providers bind caches and signatures
//! to the start of a conversation, so that must not change as the conversation grows.

use std::borrow::Cow;
use std::collections::HashSet;

use tulip_core::model::{Message, ModelError, ModelErrorKind, ToolCall, ToolResult};

use super::names::alias;
use super::{Object, parse};

pub(crate) enum Turn<'a> {
    User(Cow<'a, str>),
    Assistant(Said<'a>),
}

/// A turn of the model's, which is never empty.
pub(crate) struct Said<'a> {
    pub(crate) text: &'a str,
    pub(crate) calls: Vec<Call<'a>>,
    /// The turn in the provider's own form, if it came from the model that is being asked.
    pub(crate) raw: Option<&'a str>,
}

/// A call with its result.
pub(crate) struct Call<'a> {
    /// Unique in the conversation.
    pub(crate) id: Cow<'a, str>,
    pub(crate) name: Cow<'a, str>,
    /// Always a whole JSON object.
    pub(crate) arguments: &'a str,
    result: &'a ToolResult,
}

impl Call<'_> {
    /// The result for an API that has no error flag.
    #[cfg(feature = "_async-openai")]
    pub(crate) fn output(&self) -> String {
        let flag = if self.result.is_error { "Error: " } else { "" };
        format!("{flag}{}", self.result.content)
    }

    #[cfg(feature = "anthropic")]
    pub(crate) fn result(&self) -> &ToolResult {
        self.result
    }
}

/// `origin` is the tag on the raw turns that may be sent back.
pub(super) fn turns<'a>(
    messages: &'a [Message],
    origin: &str,
) -> Result<Vec<Turn<'a>>, ModelError> {
    let mut turns = Vec::new();
    let mut ids = Ids::default();
    let mut messages = messages.iter();
    while let Some(message) = messages.next() {
        match message {
            // Many chat templates insist that the two sides take turns.
            Message::User(text) => match turns.last_mut() {
                Some(Turn::User(earlier)) => earlier.to_mut().extend(["\n\n", text]),
                _ => turns.push(Turn::User(Cow::Borrowed(text))),
            },
            Message::Assistant(said) => {
                let raw = said.raw.as_ref().filter(|raw| raw.provider == origin);
                let calls = said.calls.iter().map(|call| {
                    Ok(Call {
                        result: result_of(call, messages.next())?,
                        id: ids.claim(raw.map(|_| &*call.id)),
                        name: alias(&call.name),
                        arguments: sendable(&call.arguments),
                    })
                });
                let calls = calls.collect::<Result<Vec<_>, ModelError>>()?;
                if raw.is_some() || !calls.is_empty() || !said.text.trim().is_empty() {
                    let raw = raw.map(|raw| raw.json.as_str());
                    turns.push(Turn::Assistant(Said { text: &said.text, calls, raw }));
                }
            }
            Message::Tool(result) => {
                return Err(unsendable(format!("the result {:?} follows no call", result.call_id)));
            }
        }
    }
    if turns.is_empty() { Err(unsendable("the conversation is empty")) } else { Ok(turns) }
}

fn result_of<'a>(call: &ToolCall, next: Option<&'a Message>) -> Result<&'a ToolResult, ModelError> {
    match next {
        Some(Message::Tool(result)) if result.call_id == call.id => Ok(result),
        _ => Err(unsendable(format!("the call {:?} is not followed by its result", call.id))),
    }
}

/// Servers parse the arguments of past calls, and refuse the request if they were cut off. Such a
/// call never ran, and its result says why.
fn sendable(arguments: &str) -> &str {
    if parse::<Object>(arguments).is_ok() { arguments } else { "{}" }
}

fn unsendable(why: impl Into<String>) -> ModelError {
    ModelError::new(ModelErrorKind::InvalidRequest, why)
}

#[derive(Default)]
struct Ids<'a> {
    taken: HashSet<Cow<'a, str>>,
    minted: usize,
}

impl<'a> Ids<'a> {
    /// A provider gets its own id back, once. Any other call gets nine letters and digits, the only
    /// form that all providers accept.
    fn claim(&mut self, own: Option<&'a str>) -> Cow<'a, str> {
        let mut id = Cow::Borrowed(own.unwrap_or_default());
        while id.is_empty() || !self.taken.insert(id.clone()) {
            self.minted += 1;
            id = format!("call{:05x}", self.minted).into();
        }
        id
    }
}
