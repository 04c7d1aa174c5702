//! Issues the unanswered calls of a reply: reads side by side, and effects one by one, in order.

use std::collections::{HashMap, HashSet};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tulip_core::model::ToolCall;
use tulip_core::tool::{Guard, ToolKind};
use tulip_core::{Arguments, Digest, Durability, Outcome, Resolution, Tool};

use super::cut::bounded;
use super::{Driver, Step};
use crate::journal::{Entry, Timed};
use crate::state::{Slot, State};
use crate::{AgentErrorKind, Event};

const MAX_CONCURRENT_READS: usize = 32;

/// A call whose tool exists and whose arguments are valid.
pub(super) struct Valid<'a> {
    pub(super) index: usize,
    pub(super) tool: &'a dyn Tool,
    pub(super) arguments: Arguments,
}

impl Valid<'_> {
    /// What identical calls have in common.
    fn digest(&self) -> Digest {
        let digest = Digest::builder("tulip.reuse").text(&self.tool.spec().name);
        digest.json(self.arguments.as_value()).finish()
    }

    fn reuse(&self) -> Option<Digest> {
        self.tool.spec().idempotent.then(|| self.digest())
    }
}

impl<'a> Driver<'a> {
    /// Gives each unanswered call one turn. One that must wait does not hold up the others.
    pub(super) async fn issue_calls(&self, state: &mut State) -> Step {
        let mut reads = Vec::new();
        // Effects that may have happened, and that no gate knows of.
        let mut interrupted = HashSet::new();
        for index in 0..state.slots.len() {
            let Some(slot) = state.slots.get(index).filter(|slot| slot.result.is_none()) else {
                continue;
            };
            match self.validate(index, &slot.call) {
                Ok(call) if call.tool.spec().kind == ToolKind::Read && slot.issued.is_none() => {
                    reads.push(call);
                }
                Ok(call) => {
                    self.read_all(state, std::mem::take(&mut reads)).await?;
                    self.effect(state, &call, &mut interrupted).await?;
                }
                Err(why) => {
                    // The agent has changed since the call was issued, and it may have run.
                    let outcome = match slot.issued {
                        Some(_) => Outcome::InDoubt { id: None, reason: why },
                        None => Outcome::failed(format!("This call was not run: {why}")),
                    };
                    self.announce(slot);
                    let landed = self.land(state, index, outcome, None).await?;
                    landed.into_iter().for_each(|entry| state.apply(entry));
                }
            }
        }
        self.read_all(state, reads).await
    }

