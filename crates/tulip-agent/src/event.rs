//! What a run reports as it goes.

use std::collections::VecDeque;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::Stream;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tulip_core::model::ToolCall;
use tulip_core::{BoxFuture, Outcome, RunId};

use crate::{AgentError, GroundingEvent, RunResult};

/// Something that happened in a run.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The loop has begun, or resumed, this run.
    Started(RunId),
    /// The model is being asked.
    Thinking {
        /// How many times it has been asked since the prompt, counting this one.
        iteration: u64,
    },
    /// More of what the model is writing. There is none while answers are reviewed or typed,
    /// because a draft is not the answer.
    Text(String),
    /// A call is being issued.
    ToolStarted(ToolCall),
    /// A call has ended, or must wait.
    ToolFinished(ToolCall, Outcome),
    /// A round of calls was reflected on.
    Reflect(ReflectEvent),
    /// A draft was judged.
    Grounding(GroundingEvent),
    /// The loop has returned. This is the last event.
    Finished(Box<RunResult>),
}

/// What came of reflecting on a round of calls.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReflectEvent {
    /// The step was right.
    OnTrack,
    /// The step was wrong, for this reason. The model is told to make a new plan.
    OffTrack(String),
    /// The model is repeating its calls, and is told to make a new plan.
    Looping,
    /// The reflection itself failed, for this reason. The run goes on.
    Failed(String),
}

/// Where the loop puts its events. Nothing is built unless someone listens.
#[derive(Clone, Default)]
pub(crate) struct Listener(Option<Arc<Mutex<VecDeque<Event>>>>);

impl Listener {
    pub(crate) fn is_present(&self) -> bool {
        self.0.is_some()
    }

    pub(crate) fn tell(&self, event: impl FnOnce() -> Event) {
        if let Some(queue) = &self.0 {
            queue.lock().push_back(event());
        }
    }

    fn take(&self) -> Option<Event> {
        self.0.as_ref()?.lock().pop_front()
    }
}

/// The events of a run. It ends after [`Event::Finished`] or an error.
///
/// The run goes on only while this is polled. Dropping it stops the run, and leaves an effect that
/// was under way in doubt.
#[must_use = "a run goes on only while its events are polled"]
pub struct Events {
    listener: Listener,
    running: Option<BoxFuture<'static, Result<RunResult, AgentError>>>,
    last: Option<Result<Event, AgentError>>,
}

impl Events {
    pub(crate) fn new<F>(run: impl FnOnce(Listener) -> F) -> Self
    where
        F: Future<Output = Result<RunResult, AgentError>> + Send + 'static,
    {
        let listener = Listener(Some(Arc::default()));
        Self { running: Some(Box::pin(run(listener.clone()))), listener, last: None }
    }

    /// The next event.
    pub async fn next(&mut self) -> Option<Result<Event, AgentError>> {
        std::future::poll_fn(|cx| Pin::new(&mut *self).poll_next(cx)).await
    }
}

impl Stream for Events {
    type Item = Result<Event, AgentError>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        if let Some(event) = self.listener.take() {
            return Poll::Ready(Some(Ok(event)));
        }
        if let Some(running) = &mut self.running
            && let Poll::Ready(ended) = running.as_mut().poll(cx)
        {
            self.last = Some(ended.map(|result| Event::Finished(Box::new(result))));
            self.running = None;
        }
        match self.listener.take() {
            Some(event) => Poll::Ready(Some(Ok(event))),
            None if self.running.is_some() => Poll::Pending,
            None => Poll::Ready(self.last.take()),
        }
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
