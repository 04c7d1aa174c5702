//! An MCP server's tools as [`Tool`](tulip_core::Tool)s, and `Tool`s as an MCP server.
//!
//! | To | Use |
//! |---|---|
//! | use a server's tools, over stdio or streamable HTTP | [`Upstream`], [`McpClient`], [`McpTool`] |
//! | offer tools to any MCP client | [`McpServer::builder`] |
//! | stand between a client and a server | [`McpServer::proxy`] |
//!
//! Both sides speak both eras of the protocol, with and without `initialize`, and need a Tokio
//! runtime. Nothing here judges a call: wrap each tool in `gate_tool` for that.
//!
//! ```
//! use tulip_core::tool::read_tool;
//! use tulip_core::{Arguments, Outcome, Tool, ToolContext};
//! use tulip_mcp::{McpClient, McpServer};
//!
//! #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
//! struct Order {
//!     id: u32,
//! }
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let status = read_tool("status", "Says where an order is.", async |order: Order| {
//!     Ok(format!("Order {} has shipped.", order.id))
//! });
//! let server = McpServer::builder("orders").tool(status).build()?;
//!
//! let ((requests, ask), (replies, answer)) = (tokio::io::simplex(4096), tokio::io::simplex(4096));
//! tokio::spawn(async move { server.serve(requests, answer).await });
//!
//! let tools = McpClient::over("orders", replies, ask).await?.tools().await?;
//! let arguments = tools[0].validate(Arguments::parse(r#"{"id": 4821}"#)?)?;
//! let outcome = tools[0].call(ToolContext::new("app", "example"), arguments).await;
//! assert_eq!(outcome, Outcome::done("Order 4821 has shipped."));
//! # Ok(())
//! # }
//! ```

mod client;
mod error;
mod reply;
mod server;

pub use client::{McpClient, McpTool, Upstream};
pub use error::McpError;
pub use server::{McpServer, McpServerBuilder};

/// How many progress reports may wait for a slow reader. Later ones are dropped.
const PROGRESS_BACKLOG: usize = 4096;

/// rmcp's own limit, on either transport.
const MAX_MESSAGE_BYTES: usize = rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