    fn validate(&self, index: usize, call: &ToolCall) -> Result<Valid<'a>, String> {
        let Some(tool) = self.config.tools.get(&*call.name) else {
            let names = Vec::from_iter(self.config.specs.iter().map(|spec| spec.name.as_str()));
            return Err(format!(
                "there is no tool {:?}. The tools are: {}.",
                call.name,
                names.join(", ")
            ));
        };
        let validate = || Arguments::parse(&call.arguments).and_then(|args| tool.validate(args));
        match std::panic::catch_unwind(std::panic::AssertUnwindSafe(validate)) {
            Ok(Ok(arguments)) => Ok(Valid { index, tool: &**tool, arguments }),
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => Err("the tool panicked while reading its arguments".into()),
        }
    }

    async fn read_all(&self, state: &mut State, reads: Vec<Valid<'a>>) -> Step {
        for round in rounds(reads) {
            // Results are journalled as they land, but the reads all see the same state.
            let mut landed = Vec::new();
            let (mut queued, mut running) = (round.iter(), FuturesUnordered::new());
            loop {
                while running.len() < MAX_CONCURRENT_READS
                    && let Some(call) = queued.next()
                {
                    running.push(self.read(state, call));
                }
                let Some((call, outcome)) = running.next().await else { break };
                landed.extend(self.land(state, call.index, outcome, call.reuse()).await?);
            }
            drop(running);
            landed.into_iter().for_each(|entry| state.apply(entry));
        }
        Ok(())
    }

    async fn read<'c>(&self, state: &State, call: &'c Valid<'a>) -> (&'c Valid<'a>, Outcome) {
        state.slots.get(call.index).into_iter().for_each(|slot| self.announce(slot));
        match call.reuse().and_then(|digest| state.reusable.get(&digest)) {
            Some(earlier) => (call, earlier.clone()),
            None => (call, self.attempt(state, call, false).await),
        }
    }

    async fn effect(
        &self,
        state: &mut State,
        call: &Valid<'a>,
        interrupted: &mut HashSet<Digest>,
    ) -> Step {
        let (index, spec) = (call.index, call.tool.spec());
        let Some(slot) = state.slots.get(index) else { return Ok(()) };
        self.announce(slot);
        let claims = match spec.guard {
            Guard::Gated { claims, .. } => Some(claims),
            Guard::None | Guard::Ungated => None,
        };
        let is_held = matches!(slot.waiting, Some(Outcome::Pending { .. }));
        let reusable = call.reuse().and_then(|digest| state.reusable.get(&digest));

        let outcome = match (slot.issued, reusable) {
            (issued, Some(earlier)) if issued.is_none() || is_held => {
                let mut earlier = earlier.clone();
                if let Outcome::Done { note, .. } = &mut earlier {
                    note.get_or_insert("This had already been done, and was not repeated.".into());
                }
                earlier
            }
            // The gate's claim tells whether it ran.
            (Some(Some(before)), _) if Some(before) == claims => {
                self.attempt(state, call, true).await
            }
            (Some(_), _) => match self.reconcile(state, call).await {
                Some(Resolution::Done(result)) => Outcome::confirmed(result),
                Some(Resolution::NotDone) => self.issue(state, call, claims).await?,
                None if spec.retry_safe && claims.is_none() => {
                    match self.attempt(state, call, true).await {
                        // That this try did nothing says nothing about the first.
                        Outcome::Failed { reason } => Outcome::InDoubt { id: None, reason },
                        outcome => outcome,
                    }
                }
                None => match &slot.waiting {
                    Some(doubt @ Outcome::InDoubt { id: None, .. }) => doubt.clone(),
                    _ => Outcome::InDoubt { id: None, reason: "it was interrupted".into() },
                },
            },
            (None, _) if !interrupted.is_empty() && interrupted.contains(&call.digest()) => {
                let reason =
                    "This call was not run. An identical one may already have taken effect.";
                Outcome::Refused { reason: reason.into() }
            }
            (None, _) => self.issue(state, call, claims).await?,
        };
        if let Outcome::InDoubt { id: None, .. } = outcome {
            interrupted.insert(call.digest());
        }
        let landed = self.land(state, index, outcome, call.reuse()).await?;
        landed.into_iter().for_each(|entry| state.apply(entry));
        Ok(())
    }

    /// Starts an effect, once the journal is sure to remember that it did.
    async fn issue(
        &self,
        state: &mut State,
        call: &Valid<'a>,
        claims: Option<tulip_core::store::StoreId>,
    ) -> Step<Outcome> {
        // A gate syncs its claim before the effect, and with it all that its store was given.
        let is_synced_by_gate = self.journal.as_ref().map(|journal| journal.store_id()) == claims;
        let durability = if is_synced_by_gate { Durability::Written } else { Durability::Synced };
        state.apply(self.write(Entry::Issued { index: call.index, claims }, durability).await?);
        Ok(self.attempt(state, call, false).await)
    }

    /// The entry that ends the doubt about an interrupted call.
    pub(super) fn resolved(&self, state: &State, index: usize, resolution: Resolution) -> Entry {
        let Resolution::Done(result) = resolution else { return Entry::Cleared { index } };
        let call = state.slots.get(index).and_then(|slot| self.validate(index, &slot.call).ok());
        let reuse = call.and_then(|call| call.reuse());
        Entry::Landed {
            index,
            outcome: bounded(Outcome::confirmed(result), self.config.max_result_bytes),
            reuse,
        }
    }

    fn announce(&self, slot: &Slot) {
        self.listener.tell(|| Event::ToolStarted(slot.call.clone()));
    }

    /// Journals an outcome, unless it is no news. The caller applies the entry.
    async fn land(
        &self,
        state: &State,
        index: usize,
        outcome: Outcome,
        reuse: Option<Digest>,
    ) -> Step<Option<Timed>> {
        let Some(slot) = state.slots.get(index) else { return Ok(None) };
        let outcome = match outcome {
            Outcome::Unavailable { reason } => {
                return Err(AgentErrorKind::Gate { tool: slot.call.name.to_string(), reason });
            }
            outcome => bounded(outcome, self.config.max_result_bytes),
        };
        self.listener.tell(|| Event::ToolFinished(slot.call.clone(), outcome.clone()));
        if slot.waiting.as_ref() == Some(&outcome) {
            return Ok(None);
        }
        self.write(Entry::Landed { index, outcome, reuse }, Durability::Written).await.map(Some)
    }
}

/// Splits reads so that a twin of an idempotent one waits for it, and can then reuse its result.
fn rounds(reads: Vec<Valid<'_>>) -> Vec<Vec<Valid<'_>>> {
    let (mut rounds, mut twins) = (Vec::<Vec<_>>::new(), HashMap::new());
    for call in reads {
        let earlier = |digest| *twins.entry(digest).and_modify(|count| *count += 1).or_insert(0);
        match rounds.get_mut(call.reuse().map_or(0, earlier)) {
            Some(round) => round.push(call),
            None => rounds.push(vec![call]),
        }
    }
    rounds
}
