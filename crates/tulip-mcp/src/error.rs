//! Why a server could not be used or served.

/// Why an MCP server could not be reached, or tools could not be served.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum McpError {
    /// The server could not be started or reached, or did not complete the handshake.
    #[error("cannot connect to the MCP server {server}: {cause}")]
    Connect {
        /// Its program, or its host.
        server: String,
        /// What went wrong.
        cause: String,
    },
    /// The server gave no usable list of tools.
    #[error("cannot list the tools of the MCP server {server}: {cause}")]
    List {
        /// Its program, or its host.
        server: String,
        /// What went wrong.
        cause: String,
    },
    /// The server behind a proxy has gone.
    #[error("the MCP server {0} has closed the connection")]
    Closed(String),
    /// A tool cannot be served.
    #[error("the tool `{tool}` cannot be served: {fault}")]
    FaultyTool {
        /// Its name.
        tool: String,
        /// What is wrong with it.
        fault: String,
    },
    /// The client did not open a session as the protocol asks.
    #[error("the MCP client did not open a session: {0}")]
    Handshake(String),
}
