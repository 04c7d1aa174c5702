//! Why a model gave no reply.

use std::fmt;

/// A model gave no usable reply. It never holds an API key.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelError {
    /// What went wrong.
    pub kind: ModelErrorKind,
    /// The provider's own words, or a description of the fault.
    pub message: String,
    /// The HTTP status, if a response arrived.
    pub status: Option<u16>,
    /// The provider's id for the request, to quote to its support.
    pub request_id: Option<String>,
}

/// The kinds of [`ModelError`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The client is set up wrongly: a missing key, a bad URL, an unknown provider.
    Configuration,
    /// The provider refused the key.
    Authentication,
    /// The provider refused the request.
    InvalidRequest,
    /// The conversation does not fit in the model's context.
    ContextOverflow,
    /// Too many requests for now.
    RateLimited,
    /// The account is out of credit, so waiting does not help.
    QuotaExhausted,
    /// The provider failed or is overloaded.
    Server,
    /// The connection failed.
    Connection,
    /// The provider took too long.
    Timeout,
    /// The response was malformed, unfinished or too large.
    InvalidResponse,
}

impl ModelError {
    /// An error with no status and no request id.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), status: None, request_id: None }
    }
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            ModelErrorKind::Configuration => "the model is not set up correctly",
            ModelErrorKind::Authentication => "the provider refused the key",
            ModelErrorKind::InvalidRequest => "the provider refused the request",
            ModelErrorKind::ContextOverflow => "the conversation does not fit the model's context",
            ModelErrorKind::RateLimited => "the provider is limiting requests",
            ModelErrorKind::QuotaExhausted => "the account has run out of credit",
            ModelErrorKind::Server => "the provider failed",
            ModelErrorKind::Connection => "the connection to the provider failed",
            ModelErrorKind::Timeout => "the provider took too long",
            ModelErrorKind::InvalidResponse => "the model's response was unusable",
        };
        write!(f, "{what}: {}", self.message)?;
        if let Some(status) = self.status {
            write!(f, " (HTTP {status})")?;
        }
        if let Some(id) = &self.request_id {
            write!(f, " (request {id})")?;
        }
        Ok(())
    }
}

impl std::error::Error for ModelError {}
