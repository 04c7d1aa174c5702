//! One try at a call, which neither a panic nor a hang escapes from.

use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::FutureExt;
use tracing::field::Empty;
use tracing::{Instrument, info_span};
use tulip_core::tool::{Attempt, CallId, Guard, ToolKind};
use tulip_core::{Outcome, Resolution, ToolContext};

use super::Driver;
use super::calls::Valid;
use crate::state::State;

impl Driver<'_> {
    /// `was_issued` says that an earlier try may have taken effect.
    pub(super) async fn attempt(
        &self,
        state: &State,
        call: &Valid<'_>,
        was_issued: bool,
    ) -> Outcome {
        let (spec, claim) = (call.tool.spec(), OnceLock::new());
        let slot = state.slots.get(call.index);
        let waiting = slot.and_then(|slot| slot.waiting.as_ref());
        let mut cx = self.context(state, call);
        cx.claim = Some(&claim);
        cx.attempt = match waiting {
            Some(Outcome::Pending { id, .. }) => Attempt::Again { hold: Some(id) },
            _ if was_issued => Attempt::Again { hold: None },
            _ => Attempt::First,
        };
        let span = info_span!(
            "execute_tool",
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = spec.name,
            gen_ai.tool.call.id = slot.map(|slot| &*slot.call.id),
            tulip.outcome = Empty,
        );
        let calling = async { call.tool.call(cx, call.arguments.clone()).await };
        let ended = contained(spec.deadline, calling).instrument(span.clone()).await;

        let outcome = match (ended, claim.get(), spec.kind, spec.guard) {
            (Ok(Outcome::InDoubt { id: None, reason }), _, ToolKind::Read, _) => {
                Outcome::Failed { reason }
            }
            (Ok(outcome), ..) => outcome,
            (Err(reason), Some(id), ..) => Outcome::InDoubt { id: Some(id.clone()), reason },
            (Err(reason), _, ToolKind::Read, _) => {
                Outcome::failed(format!("The call failed: {reason}."))
            }
            (Err(reason), _, _, Guard::None | Guard::Ungated) => {
                Outcome::InDoubt { id: None, reason }
            }
            // The gate did not get as far as saying what became of the earlier try.
            (Err(reason), ..) if was_issued => Outcome::Unavailable { reason },
            (Err(reason), ..) => Outcome::failed(format!("The call changed nothing: {reason}.")),
        };
        span.record(
            "tulip.outcome",
            match outcome {
                Outcome::Done { .. } => "done",
                Outcome::Failed { .. } => "failed",
                Outcome::Refused { .. } => "refused",
                Outcome::Pending { .. } => "pending",
                Outcome::InDoubt { .. } => "in_doubt",
                Outcome::Unavailable { .. } => "unavailable",
            },
        );
        outcome
    }

    /// Asks the tool what became of an interrupted call.
    pub(super) async fn reconcile(&self, state: &State, call: &Valid<'_>) -> Option<Resolution> {
        let cx = self.context(state, call);
        let asking = async { call.tool.reconcile(cx, call.arguments.clone()).await };
        contained(call.tool.spec().deadline, asking).await.ok()?
    }

    fn context<'c>(&'c self, state: &'c State, call: &Valid<'_>) -> ToolContext<'c> {
        let mut cx = ToolContext::new(&self.config.name, self.run.as_str());
        cx.evidence = Some(&state.evidence);
        cx.call = state.opening.as_ref().filter(|_| self.journal.is_some()).map(|opening| CallId {
            journal: opening.nonce,
            turn: state.turns.saturating_sub(1),
            index: call.index as u64,
        });
        cx
    }
}

/// The work's output, or why there is none.
async fn contained<T>(deadline: Duration, work: impl Future<Output = T>) -> Result<T, String> {
    match tokio::time::timeout(deadline, AssertUnwindSafe(work).catch_unwind()).await {
        Ok(Ok(output)) => Ok(output),
        Ok(Err(_)) => Err("the tool panicked".into()),
        Err(_) => Err(format!("the tool did not finish within its deadline of {deadline:?}")),
    }
}
