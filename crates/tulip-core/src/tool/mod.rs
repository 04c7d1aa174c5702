//! The seam to anything that a model may call.

mod context;
mod error;
mod outcome;
mod spec;
#[cfg(feature = "schema")]
mod typed;

use std::future::ready;
use std::sync::Arc;

pub use context::{Attempt, CallId, IdempotencyKey, Progress, ProgressSink, ToolContext};
pub use error::CallError;
pub use outcome::{Outcome, Resolution};
pub use spec::{Guard, Origin, ToolKind, ToolSpec};
#[cfg(feature = "schema")]
pub use typed::{Call, FnTool, effect_tool, read_tool};

use crate::{Arguments, BoxFuture, InvalidArguments};

/// Something that a model may call.
///
/// Most tools are made with `read_tool` or `effect_tool` (feature `schema`). Implement this for
/// tools whose schema is known only at run time, and for wrappers around other tools.
pub trait Tool: Send + Sync + 'static {
    /// What the tool is, for the model and for the loop.
    fn spec(&self) -> &ToolSpec;

    /// Checks arguments and fills in their defaults. What it returns is what gets judged, shown,
    /// hashed and passed to [`call`](Self::call).
    fn validate(&self, arguments: Arguments) -> Result<Arguments, InvalidArguments>;

    /// Runs the tool on validated arguments.
    fn call<'a>(&'a self, cx: ToolContext<'a>, arguments: Arguments) -> BoxFuture<'a, Outcome>;

    /// Finds out whether a call that is in doubt took effect, without repeating it. `None` means
    /// that the tool cannot tell.
    fn reconcile<'a>(
        &'a self,
        _cx: ToolContext<'a>,
        _arguments: Arguments,
    ) -> BoxFuture<'a, Option<Resolution>> {
        Box::pin(ready(None))
    }
}

impl<T: Tool + ?Sized> Tool for Arc<T> {
    fn spec(&self) -> &ToolSpec {
        (**self).spec()
    }

    fn validate(&self, arguments: Arguments) -> Result<Arguments, InvalidArguments> {
        (**self).validate(arguments)
    }

    fn call<'a>(&'a self, cx: ToolContext<'a>, arguments: Arguments) -> BoxFuture<'a, Outcome> {
        (**self).call(cx, arguments)
    }

    fn reconcile<'a>(
        &'a self,
        cx: ToolContext<'a>,
        arguments: Arguments,
    ) -> BoxFuture<'a, Option<Resolution>> {
        (**self).reconcile(cx, arguments)
    }
}
