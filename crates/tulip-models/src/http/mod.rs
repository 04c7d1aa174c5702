//! The client that every provider shares.

mod builder;
#[cfg(feature = "_async-openai")]
pub(crate) mod carrier;
mod endpoint;
mod failure;
mod receive;
mod retry;

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use builder::ModelBuilder;
pub(crate) use endpoint::{Endpoint, Vendor};
pub(crate) use failure::Failure;
use receive::{Head, Sink, within};
use retry::Retries;
use serde_json::Value;
use tulip_core::model::{Reply, Request};
use tulip_core::{BoxFuture, Model, ModelError};

use crate::misconfigured;
use crate::wire::{Api, Draft, Object, Prompt, vet};

/// A model that is served over HTTP, made by a [`ModelBuilder`] or by [`model`](crate::model).
///
/// It must be asked from within a Tokio runtime that has I/O and time enabled. Clones share their
/// connections, and dropping a request's future closes its own.
#[derive(Clone)]
pub struct HttpModel {
    provider: &'static str,
    name: String,
    /// The tag on this model's raw turns. No other model, and no other host, is sent them.
    origin: String,
    api: Arc<dyn Api>,
    endpoint: Endpoint,
    fields: Vec<(String, Value)>,
    limits: Limits,
}

#[derive(Debug, Clone, Copy)]
struct Limits {
    output_tokens: Option<u32>,
    retries: usize,
    connect: Duration,
    idle: Duration,
    total: Duration,
    response_bytes: usize,
}

impl HttpModel {
    async fn ask(&self, request: Request<'_>, mut sink: Sink<'_>) -> Result<Reply, ModelError> {
        tokio::runtime::Handle::try_current()
            .map_err(|_| misconfigured("a model on a server must be asked from a Tokio runtime"))?;
        let tokens = self.limits.output_tokens;
        let stream = sink.is_listening() || self.api.must_stream(tokens);
        let prompt = Prompt::new(request, &self.name, &self.origin, tokens, stream)?;
        let mut body = self.api.body(&prompt)?;
        for (name, value) in &self.fields {
            body.add(name, value)?;
        }

        let started = Instant::now();
        let time_left = || self.limits.total.saturating_sub(started.elapsed());
        let mut retries = Retries::new(self.limits.retries);
        loop {
            let mut head = Head::default();
            let attempt = self.attempt(&body, stream, &mut head, &mut sink);
            let failure = match within(time_left(), attempt).await {
                Some(Ok(draft)) => return Ok(vet(draft, &prompt, &self.origin)),
                Some(Err(failure)) => failure,
                None => Failure::timeout("no whole reply", self.limits.total),
            };
            let wait = retries.next(&failure, &head.headers);
            let error = self.endpoint.scrub(head.annotate(failure.error));
            // Text that the caller has seen cannot be taken back, so another try would repeat it.
            match wait.filter(|wait| !sink.has_spoken() && *wait < time_left()) {
                Some(wait) => {
                    // Not the message, which can quote the prompt.
                    let (provider, ModelError { kind, status, request_id, .. }) =
                        (self.provider, error);
                    tracing::warn!(
                        provider,
                        ?kind,
                        status,
                        request_id,
                        ?wait,
                        "retrying a request"
                    );
                    tokio::time::sleep(wait).await;
                }
                None => return Err(error),
            }
        }
    }

    async fn attempt(
        &self,
        body: &Object,
        stream: bool,
        head: &mut Head,
        sink: &mut Sink<'_>,
    ) -> Result<Draft, Failure> {
        // A server that is not streaming says nothing until it has the whole reply.
        let patience = if stream { self.limits.idle } else { Duration::MAX };
        let response = within(patience, self.api.send(&self.endpoint, body))
            .await
            .ok_or_else(|| Failure::timeout("no response", patience))??;
        *head = Head::of(&response);
        receive::reply(response, self.api.reader(), self.limits, sink).await
    }
}

impl Model for HttpModel {
    fn provider(&self) -> &str {
        self.provider
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn complete<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(self.ask(request, Sink::new(None)))
    }

    fn stream<'a>(
        &'a self,
        request: Request<'a>,
        on_text: &'a mut (dyn FnMut(&str) + Send),
    ) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(self.ask(request, Sink::new(Some(on_text))))
    }
}

impl fmt::Debug for HttpModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpModel")
            .field("provider", &self.provider)
            .field("name", &self.name)
            .field("server", &self.endpoint.url.origin().ascii_serialization())
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
