//! A gate between any MCP client and an MCP server.

use tulip_admission::{Gate, LoadError, Problem, gate_tool};
use tulip_core::Tool;
use tulip_mcp::{McpClient, McpError, McpServer, McpServerBuilder};

/// Why a [`gateway`] could not be set up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GatewayError {
    /// The policy asks what the user wrote.
    #[error("{0}, but a gateway never sees what the user wrote")]
    NeedsUser(Problem),
    /// The policy does not fit the server's tools.
    #[error(transparent)]
    Policy(#[from] LoadError),
    /// The server's tools could not be listed.
    #[error(transparent)]
    Server(#[from] McpError),
}

/// Sets up a server that offers `upstream`'s tools, each behind `gate`. This is `tulip mcp`.
pub async fn gateway(upstream: &McpClient, gate: &Gate) -> Result<McpServerBuilder, GatewayError> {
    let policy = gate.policy();
    if let Some(problem) = policy.uses_from_user() {
        return Err(GatewayError::NeedsUser(problem));
    }
    policy.check_tools(upstream.tools().await?.iter().map(Tool::spec))?;
    let (remembers, gate) = (policy.may_consult_tools(), gate.clone());
    Ok(McpServer::proxy(upstream, move |tool| gate_tool(tool, &gate)).remember(remembers))
}
