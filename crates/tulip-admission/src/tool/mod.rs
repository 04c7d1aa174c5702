//! A tool with a gate in front of it.

mod classify;
mod earlier;
mod outcome;

use std::fmt;
use std::sync::OnceLock;

use classify::{Classified, Classifier};
use outcome::{kept, noted, refusal, refused, replayed};
use tulip_core::tool::{Attempt, Guard};
use tulip_core::{
    Arguments, BoxFuture, Digest, InvalidArguments, Outcome, Tool, ToolContext, ToolSpec,
};

use crate::approval::HoldRecord;
use crate::claim::Ending;
use crate::gate::{Ask, Case, Entry, Redeeming, Ticket};
use crate::ledger::{MAX_RACES, too_many_races};
use crate::{AdmissionError, BookkeepingError, Gate, HoldStatus, Verdict};

/// Puts `gate` in front of `tool`.
///
/// Each call becomes an [`Action`](crate::Action) with the tool's name and the call's validated arguments. A
/// denial reaches the model as a refusal that it can read, and a hold or a doubt pauses the run.
pub fn gate_tool(tool: impl Tool, gate: &Gate) -> GatedTool {
    let mut spec = tool.spec().clone();
    if let Guard::Gated { .. } = spec.guard {
        spec.fault = Some("it is gated twice; put all its rules in one policy".into());
    }
    #[cfg(feature = "policy-file")]
    if spec.fault.is_none() {
        spec.fault = gate.0.policy.misreads(&spec);
    }
    spec.guard = Guard::Gated { claims: gate.0.ledger.store.id(), can_hold: gate.0.has_store };
    GatedTool { tool: Box::new(tool), gate: gate.clone(), spec, classifiers: Vec::new() }
}

/// A tool behind a gate, made by [`gate_tool`].
#[must_use]
pub struct GatedTool {
    tool: Box<dyn Tool>,
    gate: Gate,
    spec: ToolSpec,
    classifiers: Vec<Classifier>,
}

