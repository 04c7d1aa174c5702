//! One of a server's tools.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::{
    self, CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam,
    ErrorCode, RequestId, RequestMetaObject, ServerResult,
};
use rmcp::service::PeerRequestOptions;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tulip_core::tool::{Guard, Origin, ToolKind};
use tulip_core::{
    Arguments, BoxFuture, Digest, InvalidArguments, InvalidSchema, Outcome, Schema, Tool,
    ToolContext, ToolSpec,
};

use super::tap::Route;
use super::{McpClient, fault, http_error};
use crate::PROGRESS_BACKLOG;
use crate::reply::{self, Reply};

/// The errors with which a server turns a request away, as opposed to failing in the middle of it.
const TURNED_AWAY: [ErrorCode; 7] = [
    ErrorCode::PARSE_ERROR,
    ErrorCode::INVALID_REQUEST,
    ErrorCode::METHOD_NOT_FOUND,
    ErrorCode::INVALID_PARAMS,
    ErrorCode::HEADER_MISMATCH,
    ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY,
    ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
];

/// A tool of an MCP server, from [`McpClient::tools`].
///
/// It counts as having an effect, whatever the server's annotations say, so an agent takes it only
/// behind a gate. Its output is the text of the result. A result with `isError` is a failure, or a
/// doubt if the action has a `once` key; a call that was sent and not answered is in doubt.
#[derive(Clone)]
#[must_use]
pub struct McpTool {
    client: McpClient,
    definition: Arc<Definition>,
    spec: ToolSpec,
}

pub(crate) struct Definition {
    spec: ToolSpec,
    /// Compiled on first use, since most of a server's tools are never called.
    schema: OnceLock<Result<Schema, InvalidSchema>>,
}

impl Definition {
    pub(super) fn new(tool: model::Tool, server: Digest, deadline: Duration) -> Self {
        let definition = json!(tool);
        let fingerprint = Digest::builder("tulip.mcp.tool").bytes(server.as_bytes());
        let fingerprint = fingerprint.json(&definition).finish();
        let parameters = Value::Object(Arc::unwrap_or_clone(tool.input_schema));
        let description = tool.description.unwrap_or_default();
        let mut spec = ToolSpec::new(tool.name, description, parameters, ToolKind::Effect);
        (spec.deadline, spec.origin) = (deadline, Some(Origin { definition, fingerprint }));
        Self { spec, schema: OnceLock::new() }
    }
}

impl PartialEq for Definition {
    fn eq(&self, other: &Self) -> bool {
        let fingerprint = |of: &Self| of.spec.origin.as_ref().map(|origin| origin.fingerprint);
        fingerprint(self) == fingerprint(other)
    }
}

impl McpTool {
    pub(super) fn new(client: McpClient, definition: Arc<Definition>) -> Self {
        Self { client, spec: definition.spec.clone(), definition }
    }

    /// Gives it another name for models and policies, as when two servers use the same one.
    pub fn renamed(mut self, name: impl Into<String>) -> Self {
        self.spec.name = name.into();
        self
    }

    /// Says that you know it changes nothing.
    pub fn read_only(mut self) -> Self {
        self.spec.kind = ToolKind::Read;
        self
    }

    /// Lets an agent or a server take it with no gate in front.
    pub fn ungated(mut self) -> Self {
        self.spec.guard = Guard::Ungated;
        self
    }

    async fn forward(&self, cx: ToolContext<'_>, arguments: Arguments) -> Outcome {
        let not_run = |why: String| Outcome::failed(format!("This call was not run: {why}."));
        // A server can change a tool without announcing it, and a hold can stand for days.
        if cx.is_approved {
            match self.client.listing(true).await {
                Ok(listing) if listing.contains(&self.definition) => {}
                Ok(_) => return not_run("the tool has changed, which voids its approval".into()),
                Err(error) => return not_run(error.to_string()),
            }
        }
        let reply = match self.exchange(cx, arguments).await {
            Ok(reply) => reply,
            Err(Lost::Unsent(why)) => return not_run(why),
            Err(Lost::Unanswered(reason)) => return Outcome::InDoubt { id: None, reason },
        };
        let text = reply::text(&reply);
        cx.verbatim.map(|slot| slot.set(json!(reply)));
        match reply {
            Ok(result) if result.is_error != Some(true) => Outcome::done(text),
            Ok(_) if !cx.is_once => Outcome::Failed { reason: text },
            Err(error) if !cx.is_once && TURNED_AWAY.contains(&error.code) => {
                Outcome::Failed { reason: text }
            }
            _ => Outcome::InDoubt { id: None, reason: text },
        }
    }

