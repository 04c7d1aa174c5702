//! Tools made from async functions over typed arguments.

use std::fmt;
use std::future::ready;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{
    CallError, Guard, IdempotencyKey, Outcome, Resolution, Tool, ToolContext, ToolKind, ToolSpec,
};
use crate::{Arguments, BoxFuture, InvalidArguments, InvalidSchema, RunId, Schema};

/// A tool that only looks.
///
/// The schema comes from `A`, with its doc comments as descriptions. A `String` result reaches the
/// model as it is, and anything else as JSON. `body` is cloned for each call, so an `async move`
/// closure can capture clients and `Arc`s directly.
///
/// ```
/// use tulip_core::tool::read_tool;
///
/// #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
/// struct Lookup {
///     /// The order's number.
///     order: u32,
/// }
///
/// let tool = read_tool("order_status", "Where an order is.", async |args: Lookup| {
///     Ok(format!("order {} has shipped", args.order))
/// });
/// ```
pub fn read_tool<A, T, F, Fut>(name: &str, description: &str, body: F) -> FnTool<A>
where
    A: Serialize + DeserializeOwned + JsonSchema + 'static,
    T: Serialize,
    F: FnOnce(A) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<T, CallError>> + Send + 'static,
{
    FnTool::new(name, description, ToolKind::Read, |args, _| body(args))
}

/// A tool that changes something. An agent refuses it unless it is gated or marked
/// [`ungated`](FnTool::ungated).
///
/// It is made like a [`read_tool`], but `body` also gets the [`Call`], and an error leaves the call
/// in doubt unless it is [`CallError::not_done`].
pub fn effect_tool<A, T, F, Fut>(name: &str, description: &str, body: F) -> FnTool<A>
where
    A: Serialize + DeserializeOwned + JsonSchema + 'static,
    T: Serialize,
    F: FnOnce(A, Call) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<T, CallError>> + Send + 'static,
{
    FnTool::new(name, description, ToolKind::Effect, |args, cx| body(args, Call::new(cx)))
}

/// What an effect is told about the call that it serves.
#[derive(Debug, Clone)]
pub struct Call {
    run: RunId,
    key: IdempotencyKey,
}

impl Call {
    fn new(cx: ToolContext<'_>) -> Self {
        Self { run: cx.scope.into(), key: cx.idempotency_key() }
    }

    /// The run that made the call.
    pub fn run(&self) -> &RunId {
        &self.run
    }

    /// A key to send downstream. It is the same whenever this effect is attempted.
    pub fn idempotency_key(&self) -> &str {
        self.key.as_str()
    }
}

type Hook<A, T> = Box<dyn Fn(A, ToolContext<'_>) -> BoxFuture<'static, T> + Send + Sync>;

/// A tool made by [`read_tool`] or [`effect_tool`], with arguments of type `A`.
#[must_use]
pub struct FnTool<A> {
    spec: ToolSpec,
    schema: Result<Schema, InvalidSchema>,
    body: Hook<A, Outcome>,
    reconcile: Option<Hook<A, Option<Resolution>>>,
}

impl<A: JsonSchema + 'static> FnTool<A> {
    fn new<T, F, Fut>(name: &str, description: &str, kind: ToolKind, body: F) -> Self
    where
        T: Serialize,
        F: FnOnce(A, ToolContext<'_>) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<T, CallError>> + Send + 'static,
    {
        let schema = Schema::for_arguments::<A>();
        let parameters = schema.as_ref().map(|schema| schema.as_value().clone());
        let mut spec = ToolSpec::new(name, description, parameters.unwrap_or_default(), kind);
        spec.fault = schema.as_ref().err().map(ToString::to_string);
        Self {
            spec,
            schema,
            body: Box::new(move |args, cx| {
                let running = body.clone()(args, cx);
                Box::pin(async move { outcome(running.await, kind) })
            }),
            reconcile: None,
        }
    }

    /// Lets an agent run this effect with no gate in front of it.
    pub fn ungated(mut self) -> Self {
        self.spec.guard = Guard::Ungated;
        self
    }

    /// Reuses the result of an identical call that succeeded earlier in the conversation. Calls are
    /// compared after their defaults are filled in.
    pub fn idempotent(mut self) -> Self {
        self.spec.idempotent = true;
        self
    }

    /// Declares that the downstream acts at most once per idempotency key. A call in doubt is then
    /// sent again, under the same key, when its run resumes.
    pub fn retry_safe(mut self) -> Self {
        self.spec.retry_safe = true;
        self
    }

    /// Sets how long a call may take. Past it a read fails, and an effect is in doubt.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.spec.deadline = deadline;
        self
    }

    /// Gives the tool a way to find out whether a call in doubt took effect, usually by looking up
    /// its idempotency key downstream. It is asked when the run resumes, and an error leaves the
    /// doubt standing.
    pub fn reconcile_with<F, Fut>(mut self, hook: F) -> Self
    where
        F: FnOnce(A, Call) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<Resolution, CallError>> + Send + 'static,
    {
        self.reconcile = Some(Box::new(move |args, cx| {
            let asking = hook.clone()(args, Call::new(cx));
            Box::pin(async move { asking.await.ok() })
        }));
        self
    }
}

impl<A: Serialize + DeserializeOwned + 'static> Tool for FnTool<A> {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn validate(&self, arguments: Arguments) -> Result<Arguments, InvalidArguments> {
        let schema = self.schema.as_ref().map_err(InvalidArguments::new)?;
        schema.check(arguments.as_value())?;
        Arguments::new(&arguments.to::<A>()?)
    }

    fn call<'a>(&'a self, cx: ToolContext<'a>, arguments: Arguments) -> BoxFuture<'a, Outcome> {
        match arguments.to() {
            Ok(args) => (self.body)(args, cx),
            Err(error) => Box::pin(ready(Outcome::failed(error))),
        }
    }

    fn reconcile<'a>(
        &'a self,
        cx: ToolContext<'a>,
        arguments: Arguments,
    ) -> BoxFuture<'a, Option<Resolution>> {
        match (&self.reconcile, arguments.to()) {
            (Some(hook), Ok(args)) => hook(args, cx),
            _ => Box::pin(ready(None)),
        }
    }
}

impl<A> fmt::Debug for FnTool<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FnTool").field(&self.spec).finish()
    }
}

fn outcome(result: Result<impl Serialize, CallError>, kind: ToolKind) -> Outcome {
    match result.map(|value| serde_json::to_string(&value)) {
        Ok(Ok(json)) if json.starts_with('"') => {
            Outcome::done(serde_json::from_str(&json).unwrap_or(json))
        }
        Ok(Ok(json)) => Outcome::done(json),
        Ok(Err(error)) => Outcome::done(format!(
            "The call succeeded, but its result cannot be written as JSON: {error}"
        )),
        Err(error) if kind == ToolKind::Read || error.is_not_done() => Outcome::failed(error),
        Err(error) => Outcome::InDoubt { id: None, reason: error.to_string() },
    }
}