impl GatedTool {
    fn ask<'a>(&'a self, cx: ToolContext<'a>, call: &'a Classified) -> Ask<'a> {
        Ask {
            lease: self.spec.deadline.saturating_mul(2),
            call: cx.call.map(|call| (call, call.digest(cx.scope))),
            editable: Some(&self.spec.parameters),
            waiting_on: match cx.attempt {
                Attempt::Again { hold } => hold,
                Attempt::First => None,
            },
            redeeming: None,
            fault: call.fault.as_ref().map(|(_, recorded)| recorded.as_str()),
        }
    }

    async fn admit(
        &self,
        cx: ToolContext<'_>,
        arguments: Arguments,
    ) -> Result<Outcome, BookkeepingError> {
        for race in 0..MAX_RACES {
            if let Some(call) = cx.call.filter(|_| race > 0 || cx.attempt != Attempt::First)
                && let Some(outcome) = self.earlier(cx, call.digest(cx.scope), &arguments).await?
            {
                return Ok(outcome);
            }
            let asked = self.classified(cx, arguments.clone()).await;
            let ask = self.ask(cx, &asked);
            let mut case = Case::new(&self.gate, &asked.action, ask);
            if let Some(origin) = &self.spec.origin {
                let binding = Digest::builder("tulip.origin").bytes(case.binding.as_bytes());
                case.binding = binding.bytes(origin.fingerprint.as_bytes()).finish();
            }
            if let Some(id) = ask.waiting_on
                && let Some(record) = HoldRecord::find(&self.gate.0.ledger, id).await?
                && let hold = record.value.hold
                && matches!(
                    hold.status,
                    HoldStatus::Rejected | HoldStatus::Expired | HoldStatus::Void
                )
            {
                case.lapse(&hold).await?;
                return Ok(match hold.status {
                    HoldStatus::Rejected => refusal(AdmissionError::Rejected(Box::new(hold))),
                    status => refused(&format!("Its request for approval is {status}.")),
                });
            }

            let binding = case.binding;
            let outcome = match case.enter().await {
                Ok(Entry::Edited(record)) => {
                    self.redeem_edit(cx, binding, &record, &arguments).await
                }
                entry => self.proceed(cx, entry, &asked, None).await,
            };
            if let Some(outcome) = outcome {
                return Ok(outcome);
            }
        }
        Err(too_many_races().into())
    }

    async fn redeem_edit(
        &self,
        cx: ToolContext<'_>,
        binding: Digest,
        record: &HoldRecord,
        original: &Arguments,
    ) -> Option<Outcome> {
        let edited = self.edited(cx, record.edited.as_ref()?, original).await;
        let (by, args) = (&record.hold.edit.as_ref()?.by, edited.action.summary().args);
        let shown = if edited.fault.is_some() { &record.hold.action.args } else { &args };
        let note = format!("An approver, {by}, changed the arguments to {}.", shown.as_value());
        let redeeming = Some(Redeeming { binding, id: &record.hold.id, note: &note });
        let case =
            Case::new(&self.gate, &edited.action, Ask { redeeming, ..self.ask(cx, &edited) });
        self.proceed(cx, case.enter().await, &edited, Some(&note)).await
    }

    /// Acts on the gate's answer. `None` means that the call must start again.
    async fn proceed(
        &self,
        mut cx: ToolContext<'_>,
        entry: Result<Entry, AdmissionError>,
        call: &Classified,
        note: Option<&str>,
    ) -> Option<Outcome> {
        let outcome = match (entry, &call.fault) {
            (Ok(Entry::Run(ticket, decision)), _) => {
                cx.is_once = call.action.once.is_some();
                cx.is_approved = decision.verdict == Verdict::Hold;
                self.run(cx, ticket, call.action.args.clone()).await
            }
            (Ok(Entry::Replay(done, _)), _) => {
                noted(replayed(cx, done), Some("This had already been done, and was not repeated."))
            }
            (Ok(Entry::Edited(_) | Entry::Stale), _) => return None,
            (Err(AdmissionError::Denied(_)), Some((fault, _))) => refused(fault),
            (Err(error), _) => refusal(error),
        };
        Some(noted(outcome, note))
    }

    async fn run(&self, cx: ToolContext<'_>, mut ticket: Ticket, arguments: Arguments) -> Outcome {
        // Whoever asks for the result of a `once` key later may want the reply whole.
        let (spare, mut cx) = (OnceLock::new(), cx);
        cx.verbatim = cx.verbatim.or(cx.is_once.then_some(&spare));
        if ticket.is_claimed() {
            announce(cx, &ticket.id);
        }
        cx.key = Some(ticket.start());
        let outcome = self.tool.call(cx, arguments).await;
        let (reason, is_not_done) = match &outcome {
            Outcome::Done { output, .. } => {
                let result = ticket.keeps_result().then(|| kept(cx, output));
                // It happened, whatever becomes of the bookkeeping, which logs its own failure.
                drop(ticket.finish(Ending::Done(result.flatten())).await);
                return outcome;
            }
            Outcome::InDoubt { reason, .. } => (reason, false),
            Outcome::Failed { reason }
            | Outcome::Refused { reason }
            | Outcome::Pending { reason, .. }
            | Outcome::Unavailable { reason } => (reason, true),
        };
        match ticket.fail(reason, is_not_done).await {
            Some(doubt) => Outcome::InDoubt { id: Some(doubt.id), reason: doubt.reason },
            None if is_not_done => outcome,
            None => Outcome::failed(reason),
        }
    }
}

impl Tool for GatedTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn validate(&self, arguments: Arguments) -> Result<Arguments, InvalidArguments> {
        self.tool.validate(arguments)
    }

    fn call<'a>(&'a self, cx: ToolContext<'a>, arguments: Arguments) -> BoxFuture<'a, Outcome> {
        Box::pin(async move {
            self.admit(cx, arguments).await.unwrap_or_else(|error| refusal(error.into()))
        })
    }
}

impl fmt::Debug for GatedTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GatedTool").field(&self.spec).finish()
    }
}

fn announce(cx: ToolContext<'_>, id: &str) {
    if let Some(slot) = cx.claim {
        slot.get_or_init(|| id.into());
    }
}