    async fn exchange(&self, cx: ToolContext<'_>, arguments: Arguments) -> Result<Reply, Lost> {
        let peer = &self.client.0.peer;
        let mut params = CallToolRequestParams::new(self.definition.spec.name.clone());
        params.arguments = arguments.as_value().as_object().cloned();
        let mut request = CallToolRequest::new(params);
        let (route, mut reports) = mpsc::channel(PROGRESS_BACKLOG);
        if cx.progress.is_some() {
            request.extensions.insert(Route(route));
        }
        let mut meta = RequestMetaObject::new();
        if let Some(key) = cx.key {
            meta.insert("tulip/idempotencyKey".into(), key.as_str().into());
        }
        let options = PeerRequestOptions::no_options().with_meta(meta);
        let sent = peer.send_request_with_option(request.into(), options).await;
        let sent = sent.map_err(|error| Lost::Unsent(fault(&error)))?;

        let mut unanswered = Unanswered { peer, id: Some(sent.id.clone()) };
        let mut answer = std::pin::pin!(sent.await_response());
        let report = |progress| cx.progress.map(|sink| sink.report(progress));
        let answer = loop {
            tokio::select! {
                answer = &mut answer => break answer,
                Some(progress) = reports.recv() => report(progress),
            };
        };
        unanswered.id = None;
        while let Ok(progress) = reports.try_recv() {
            report(progress);
        }

        let unusable = |what: &str| Lost::Unanswered(format!("the server answered with {what}"));
        match answer {
            Ok(ServerResult::CallToolResult(result)) => Ok(Ok(result)),
            Ok(ServerResult::EmptyResult(_) | ServerResult::TaskAckResult(_)) => {
                Ok(Ok(CallToolResult::default()))
            }
            Ok(ServerResult::InputRequiredResult(_)) => {
                Err(unusable("a request for input, which is not passed on"))
            }
            Ok(_) => Err(unusable("something that is not a tool's result")),
            Err(ServiceError::McpError(error)) => Ok(Err(error)),
            Err(error) => Err(self.lost(&error)),
        }
    }

    fn lost(&self, error: &ServiceError) -> Lost {
        let ServiceError::TransportSend(sending) = error else {
            return Lost::Unanswered(fault(error));
        };
        match http_error(sending) {
            Some(StreamableHttpError::Client(cause)) if cause.is_connect() => {
                Lost::Unsent(fault(error))
            }
            Some(
                StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_),
            ) => Lost::Unsent(fault(error)),
            Some(StreamableHttpError::SessionExpired) => {
                self.client.0.news.send_modify(|news| news.is_closed = true);
                Lost::Unanswered(fault(error))
            }
            _ => Lost::Unanswered(fault(error)),
        }
    }
}

impl Tool for McpTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn validate(&self, arguments: Arguments) -> Result<Arguments, InvalidArguments> {
        let schema =
            self.definition.schema.get_or_init(|| Schema::new(self.spec.parameters.clone()));
        let unchecked =
            |error| InvalidArguments::new(format!("the server gave this tool an {error}"));
        schema.as_ref().map_err(unchecked)?.check(arguments.as_value())?;
        Ok(arguments)
    }

    fn call<'a>(&'a self, cx: ToolContext<'a>, arguments: Arguments) -> BoxFuture<'a, Outcome> {
        Box::pin(self.forward(cx, arguments))
    }
}

impl fmt::Debug for McpTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpTool").field(&self.client).field(&self.spec.name).finish()
    }
}

/// Why a call has no reply.
enum Lost {
    Unsent(String),
    Unanswered(String),
}

/// Tells the server if nobody waits for a request any longer.
struct Unanswered<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let (Some(id), Ok(runtime)) = (self.id.take(), Handle::try_current()) {
            let (peer, notice) =
                (self.peer.clone(), CancelledNotificationParam::new(Some(id), None));
            runtime.spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}
