//! The messages of a conversation.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Arguments;

/// One message. The system prompt is not one: it is part of the [request](super::Request).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// Text from the user, or an instruction from the loop that runs the model.
    User(Arc<str>),
    /// A reply from the model.
    Assistant(AssistantMessage),
    /// The result of one call.
    Tool(ToolResult),
}

impl Message {
    /// A message from the user.
    pub fn user(text: impl Into<Arc<str>>) -> Self {
        Self::User(text.into())
    }
}

/// What the model said in one turn.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AssistantMessage {
    /// The text, which may be empty.
    pub text: String,
    /// The calls, in the model's order.
    pub calls: Vec<ToolCall>,
    /// The turn as its provider wrote it.
    pub raw: Option<ProviderData>,
}

/// A turn in its provider's own form, with what must be sent back untouched: thinking signatures,
/// encrypted reasoning and the like. `Debug` leaves it out, because it repeats the calls' secrets.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProviderData {
    /// Who may be sent it. Anyone else gets the text and the calls.
    pub provider: String,
    /// JSON, kept as text so that it survives the journal byte for byte.
    pub json: String,
}

impl fmt::Debug for ProviderData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProviderData").field("provider", &self.provider).finish_non_exhaustive()
    }
}

/// A model's request to call a tool. Nothing in it has been checked.
///
/// `Debug` hides arguments whose names look [secret](crate::redact).
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    /// The provider's id for the call. Providers repeat these, so it only pairs a result with its
    /// call on the wire, and never identifies an effect.
    pub id: Arc<str>,
    /// The tool's name.
    pub name: Arc<str>,
    /// The arguments, as the model wrote them.
    pub arguments: Arc<str>,
}

impl ToolCall {
    /// A call as a model made it.
    pub fn new(
        id: impl Into<Arc<str>>,
        name: impl Into<Arc<str>>,
        arguments: impl Into<Arc<str>>,
    ) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }
}

impl fmt::Debug for ToolCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolCall")
            .field("id", &self.id)
            .field("name", &self.name)
            .field("arguments", &Arguments::parse(&self.arguments))
            .finish()
    }
}

/// What the model is told about one of its calls.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The [id](ToolCall::id) of the call.
    pub call_id: Arc<str>,
    /// The tool's output, or the reason that there is none.
    pub content: Arc<str>,
    /// Whether the call failed or was refused.
    pub is_error: bool,
}
