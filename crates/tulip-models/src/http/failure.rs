//! Sorts what went wrong into kinds, whichever shape the server gave it.

use std::error::Error;
use std::fmt;
use std::time::Duration;

use serde_json::Value;
use tulip_core::model::{ModelError, ModelErrorKind as Kind};

/// Codes that settle the kind, whatever the status.
const DECISIVE: &[(&str, Kind)] = &[
    ("billing_error", Kind::QuotaExhausted),
    ("enforced_spend_limit_reached", Kind::QuotaExhausted),
    ("insufficient_quota", Kind::QuotaExhausted),
    ("context_length_exceeded", Kind::ContextOverflow),
    ("exceed_context_size_error", Kind::ContextOverflow),
];

/// The status that a code stands for, when it arrives under HTTP 200.
const STATUSES: &[(&str, u64)] = &[
    ("authentication_error", 401),
    ("invalid_api_key", 401),
    ("invalid_prompt", 400),
    ("invalid_request_error", 400),
    ("not_found_error", 404),
    ("permission_error", 403),
    ("rate_limit_error", 429),
    ("rate_limit_exceeded", 429),
    ("timeout_error", 408),
];

/// How servers that have no code for an overflow word it.
const OVERFLOW: &[&str] = &[
    "context length",
    "context limit",
    "context size",
    "context window",
    "exceeds the maximum number of tokens",
    "maximum model length",
    "prompt is too long",
];

/// Why one attempt gave no reply.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(super) error: ModelError,
    /// Whether the same request may work later.
    pub(super) passing: bool,
}

impl Failure {
    pub(super) fn timeout(what: &str, limit: Duration) -> Self {
        ModelError::new(Kind::Timeout, format!("{what} within {limit:?}")).into()
    }

    pub(super) fn unfinished() -> Self {
        let message = "it stopped before the provider said that the reply had ended";
        Self { error: ModelError::new(Kind::InvalidResponse, message), passing: true }
    }

    /// A response whose status is not a success.
    pub(super) fn of_status(status: u16, body: &str) -> Self {
        let document = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        classify(Some(status.into()), &document, error_in(&document).unwrap_or(&document))
    }

    /// The error in a body or an event that came with a status of success.
    pub(super) fn inside(text: &str) -> Option<Self> {
        let document = serde_json::from_str(text).ok()?;
        Some(classify(None, &document, error_in(&document)?))
    }
}

fn error_in(document: &Value) -> Option<&Value> {
    let flagged =
        ["type", "object"].iter().any(|tag| document.get(tag).is_some_and(|t| t == "error"));
    ["/error", "/0/error", "/response/error", "/choices/0/error"]
        .iter()
        .find_map(|path| document.pointer(path).filter(|error| !error.is_null()))
        .or(flagged.then_some(document))
}

fn classify(status: Option<u64>, document: &Value, error: &Value) -> Failure {
    let text = |path| error.pointer(path).and_then(Value::as_str);
    let codes = ["/details/error_code", "/code", "/type"].map(text);
    let mut message =
        error.as_str().or(text("/message")).map_or_else(|| error.to_string(), str::to_owned);
    // OpenRouter keeps the words of the server behind it here.
    message.extend(text("/metadata/raw").into_iter().flat_map(|raw| [": ", raw]));

    let status = status.or(error.get("code").and_then(Value::as_u64)).or(look_up(STATUSES, codes));
    let lower = message.to_lowercase();
    let kind = look_up(DECISIVE, codes).unwrap_or(match status {
        None | Some(400 | 413 | 422 | 500)
            if OVERFLOW.iter().any(|words| lower.contains(words)) =>
        {
            Kind::ContextOverflow
        }
        Some(401 | 403) => Kind::Authentication,
        Some(402) => Kind::QuotaExhausted,
        Some(408) => Kind::Timeout,
        Some(429) => Kind::RateLimited,
        Some(400..500) if status != Some(409) => Kind::InvalidRequest,
        _ => Kind::Server,
    });
    let mut error = ModelError::new(kind, message);
    error.request_id = document.get("request_id").and_then(Value::as_str).map(str::to_owned);
    error.into()
}

fn look_up<T: Copy>(table: &[(&str, T)], codes: [Option<&str>; 3]) -> Option<T> {
    table.iter().find(|(code, _)| codes.contains(&Some(code))).map(|(_, found)| *found)
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        let passing = matches!(
            error.kind,
            Kind::RateLimited | Kind::Server | Kind::Connection | Kind::Timeout
        );
        Self { error, passing }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let kind = if error.is_timeout() { Kind::Timeout } else { Kind::Connection };
        let server = error.url().map(|url| url.origin().ascii_serialization());
        let error = error.without_url();
        let causes = std::iter::successors(Some::<&dyn Error>(&error), |&error| error.source());
        let parts: Vec<_> = server.into_iter().chain(causes.map(ToString::to_string)).collect();
        ModelError::new(kind, parts.join(": ")).into()
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl Error for Failure {}
