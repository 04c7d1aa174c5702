//! A connection to a server.

mod list;
mod tap;
mod tool;
mod upstream;

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use list::Listing;
use rmcp::model::{
    ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, ServerPeerInfo,
    SubscriptionFilter,
};
use rmcp::service::{
    ClientCacheConfig, ClientInitializeError, ClientLifecycleMode, ClientServiceExt,
    RequestContext, RunningService, Subscription,
};
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::transport::{DynamicTransportError, IntoTransport, Transport};
use rmcp::{ClientHandler, ErrorData, Peer, RoleClient, ServiceError};
pub(crate) use tap::News;
use tap::Tap;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Mutex, watch};
use tokio::time::timeout;
pub use tool::McpTool;
use tulip_core::{BoxFuture, Digest, ToolSpec};
use upstream::Address;
pub use upstream::Upstream;

use crate::McpError;

/// A launcher such as `npx` may have to download the server first.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_mins(2);

/// A connection to an MCP server, in whichever protocol era it speaks.
///
/// It offers the server no roots, sampling or elicitation. It is cheap to clone, and ends when it
/// is [closed](Self::close) or when it and all its tools are dropped.
#[derive(Clone)]
pub struct McpClient(Arc<Link>);

struct Link {
    peer: Peer<RoleClient>,
    service: Mutex<RunningService<RoleClient, OffersNothing>>,
    /// A server of the later era announces changes only while this lasts.
    _subscription: Option<Subscription>,
    label: String,
    identity: Digest,
    deadline: Duration,
    news: watch::Sender<News>,
    /// The last list, and the count of changes that it reflects.
    listed: Mutex<Option<(u64, Listing)>>,
}

impl Upstream {
    /// Starts or reaches the server, and completes the handshake.
    pub fn connect(self) -> impl Future<Output = Result<McpClient, McpError>> + Send {
        // Behind a pointer, rmcp's client is compiled once, and not in each caller too.
        Box::pin(self.open()) as BoxFuture<'static, _>
    }

    async fn open(self) -> Result<McpClient, McpError> {
        let (label, identity, deadline) = (self.label(), self.identity(), self.deadline);
        let failed = |cause: upstream::Fault| McpError::Connect {
            server: self.label(),
            cause: cause.to_string(),
        };
        match &self.address {
            Address::Command(words) => {
                let (process, logging) = self.spawn(words).map_err(failed)?;
                let opened = McpClient::open(process, label, identity, deadline).await;
                // A server that fails to start says why on its way out.
                if let (Err(_), Some(logging)) = (&opened, logging) {
                    drop(timeout(Duration::from_secs(1), logging).await);
                }
                opened
            }
            Address::Url(url) => {
                McpClient::open(self.dial(url).map_err(failed)?, label, identity, deadline).await
            }
        }
    }
}

