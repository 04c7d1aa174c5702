//! What another policy would have said of the decisions on a trail.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tulip_core::store::StoreId;
use tulip_core::{Digest, Timestamp};

use super::{ControlPolicy, Decision, Judgement, RuleError, Ruling, Verdict};
use crate::limit::Charge;
use crate::{Action, ActionSummary};

/// Something that a rule needs, and that an action does not have.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missing {
    /// The conversation, which a trail does not keep.
    #[error("there is no conversation to consult")]
    Conversation,
    /// A secret value, which a trail hides.
    #[error("a value that it reads is redacted")]
    Secret,
}

/// Judges a trail's decisions again under another policy. Nothing runs and nothing is stored.
///
/// Give it every record in order. Limits start from zero, and count the calls that would have run:
/// those that the policy allows, and those that it holds and that did run.
pub struct Replay<'a> {
    policy: &'a ControlPolicy,
    totals: HashMap<Digest, Total>,
    /// What each effect that has not reported back was charged.
    running: HashMap<String, Vec<(Digest, u64)>>,
    /// The holds whose call has been counted, since it is recorded again when it is approved.
    counted: HashSet<String>,
    /// Keys the totals, as a store's id does.
    key: StoreId,
}

/// One recorded decision, judged again.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Replayed {
    /// The action as it was recorded.
    pub action: ActionSummary,
    /// The decision as it was recorded.
    pub was: Decision,
    /// What the policy says, leaving out the rules and limits in `lacks`.
    pub now: Decision,
    /// The rules and limits that could change that verdict, and need what the trail does not hold.
    /// Unless this is empty, the new verdict is unknown.
    pub lacks: Vec<(Arc<str>, Missing)>,
}

#[derive(Deserialize)]
struct Recorded {
    action: ActionSummary,
    #[serde(flatten)]
    decision: Decision,
    result: String,
    #[serde(default)]
    invalid: bool,
    id: Option<String>,
    hold: Option<Named>,
}

#[derive(Deserialize)]
struct Named {
    id: String,
}

#[derive(Default)]
struct Total {
    sum: u128,
    uses: VecDeque<(Timestamp, u128)>,
    /// How many uses have left the window.
    left: u64,
}

impl<'a> Replay<'a> {
    /// Starts before the first record.
    pub fn new(policy: &'a ControlPolicy) -> Self {
        let (totals, running, counted) = Default::default();
        Self { policy, totals, running, counted, key: StoreId(policy.digest()) }
    }

    /// Takes the next record, and judges it again if it is a gate's decision.
    pub fn record(
        &mut self,
        time: Timestamp,
        event: &str,
        data: &Value,
    ) -> Result<Option<Replayed>, serde_json::Error> {
        let field = |name| data.get(name).and_then(Value::as_str).unwrap_or_default();
        match (event, field("outcome"), field("choice")) {
            // An application may record events of its own under any name.
            ("decision", ..) if data.get("policy").is_some() => {
                return Ok(Some(self.decision(time, Recorded::deserialize(data)?)));
            }
            ("outcome", "done", _) | ("resolution", _, "done") => {
                self.running.remove(field("id"));
            }
            ("outcome", "failed" | "not_started", _) | ("resolution", _, "not_done") => {
                for (tally, number) in self.running.remove(field("id")).unwrap_or_default() {
                    self.totals.entry(tally).or_default().give_back(number);
                }
            }
            _ => {}
        }
        Ok(None)
    }

    fn decision(&mut self, time: Timestamp, recorded: Recorded) -> Replayed {
        let Recorded { action: summary, decision: was, result, invalid, id, hold } = recorded;
        let (policy, action) = (self.policy, self.policy.classify(Action::replayed(&summary)));
        let mut lacks = Vec::new();
        let mut failed =
            |judgement: &mut Judgement<'a>, ruling: &'a Ruling, error: RuleError| match error
                .downcast_ref::<Missing>()
            {
                Some(missing) => lacks.push((ruling, *missing)),
                None => judgement.failed(ruling, &error, &action),
            };
        let mut judgement = policy.judge_with(&action, &mut failed);
        let is_by_default = judgement.decision.rules.is_empty();
        let mut charges = Vec::new();
        for limit in policy.limits(&action) {
            match limit.charge(&action, self.key) {
                Ok(charge) => charges.extend(charge),
                Err(error) => failed(&mut judgement, &limit.ruling, error),
            }
        }
        // The gate asks about room only for an effect that is new.
        let hold = hold.map(|hold| hold.id);
        if !matches!(&*result, "admitted" | "held" | "rejected" | "denied")
            || hold.as_ref().is_some_and(|hold| self.counted.contains(hold))
            || judgement.decision.verdict == Verdict::Deny
        {
            charges.clear();
        }
        for charge in &charges {
            if !self.totals.entry(charge.tally).or_default().has_room_for(charge, time) {
                judgement.matched(&charge.limit.ruling);
            }
        }

        let mut now = judgement.decision;
        lacks.retain(|(ruling, _)| match is_by_default && !ruling.is_limit {
            true => ruling.verdict != now.verdict && action.fault.is_none(),
            false => ruling.verdict > now.verdict,
        });
        // A digest cannot see inside closures, so it vouches only for what cannot be checked here.
        let is_same = was.policy == now.policy && (was.rules == now.rules || !lacks.is_empty());
        if is_same || invalid {
            (now, lacks) = (was.clone(), Vec::new());
        }
        let would_run = match now.verdict {
            Verdict::Allow if lacks.is_empty() => true,
            Verdict::Deny if lacks.is_empty() => false,
            _ => result == "admitted",
        };
        if would_run && !charges.is_empty() {
            let count = |it: &Charge<'_>| {
                (it.tally, self.totals.entry(it.tally).or_default().count(it, time))
            };
            let counted = Vec::from_iter(charges.iter().map(count));
            self.running.extend(id.map(|id| (id, counted)));
            self.counted.extend(hold);
        }
        let lacks = lacks.into_iter().map(|(ruling, what)| (ruling.name.clone(), what)).collect();
        Replayed { action: summary, was, now, lacks }
    }
}

impl Total {
    fn has_room_for(&mut self, charge: &Charge<'_>, now: Timestamp) -> bool {
        while let Some((_, amount)) = self.uses.pop_front_if(|(at, _)| charge.has_left(*at, now)) {
            (self.sum, self.left) = (self.sum.saturating_sub(amount), self.left + 1);
        }
        charge.fits(self.sum)
    }

    /// Adds a use, and gives its number.
    fn count(&mut self, charge: &Charge<'_>, now: Timestamp) -> u64 {
        self.sum = self.sum.saturating_add(charge.units());
        self.uses.push_back((now, charge.units()));
        self.left + self.uses.len() as u64 - 1
    }

    fn give_back(&mut self, number: u64) {
        let place = number.checked_sub(self.left).and_then(|place| usize::try_from(place).ok());
        if let Some((_, amount)) = place.and_then(|place| self.uses.get_mut(place)) {
            self.sum = self.sum.saturating_sub(std::mem::take(amount));
        }
    }
}

impl fmt::Debug for Replay<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Replay").field("policy", self.policy).finish_non_exhaustive()
    }
}
