//! Takes a draft through its type check and its reviewers.

use tulip_core::review::{Draft, Review, Ruling};

use super::Driver;
use crate::journal::Entry;
use crate::state::State;
use crate::{Event, RunStatus};

const MAX_MISTYPED: u32 = 3;

impl Driver<'_> {
    pub(super) async fn review(&self, state: &State) -> Entry {
        let answer = match self.typed(state.draft()) {
            Ok(answer) => answer,
            Err(fault) if state.prompt.mistyped < MAX_MISTYPED => {
                let feedback = format!("{fault}\nAnswer again, with only a JSON object that fits.");
                return Entry::Mistyped { feedback };
            }
            Err(reason) => {
                let unverified_draft = state.draft().into();
                return Entry::Ended(RunStatus::Withheld { reason, unverified_draft });
            }
        };
        if self.config.reviewers.is_empty() {
            return Entry::Ended(RunStatus::Answered(answer));
        }

        let mut all = Review::from(Ruling::Accept { answer });
        for (_, reviewer) in &self.config.reviewers {
            let Ruling::Accept { answer } = &all.ruling else { break };
            let draft = Draft {
                text: answer,
                typed: self.config.output.is_some(),
                evidence: &state.evidence,
                model: &self.config.model,
                rewrites: state.prompt.rewrites,
                replans: state.prompt.replans,
            };
            let Review { ruling, grounding, usage } = reviewer.review(draft).await;
            if let Some(grounding) = grounding {
                self.listener.tell(|| Event::Grounding(grounding.clone()));
                all.grounding = Some(grounding);
            }
            all.usage += usage;
            all.ruling = match ruling {
                Ruling::Accept { answer } => match self.typed(&answer) {
                    Ok(answer) => Ruling::Accept { answer },
                    Err(reason) => Ruling::Withhold { reason },
                },
                other => other,
            };
        }
        Entry::Reviewed(all)
    }

    fn typed(&self, draft: &str) -> Result<String, String> {
        let Some(output) = &self.config.output else { return Ok(draft.into()) };
        output
            .check(draft)
            .map_err(|error| format!("The answer does not fit its schema: {}", error.cause()))
    }
}
