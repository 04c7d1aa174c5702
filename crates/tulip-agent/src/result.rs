//! How a run ended, for now.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tulip_core::model::{ToolCall, Usage};
use tulip_core::{Arguments, Evidence, Message, Outcome, RunId, Source};

/// Where a run stands once the loop has returned.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct RunResult {
    /// What to resume it by, or to send a follow-up to.
    pub run: RunId,
    /// How it ended.
    pub status: RunStatus,
    /// What the latest prompt has cost, over all its resumes.
    pub metrics: Metrics,
    /// The last draft's score, if it was judged and made any claims.
    pub grounding_score: Option<f64>,
    /// The last draft's claims that the evidence does not support, or refutes. None of them is in
    /// the answer.
    pub ungrounded_claims: Vec<String>,
    /// The conversation as the model saw it. It holds drafts that did not ship, so it is not for
    /// the reader.
    pub transcript: Vec<Message>,
    /// All that the run has seen.
    pub evidence: Evidence,
}

/// How a run ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    /// With this answer.
    Answered(String),
    /// It waits on these calls. Resume it once they are decided.
    Pending(Vec<PendingCall>),
    /// With an answer that did not pass review.
    Withheld {
        /// Why not.
        reason: String,
        /// What the model last wrote. Do not present it as fact.
        unverified_draft: String,
    },
    /// With no answer: a termination condition was met, or the model was cut off or declined.
    Stopped {
        /// Which.
        reason: String,
    },
}

/// A call that a run waits on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PendingCall {
    /// What to decide or resolve it by.
    pub id: String,
    /// What it waits for.
    pub kind: PendingKind,
    /// The call as the model made it.
    pub call: ToolCall,
    /// Why it waits.
    pub reason: String,
}

/// What a [`PendingCall`] waits for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PendingKind {
    /// For an approver to decide the gate's hold. Nothing has run.
    Held,
    /// For an approver to resolve the gate's doubt about whether it took effect.
    InDoubt,
    /// It may have taken effect, and no gate has a record of it. It waits for
    /// [`Agent::resolve`](crate::Agent::resolve).
    Interrupted,
}

/// A call that has been answered.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct FinishedCall {
    /// The tool's name.
    pub tool: String,
    /// What the model asked for, or nothing if that was no JSON object.
    pub arguments: Arguments,
    /// `Done`, `Failed` or `Refused`. The note of `Done` says if an approver changed the arguments,
    /// or if the result is that of an earlier call.
    pub outcome: Outcome,
}

/// What one prompt has cost.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// Replies from the model, not counting reflection or review.
    pub iterations: u64,
    /// Calls that the model made.
    pub tool_calls: u64,
    /// Those of them that failed or were refused.
    pub tool_errors: u64,
    /// Rounds of calls that were reflected on.
    pub reflexion_evaluations: u64,
    /// Drafts that were reviewed.
    pub reviews: u64,
    /// Tokens, with reflection and review, as far as providers reported them.
    pub usage: Usage,
    /// Time spent working. Pauses do not count.
    pub elapsed: Duration,
}

/// A run gave no answer, or none of the type that was wanted.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("run {run} has no answer: {reason}")]
#[non_exhaustive]
pub struct NoAnswer {
    /// Which run.
    pub run: RunId,
    /// Why not.
    pub reason: String,
}

impl RunResult {
    /// The answer, if there is one.
    pub fn answer(&self) -> Option<&str> {
        match &self.status {
            RunStatus::Answered(answer) => Some(answer),
            _ => None,
        }
    }

    /// The answer, for callers to whom any other ending is an error.
    pub fn require_answer(&self) -> Result<&str, NoAnswer> {
        Err(self.no_answer(match &self.status {
            RunStatus::Answered(answer) => return Ok(answer),
            RunStatus::Pending(calls) => {
                let ids = Vec::from_iter(calls.iter().map(|call| call.id.as_str()));
                format!("it waits on {}", ids.join(", "))
            }
            RunStatus::Withheld { reason, .. } => format!("it was withheld: {reason}"),
            RunStatus::Stopped { reason } => format!("it stopped: {reason}"),
        }))
    }

    /// The answer of an agent that was built with [`output`](crate::AgentBuilder::output).
    pub fn output<T: DeserializeOwned>(&self) -> Result<T, NoAnswer> {
        serde_json::from_str(self.require_answer()?)
            .map_err(|error| self.no_answer(format!("its text is not of that type: {error}")))
    }

    /// The calls that the run waits on, in the model's order. There are none unless it is pending.
    pub fn pending(&self) -> &[PendingCall] {
        match &self.status {
            RunStatus::Pending(calls) => calls,
            _ => &[],
        }
    }

    /// What became of each call in the conversation, in the order that they ended. An answer alone
    /// does not show that anything was done: the model may be saying that it was refused.
    pub fn calls(&self) -> impl Iterator<Item = FinishedCall> {
        let mut note = None;
        self.evidence.items().iter().filter_map(move |item| {
            let text = || item.content.to_string();
            let (tool, arguments, outcome) = match &item.source {
                Source::System | Source::User => return None,
                // It comes just before the result that it is about.
                Source::Gate { ran: true, .. } => {
                    note = Some(text());
                    return None;
                }
                Source::Gate { name, arguments, .. } => {
                    (name, arguments, Outcome::Refused { reason: text() })
                }
                Source::ToolError { name, arguments } => (name, arguments, Outcome::failed(text())),
                Source::Tool { name, arguments } => {
                    (name, arguments, Outcome::Done { output: text(), note: note.take() })
                }
            };
            let arguments = Arguments::parse(arguments).unwrap_or_default();
            Some(FinishedCall { tool: tool.to_string(), arguments, outcome })
        })
    }

    fn no_answer(&self, reason: String) -> NoAnswer {
        NoAnswer { run: self.run.clone(), reason }
    }
}
