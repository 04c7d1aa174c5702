//! Tools as an MCP server.

mod answer;
mod call;
mod catalogue;
mod conversation;
mod requests;
mod session;
mod transport;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use catalogue::{Catalogue, Wrap};
use tokio::io::{AsyncRead, AsyncWrite};
use tulip_core::Tool;

use crate::{McpClient, McpError, McpTool};

/// Serves tools to MCP clients of either protocol era.
///
/// It checks each call's arguments and enforces the tool's deadline. A refusal, a hold or a doubt
/// reaches the client as a result with `isError`, in words for its model. It serves nothing but
/// tools, because resources, prompts and the rest would go round a gate.
///
/// It is cheap to clone, and serves any number of clients at once.
#[derive(Clone)]
pub struct McpServer(Arc<Config>);

struct Config {
    catalogue: Catalogue,
    settings: Settings,
}

#[derive(Debug)]
struct Settings {
    name: String,
    principal: String,
    wait: Duration,
    remembers: bool,
}

/// Sets up an [`McpServer`].
#[must_use]
pub struct McpServerBuilder {
    settings: Settings,
    tools: Vec<Arc<dyn Tool>>,
    upstream: Option<(McpClient, Wrap)>,
}

impl McpServer {
    /// Sets up a server. Approvals are confined to its name, so keep that the same across restarts.
    pub fn builder(name: impl Into<String>) -> McpServerBuilder {
        let (name, principal, wait) = (name.into(), "agent".into(), Duration::from_secs(30));
        let settings = Settings { name, principal, wait, remembers: true };
        McpServerBuilder { settings, tools: Vec::new(), upstream: None }
    }

    /// Sets up a server that stands in for another, with each of its tools as `wrap` makes it.
    ///
    /// The tools follow that server's as they change, and serving ends with an error if it closes.
    pub fn proxy<T: Tool>(
        upstream: &McpClient,
        wrap: impl Fn(McpTool) -> T + Send + Sync + 'static,
    ) -> McpServerBuilder {
        let wrap: Wrap = Box::new(move |tool| Arc::new(wrap(tool)));
        McpServerBuilder {
            upstream: Some((upstream.clone(), wrap)),
            ..Self::builder(upstream.name())
        }
    }

    /// Serves one client over a pair of streams, until it leaves.
    pub async fn serve(
        &self,
        read: impl AsyncRead + Send + Unpin + 'static,
        write: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), McpError> {
        let (_running, served) = session::serve(self.0.clone(), Box::new(read), Box::new(write));
        served.await
    }

    /// Serves the client that started this process, until it leaves or `stop` is ready. Effects that
    /// are then under way are left in doubt.
    pub async fn serve_stdio(&self, stop: impl Future<Output = ()>) -> Result<(), McpError> {
        let (read, write) = rmcp::transport::io::stdio_pipes();
        let (running, mut served) = session::serve(self.0.clone(), Box::new(read), Box::new(write));
        tokio::select! {
            ended = &mut served => return ended,
            () = stop => drop(running),
        }
        served.await
    }
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpServer").field(&self.0.settings).finish()
    }
}

impl McpServerBuilder {
    /// Offers a tool.
    pub fn tool(mut self, tool: impl Tool) -> Self {
        self.tools.push(Arc::new(tool));
        self
    }

    /// Offers several tools.
    pub fn tools(self, tools: impl IntoIterator<Item: Tool>) -> Self {
        tools.into_iter().fold(self, Self::tool)
    }

    /// Sets who policies and the trail see acting. Without this, `agent`.
    pub fn principal(mut self, principal: impl Into<String>) -> Self {
        self.settings.principal = principal.into();
        self
    }

    /// Sets how long a held call waits for a person before the client is told that it is held.
    /// Without this, 30 seconds: many clients give up after 60.
    pub fn wait(mut self, wait: Duration) -> Self {
        self.settings.wait = wait;
        self
    }

    /// Sets whether the results that a client was given are kept, up to 256 MiB, as the conversation
    /// that rules consult. Without this they are. With no conversation, a rule that needs one denies.
    pub fn remember(mut self, is_on: bool) -> Self {
        self.settings.remembers = is_on;
        self
    }

    /// The server. A tool with an effect and no gate is an error.
    pub fn build(self) -> Result<McpServer, McpError> {
        let catalogue = Catalogue::new(self.tools, self.upstream)?;
        Ok(McpServer(Arc::new(Config { catalogue, settings: self.settings })))
    }
}

impl fmt::Debug for McpServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("McpServerBuilder").field(&self.settings).finish()
    }
}
