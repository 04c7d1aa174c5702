//! A call that is issued again, after an attempt that may have taken effect.

use tulip_core::{Arguments, Digest, Outcome, Resolution, ToolContext};

use super::outcome::{noted, replayed};
use super::{GatedTool, announce};
use crate::claim::{Claim, Mark};
use crate::gate::Case;
use crate::ledger::{MAX_RACES, too_many_races};
use crate::{ApprovalError, BookkeepingError};

impl GatedTool {
    /// What became of this very call, if an earlier attempt claimed it. That comes before the
    /// policy: a call that has happened must never be reported as refused.
    pub(super) async fn earlier(
        &self,
        mut cx: ToolContext<'_>,
        call: Digest,
        original: &Arguments,
    ) -> Result<Option<Outcome>, BookkeepingError> {
        let ledger = &self.gate.0.ledger;
        for _ in 0..MAX_RACES {
            let Some(mark) = ledger.store.load::<Mark>(&Case::call_mark(call)).await? else {
                return Ok(None);
            };
            if let Some(done) = mark.value.done {
                return Ok(Some(replayed(cx, done)));
            }
            let key = Claim::key_of(mark.value.digest);
            let Some(claim) = ledger.store.load::<Claim>(&key).await? else { continue };
            let id = claim.value.id.clone();
            announce(cx, &id);
            let Some(doubt) = claim.value.doubt(ledger) else {
                let reason = "it started, and may still be running".into();
                return Ok(Some(Outcome::InDoubt { id: Some(id), reason }));
            };

            let (ran, note) = match claim.value.edit.clone() {
                Some((edit, note)) => (self.edited(cx, &edit, original).await, Some(note)),
                None => (self.classified(cx, original.clone()).await, None),
            };
            let arguments = ran.action.args.clone();
            cx.key = Some(claim.value.key);
            // What a dead process sent may still be on its way, so only a person may say sooner
            // that it did not arrive.
            let is_early = claim.value.is_leased(ledger);
            let found = self.tool.reconcile(cx, arguments.clone()).await;
            if let Some(resolution) = found.filter(|it| !is_early || *it != Resolution::NotDone) {
                let hook = self.gate.approvals().approver("tulip.reconcile").via(&self.spec.name);
                match hook.resolve(&id, resolution).await {
                    Ok(()) | Err(ApprovalError::NotFound) => continue,
                    Err(ApprovalError::Unavailable(error)) => return Err(error),
                    Err(_) => {}
                }
            } else if self.spec.retry_safe
                && let case = Case::new(&self.gate, &ran.action, self.ask(cx, &ran))
                && let Some(ticket) = case.retry(claim).await?
            {
                return Ok(Some(noted(self.run(cx, ticket, arguments).await, note.as_deref())));
            }
            return Ok(Some(Outcome::InDoubt { id: Some(id), reason: doubt.reason }));
        }
        Err(too_many_races().into())
    }
}
