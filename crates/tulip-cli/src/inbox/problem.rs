//! Why a request was not carried out.

use std::fmt::Display;

use axum::http::StatusCode;
use serde::Serialize;
use tulip::admission::ApprovalError;
use tulip::core::{InvalidArguments, StoreError};

/// A refusal, which the API gives as JSON and the pages in words.
#[derive(Debug, Serialize)]
pub(super) struct Problem {
    #[serde(skip)]
    pub(super) status: StatusCode,
    /// Its kind, for programs.
    pub(super) error: &'static str,
    pub(super) message: String,
    /// The id of a hold that has been edited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) current: Option<String>,
}

impl Problem {
    pub(super) fn new(status: StatusCode, error: &'static str, message: impl Display) -> Self {
        Self { status, error, message: message.to_string(), current: None }
    }

    pub(super) fn invalid(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid", message)
    }

    /// A request that could not be read, such as one that is too large.
    pub(super) fn unreadable(status: StatusCode, message: String) -> Self {
        Self { status, ..Self::invalid(message) }
    }

    pub(super) fn no_such_address() -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found", "there is nothing at this address")
    }

    pub(super) fn unavailable(message: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "unavailable", message)
    }

    /// The store failed before anyone was identified, so only the operator is told how.
    pub(super) fn unidentified(error: StoreError) -> Self {
        crate::output::note(format_args!("error: {error}"));
        Self::unavailable("the inbox cannot reach its store; try again shortly")
    }
}

impl From<ApprovalError> for Problem {
    fn from(error: ApprovalError) -> Self {
        use ApprovalError as E;

        let (status, kind) = match &error {
            E::NotFound => (StatusCode::NOT_FOUND, "not_found"),
            E::Unnamed | E::NotAnApprover => (StatusCode::FORBIDDEN, "not_an_approver"),
            E::Requester => (StatusCode::FORBIDDEN, "requester"),
            E::AlreadyApproved => (StatusCode::CONFLICT, "already_approved"),
            E::Closed(_) => (StatusCode::CONFLICT, "closed"),
            E::NotEditable => (StatusCode::CONFLICT, "not_editable"),
            E::StillRunning => (StatusCode::CONFLICT, "still_running"),
            E::Edited { current } => {
                let current = Some(current.clone());
                return Self { current, ..Self::new(StatusCode::CONFLICT, "edited", error) };
            }
            E::InvalidEdit(_) => return Self::invalid(error),
            _ => return Self::unavailable(error),
        };
        Self::new(status, kind, error)
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        Self::unavailable(error)
    }
}

impl From<InvalidArguments> for Problem {
    fn from(error: InvalidArguments) -> Self {
        Self::invalid(error.cause())
    }
}