impl McpClient {
    /// Connects over a pair of streams, such as a socket's halves. `name` is all that identifies
    /// the server, to approvals too.
    pub async fn over(
        name: &str,
        read: impl AsyncRead + Send + Unpin + 'static,
        write: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<Self, McpError> {
        let identity = Digest::builder("tulip.mcp.stream").text(name).finish();
        let transport = IntoTransport::<RoleClient, _, _>::into_transport((read, write));
        Self::open(transport, name.into(), identity, ToolSpec::DEFAULT_DEADLINE).await
    }

    /// Asks the server for its tools.
    pub async fn tools(&self) -> Result<Vec<McpTool>, McpError> {
        Ok(self.tools_of(&self.listing(true).await?).collect())
    }

    /// The server's program or host, and what it calls itself. This is for people to read.
    pub fn name(&self) -> String {
        match self.info().as_ref().and_then(|info| info.server_info.as_ref()) {
            Some(server) if !server.name.is_empty() => {
                format!("{} ({:.64})", self.0.label, server.name)
            }
            _ => self.0.label.clone(),
        }
    }

    /// Ends the session. A server that was started is asked to exit, and killed if it does not.
    pub async fn close(&self) {
        drop(self.0.service.lock().await.close().await);
    }

    async fn open(
        transport: impl Transport<RoleClient> + 'static,
        label: String,
        identity: Digest,
        deadline: Duration,
    ) -> Result<Self, McpError> {
        let news = watch::Sender::new(News::default());
        let either_era = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let opening =
            OffersNothing.serve_with_lifecycle(Tap::new(transport, news.clone()), either_era);
        let service = match timeout(HANDSHAKE_TIMEOUT, opening).await {
            Ok(opened) => opened.map_err(handshake_fault),
            Err(_) => Err("it did not answer the handshake within two minutes".into()),
        };
        let service =
            service.map_err(|cause| McpError::Connect { server: label.clone(), cause })?;
        let peer = service.peer().clone();
        // Otherwise a list that cannot be refreshed is served stale.
        peer.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let _subscription = subscribe(&peer).await;
        let (service, listed) = (Mutex::new(service), Mutex::default());
        let link = Link { peer, service, _subscription, label, identity, deadline, news, listed };
        Ok(Self(Arc::new(link)))
    }

    pub(crate) fn info(&self) -> Option<Arc<ServerPeerInfo>> {
        self.0.peer.peer_info()
    }

    pub(crate) fn news(&self) -> watch::Receiver<News> {
        self.0.news.subscribe()
    }

    pub(crate) fn tools_of(&self, listing: &Listing) -> impl Iterator<Item = McpTool> {
        listing.iter().map(|definition| McpTool::new(self.clone(), definition.clone()))
    }
}

impl fmt::Debug for McpClient {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpClient").field(&self.name()).finish()
    }
}

struct OffersNothing;

impl ClientHandler for OffersNothing {
    fn get_info(&self) -> ClientConfig {
        let tulip = Implementation::new("tulip", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), tulip)
    }

    /// rmcp would give an empty list, and any list replaces a server's own.
    #[allow(deprecated, reason = "servers of the earlier era still ask")]
    async fn list_roots(
        &self,
        _: RequestContext<RoleClient>,
    ) -> Result<rmcp::model::ListRootsResult, ErrorData> {
        Err(ErrorData::method_not_found::<rmcp::model::ListRootsRequestMethod>())
    }
}

/// Approved calls list the tools again, so a server that will not announce changes is still safe.
async fn subscribe(peer: &Peer<RoleClient>) -> Option<Subscription> {
    let info = peer.peer_info().filter(|info| !info.protocol_version.has_initialize())?;
    info.capabilities.tools.as_ref()?.list_changed.filter(|announces| *announces)?;
    let filter = SubscriptionFilter::builder().tools_list_changed().build();
    timeout(Duration::from_secs(5), peer.listen(filter)).await.ok()?.ok()
}

fn handshake_fault(error: ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => handshake_fault(*fallback),
        ClientInitializeError::TransportError { error, .. }
            if !error.error.is::<std::io::Error>() =>
        {
            transport_fault(&error)
        }
        ClientInitializeError::TransportError { .. }
        | ClientInitializeError::ConnectionClosed(_) => {
            "it ended without answering the handshake".into()
        }
        other => other.to_string(),
    }
}

fn fault(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => error.message.to_string(),
        ServiceError::TransportSend(error) => transport_fault(error),
        ServiceError::TransportClosed => "the server closed the connection".into(),
        ServiceError::ResponseTooLarge { .. } => "the server's answer is over 16 MiB".into(),
        other => other.to_string(),
    }
}

fn http_error(error: &DynamicTransportError) -> Option<&StreamableHttpError<reqwest::Error>> {
    error.error.downcast_ref()
}

fn transport_fault(error: &DynamicTransportError) -> String {
    match http_error(error) {
        // reqwest's own message quotes the URL, which may hold a key.
        Some(StreamableHttpError::Client(error)) => {
            let cause = std::iter::successors(error.source(), |cause| (*cause).source()).last();
            let status = error.status().map(|status| status.to_string());
            status.or(cause.map(ToString::to_string)).unwrap_or("the request failed".into())
        }
        Some(StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_)) => {
            "it wants credentials, or refused those that were sent".into()
        }
        _ => error.error.to_string(),
    }
}
