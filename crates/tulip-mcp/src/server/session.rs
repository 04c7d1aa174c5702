//! One client, from its handshake until it leaves.

use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{RequestContext, ServerInitializeError, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Semaphore, oneshot, watch};
use tokio::time::timeout;

use tulip_core::BoxFuture;

use super::conversation::Conversation;
use super::{Config, transport};
use crate::McpError;

pub(super) type Reader = Box<dyn AsyncRead + Send + Unpin>;
pub(super) type Writer = Box<dyn AsyncWrite + Send + Unpin>;

const MAX_CALLS: u32 = 4096;

/// How near a session is to its end.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Phase {
    Open,
    /// Calls that are under way may finish, but none waits for a person any longer.
    Closing,
    /// Calls that are under way are abandoned.
    Stopped,
}

pub(super) struct Session {
    pub(super) config: Arc<Config>,
    phase: watch::Sender<Phase>,
    calls: Semaphore,
    pub(super) conversation: Conversation,
}

/// Nothing here is generic, so that rmcp's server is compiled once, and not in each caller too.
/// Dropping the sender stops it.
pub(super) fn serve(
    config: Arc<Config>,
    read: Reader,
    write: Writer,
) -> (oneshot::Sender<()>, BoxFuture<'static, Result<(), McpError>>) {
    let (stop, stopped) = oneshot::channel();
    (stop, Box::pin(run(config, read, write, stopped)))
}

async fn run(
    config: Arc<Config>,
    read: Reader,
    write: Writer,
    stop: oneshot::Receiver<()>,
) -> Result<(), McpError> {
    let conversation = Conversation::new(config.settings.remembers);
    let (phase, calls) = (watch::Sender::new(Phase::Open), Semaphore::new(MAX_CALLS as usize));
    let session = Arc::new(Session { config, phase, calls, conversation });
    let transport = transport::over(read, write, session.clone());
    let (mut stop, mut lost) = (pin!(stop), pin!(session.upstream_lost()));

    let service = tokio::select! {
        opened = session.clone().serve(transport) => match opened {
            Ok(service) => service,
            Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
            // Its own message quotes the request, arguments and all.
            Err(ServerInitializeError::ExpectedInitializeRequest(_)) => {
                return Err(McpError::Handshake("it must start with `initialize`".into()));
            }
            Err(error) => return Err(McpError::Handshake(error.to_string())),
        },
        _ = &mut stop => return Ok(()),
        error = &mut lost => return Err(error),
    };

    let (peer, ending) = (service.peer().clone(), service.cancellation_token());
    // The later era is told only through `subscriptions/listen`.
    let is_pushed = peer.peer_info().is_some_and(|info| info.protocol_version.has_initialize());
    let announcing = session.on_change(async || {
        if is_pushed {
            drop(peer.notify_tool_list_changed().await);
        }
    });
    let mut served = pin!(service.waiting());
    let (ended, is_over) = tokio::select! {
        _ = &mut served => (Ok(()), true),
        () = announcing => (Ok(()), false),
        _ = stop => (Ok(()), false),
        error = lost => (Err(error), false),
    };
    // With its server gone each call ends by itself, and knows better why.
    session.enter(if ended.is_ok() { Phase::Stopped } else { Phase::Closing });
    let _idle = timeout(Duration::from_secs(2), session.calls.acquire_many(MAX_CALLS)).await;
    if !is_over {
        ending.cancel();
        drop(served.await);
    }
    ended
}

impl Session {
    pub(super) async fn reached(&self, phase: Phase) {
        drop(self.phase.subscribe().wait_for(|now| *now >= phase).await);
    }

    pub(super) fn enter(&self, phase: Phase) {
        self.phase.send_if_modified(|now| phase > *now && std::mem::replace(now, phase) != phase);
    }

    async fn upstream_lost(&self) -> McpError {
        let Some((client, _)) = &self.config.catalogue.upstream else { return pending().await };
        drop(client.news().wait_for(|news| news.is_closed).await);
        McpError::Closed(client.name())
    }

    /// Never ends.
    async fn on_change<F: Future<Output = ()>>(&self, announce: impl Fn() -> F) {
        if let Some((client, _)) = &self.config.catalogue.upstream {
            let mut news = client.news();
            while news.changed().await.is_ok() && !news.borrow().is_closed {
                announce().await;
            }
        }
        pending().await
    }
}

impl ServerHandler for Session {
    fn get_info(&self) -> ServerConfig {
        let upstream =
            self.config.catalogue.upstream.as_ref().and_then(|(client, _)| client.info());
        let capabilities = ServerCapabilities::builder().enable_tools().enable_tool_list_changed();
        let mut info = ServerConfig::new(capabilities.build());
        let own = || Implementation::new(&self.config.settings.name, env!("CARGO_PKG_VERSION"));
        info.server_info =
            upstream.as_ref().and_then(|it| it.server_info.clone()).unwrap_or_else(own);
        info.instructions = upstream.and_then(|upstream| upstream.instructions.clone());
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.config.catalogue.tools(true).await.map_err(internal)?;
        Ok(ListToolsResult::with_all_items(tools.definitions()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let busy = |_| internal(format!("{MAX_CALLS} calls are under way; this one was not run"));
        let _place = self.calls.try_acquire().map_err(busy)?;
        // Unboxed, this large future would be copied at each step of rmcp's spawning it.
        Box::pin(self.call(request, &context)).await.map(Into::into)
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let sink = context.sink();
        tokio::select! {
            () = self.on_change(|| async { drop(sink.notify_tool_list_changed().await) }) => {}
            () = context.cancelled() => {}
            () = self.reached(Phase::Closing) => {}
        }
        Ok(())
    }
}

pub(super) fn internal(error: impl ToString) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}
