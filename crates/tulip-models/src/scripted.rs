//! A model that follows a script.

use std::collections::VecDeque;
use std::fmt;
use std::future::ready;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tulip_core::model::{ModelErrorKind, Reply, Request, ToolCall};
use tulip_core::{BoxFuture, Model, ModelError};

/// A model that gives prepared replies in order, for tests and demonstrations.
///
/// Clones share one script, so a test can keep a handle, or give the rest of the script to an agent
/// that it has rebuilt. Being asked after the last step is an error.
///
/// ```
/// use serde_json::json;
/// use tulip_core::{Model, model::Request};
/// use tulip_models::ScriptedModel;
///
/// let model = ScriptedModel::new()
///     .call("order_status", json!({"order": 4821}))
///     .say("Your order has shipped.");
///
/// let reply = pollster::block_on(model.complete(Request::default()))?;
/// assert_eq!(&*reply.message.calls[0].name, "order_status");
/// assert_eq!((model.requests(), model.remaining()), (1, 1));
/// # Ok::<(), tulip_core::ModelError>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct ScriptedModel(Arc<Mutex<Script>>);

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    requests: usize,
    calls: usize,
}

type Step = Box<dyn FnOnce(Request<'_>) -> Result<Reply, ModelError> + Send>;

impl ScriptedModel {
    /// A model with an empty script.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a reply that is only text.
    pub fn say(self, text: impl Into<String>) -> Self {
        self.reply(Reply::text(text))
    }

    /// Adds a reply that calls one tool.
    pub fn call(self, tool: &str, arguments: Value) -> Self {
        self.calls([(tool, arguments)])
    }

    /// Adds a reply that calls several tools at once.
    pub fn calls<'a>(self, calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let reply = Reply::calls(calls.into_iter().map(|(tool, arguments)| {
            let mut script = self.0.lock();
            script.calls += 1;
            ToolCall::new(format!("call_{}", script.calls), tool, arguments.to_string())
        }));
        self.reply(reply)
    }

    /// Adds any reply at all, such as one that is malformed or cut off.
    pub fn reply(self, reply: Reply) -> Self {
        self.respond(|_| Ok(reply))
    }

    /// Adds a step that sees the request, to assert on it, answer from it, or fail.
    pub fn respond(
        self,
        step: impl FnOnce(Request<'_>) -> Result<Reply, ModelError> + Send + 'static,
    ) -> Self {
        self.0.lock().steps.push_back(Box::new(step));
        self
    }

    /// How many times the model has been asked.
    pub fn requests(&self) -> usize {
        self.0.lock().requests
    }

    /// How many steps are left.
    pub fn remaining(&self) -> usize {
        self.0.lock().steps.len()
    }
}

impl Model for ScriptedModel {
    fn provider(&self) -> &str {
        "mock"
    }

    fn name(&self) -> &str {
        "scripted"
    }

    fn complete<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let (step, asked) = {
            let mut script = self.0.lock();
            script.requests += 1;
            (script.steps.pop_front(), script.requests)
        };
        Box::pin(ready(match step {
            Some(step) => step(request),
            None => Err(ModelError::new(
                ModelErrorKind::Configuration,
                format!("the script has no step for request {asked}"),
            )),
        }))
    }
}

impl fmt::Debug for ScriptedModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ScriptedModel")
            .field("requests", &self.requests())
            .field("remaining", &self.remaining())
            .finish()
    }
}
