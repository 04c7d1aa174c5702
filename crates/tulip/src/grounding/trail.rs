//! What was asserted, and what was not, on the record.

use tulip_audit::AuditTrail;
use tulip_core::AuditError;
use tulip_gsar::{Abstention, Finding};

/// Puts findings, abstentions and answers on an [`AuditTrail`]. Each gives its sequence number once
/// it is on the disk.
pub trait RecordFindings {
    /// Records a `finding` or an `abstention`, with all its claims.
    fn record_finding(
        &self,
        outcome: &Result<Finding, Abstention>,
    ) -> impl Future<Output = Result<u64, AuditError>> + Send;

    /// Records an `answer` event: how a run ended, its answer or its withheld draft, its score, and
    /// the claims that were kept out.
    #[cfg(feature = "agent")]
    fn record_answer(
        &self,
        result: &tulip_agent::RunResult,
    ) -> impl Future<Output = Result<u64, AuditError>> + Send;
}

impl RecordFindings for AuditTrail {
    async fn record_finding(
        &self,
        outcome: &Result<Finding, Abstention>,
    ) -> Result<u64, AuditError> {
        match outcome {
            Ok(finding) => self.record("finding", finding).await,
            Err(abstention) => self.record("abstention", abstention).await,
        }
    }

    #[cfg(feature = "agent")]
    async fn record_answer(&self, result: &tulip_agent::RunResult) -> Result<u64, AuditError> {
        use serde_json::json;
        use tulip_agent::RunStatus;

        let status = match &result.status {
            // The calls themselves are on the trail already, with their secrets hidden.
            RunStatus::Pending(calls) => {
                json!({"pending": Vec::from_iter(calls.iter().map(|c| &c.id))})
            }
            ended => json!(ended),
        };
        let data = json!({
            "run": result.run,
            "status": status,
            "score": result.grounding_score,
            "ungrounded_claims": result.ungrounded_claims,
        });
        self.record("answer", &data).await
    }
}
