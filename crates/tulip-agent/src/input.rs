//! What starts the loop.

use std::sync::Arc;

use tulip_core::RunId;

/// A prompt for a new run, a further prompt for an old one, or a request to carry on.
///
/// Plain text converts to a prompt for a new run with a random id.
#[derive(Debug, Clone)]
pub struct Input {
    pub(crate) run: RunId,
    pub(crate) prompt: Option<Arc<str>>,
    pub(crate) is_new: bool,
}

impl Input {
    /// Starts a run under a name of your own. If that run exists this is an error, so a request
    /// that is delivered twice is not worked on twice.
    pub fn start(run: impl Into<RunId>, prompt: impl Into<Arc<str>>) -> Self {
        Self { run: run.into(), prompt: Some(prompt.into()), is_new: true }
    }

    /// Continues a conversation. It must have no call that is still unanswered.
    pub fn follow_up(run: impl Into<RunId>, prompt: impl Into<Arc<str>>) -> Self {
        Self { is_new: false, ..Self::start(run, prompt) }
    }

    /// Carries a run on from where it paused, failed or was killed.
    pub fn resume(run: impl Into<RunId>) -> Self {
        Self { run: run.into(), prompt: None, is_new: false }
    }
}

impl From<&str> for Input {
    fn from(prompt: &str) -> Self {
        Self::start(RunId::random(), prompt)
    }
}

impl From<String> for Input {
    fn from(prompt: String) -> Self {
        prompt.as_str().into()
    }
}

impl From<&String> for Input {
    fn from(prompt: &String) -> Self {
        prompt.as_str().into()
    }
}
