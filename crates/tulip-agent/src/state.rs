//! A run as a state machine, apart from all I/O.
//!
//! A live run and a resumed one are both built by applying journal entries, so they cannot differ.

use std::collections::HashMap;
use std::sync::Arc;

use tulip_core::model::{Finish, Reply, ToolCall, ToolResult};
use tulip_core::review::{Review, Ruling};
use tulip_core::store::StoreId;
use tulip_core::{Digest, Evidence, Message, Outcome, RunId, Source};

use crate::journal::{Entry, Opening, Timed};
use crate::{
    GroundingEvent, PendingCall, PendingKind, Progress, ReflectEvent, RunResult, RunStatus,
};

/// Termination is checked only between replies, so the work of one reply needs a bound too.
const MAX_CALLS: usize = 1024;
const NO_CALLS: &str = "no tool may be called now, so give your answer";

#[derive(Default)]
pub(crate) struct State {
    pub(crate) opening: Option<Opening>,
    pub(crate) messages: Vec<Message>,
    pub(crate) evidence: Evidence,
    /// The results of idempotent calls.
    pub(crate) reusable: HashMap<Digest, Outcome>,
    /// How many times the model has replied in the whole run.
    pub(crate) turns: u64,
    pub(crate) next: Next,
    /// The calls of the latest reply, until all of them are answered.
    pub(crate) slots: Vec<Slot>,
    unanswered: usize,
    pub(crate) prompt: Prompt,
}

/// What the loop does next.
#[derive(Default, Clone, PartialEq)]
pub(crate) enum Next {
    #[default]
    Ask,
    Calls,
    Reflect,
    Review,
    Rest(RunStatus),
}

/// What starts afresh with each prompt.
#[derive(Default)]
pub(crate) struct Prompt {
    pub(crate) progress: Progress,
    /// Whether the model must answer without calling tools.
    pub(crate) is_rewriting: bool,
    pub(crate) rewrites: u32,
    pub(crate) replans: u32,
    pub(crate) mistyped: u32,
    grounding: GroundingEvent,
}

/// One call of the latest reply.
pub(crate) struct Slot {
    pub(crate) call: ToolCall,
    /// Set once it may have taken effect, with the store in which a gate claims it.
    pub(crate) issued: Option<Option<StoreId>>,
    /// Why it waits.
    pub(crate) waiting: Option<Outcome>,
    pub(crate) result: Option<ToolResult>,
}

impl State {
    pub(crate) fn apply(&mut self, Timed { elapsed, entry }: Timed) {
        self.prompt.progress.metrics.elapsed = elapsed;
        match entry {
            Entry::Prompted { opening, text } => self.prompted(opening, text),
            Entry::Replied(reply) => self.replied(reply),
            Entry::Issued { index, claims } => {
                self.slots.get_mut(index).into_iter().for_each(|slot| slot.issued = Some(claims));
            }
            Entry::Cleared { index } => {
                if let Some(slot) = self.slots.get_mut(index) {
                    (slot.issued, slot.waiting) = (None, None);
                }
            }
            Entry::Landed { index, outcome, reuse } => {
                if let (Some(digest), Outcome::Done { .. }) = (reuse, &outcome) {
                    self.reusable.insert(digest, outcome.clone());
                }
                self.landed(index, outcome);
            }
            Entry::Reflected { event, usage } => {
                self.prompt.progress.metrics.reflexion_evaluations += 1;
                self.prompt.progress.metrics.usage += usage;
                self.reflected(&event);
            }
            Entry::Mistyped { feedback } => {
                self.prompt.mistyped += 1;
                self.send_back(feedback, true);
            }
            Entry::Reviewed(review) => self.reviewed(review),
            Entry::Ended(status) => self.next = Next::Rest(status),
            Entry::TakenOver => {}
        }
    }

    /// The text of the latest reply.
    pub(crate) fn draft(&self) -> &str {
        match self.messages.last() {
            Some(Message::Assistant(message)) => &message.text,
            _ => "",
        }
    }

    pub(crate) fn pending(&self) -> Vec<PendingCall> {
        let pending = self.slots.iter().enumerate().filter_map(|(index, slot)| {
            let (kind, id, reason) = match slot.waiting.clone()? {
                Outcome::Pending { id, reason } => (PendingKind::Held, id, reason),
                Outcome::InDoubt { id: Some(id), reason } => (PendingKind::InDoubt, id, reason),
                Outcome::InDoubt { id: None, reason } => {
                    (PendingKind::Interrupted, self.call_name(index), reason)
                }
                _ => return None,
            };
            Some(PendingCall { id, kind, call: slot.call.clone(), reason })
        });
        pending.collect()
    }

    /// The id of an interrupted call.
    pub(crate) fn call_name(&self, index: usize) -> String {
        format!("call-{}-{index}", self.turns.saturating_sub(1))
    }

    pub(crate) fn into_result(self, run: RunId, status: RunStatus) -> RunResult {
        let GroundingEvent { score, mut ungrounded_claims, contradicted_claims, .. } =
            self.prompt.grounding;
        ungrounded_claims.extend(contradicted_claims);
        RunResult {
            run,
            status,
            metrics: self.prompt.progress.metrics,
            grounding_score: score,
            ungrounded_claims,
            transcript: self.messages,
            evidence: self.evidence,
        }
    }

    fn prompted(&mut self, opening: Option<Opening>, text: Arc<str>) {
        if let Some(opening) = opening {
            if let Some(system) = &opening.system {
                self.evidence.push(Source::System, system.clone());
            }
            self.opening = Some(opening);
        }
        self.evidence.push(Source::User, text.clone());
        self.messages.push(Message::User(text));
        (self.prompt, self.next) = (Prompt::default(), Next::Ask);
    }

    fn replied(&mut self, Reply { message, finish, usage }: Reply) {
        self.turns += 1;
        let metrics = &mut self.prompt.progress.metrics;
        metrics.iterations += 1;
        metrics.tool_calls += message.calls.len() as u64;
        metrics.usage += usage.unwrap_or_default();
        let slot = |call| Slot { call, issued: None, waiting: None, result: None };
        self.slots.extend(message.calls.iter().cloned().map(slot));
        self.unanswered = self.slots.len();
        self.messages.push(Message::Assistant(message));

        let has_calls = self.unanswered > 0;
        let stop = |reason| Next::Rest(RunStatus::Stopped { reason });
        let (next, veto) = match finish {
            Finish::Complete if !has_calls => (Next::Review, ""),
            Finish::Complete if self.unanswered > MAX_CALLS => {
                (Next::Ask, "a reply may make at most 1,024 calls")
            }
            Finish::Complete if !self.prompt.is_rewriting => return self.next = Next::Calls,
            Finish::Complete => (Next::Ask, NO_CALLS),
            // That is how a client reports a server that ignored the ban on calls.
            Finish::Other(_) if has_calls && self.prompt.is_rewriting => (Next::Ask, NO_CALLS),
            Finish::Truncated if has_calls => (Next::Ask, "the reply was cut off at a token limit"),
            Finish::Truncated => (stop("the answer was cut off at a token limit".into()), ""),
            Finish::Paused => (Next::Ask, "the reply was not finished"),
            Finish::Refused(why) => (stop(format!("the model declined: {why}")), "it was declined"),
            Finish::Other(how) => (stop(format!("the reply ended with `{how}`")), "it ended badly"),
        };
        for index in 0..self.slots.len() {
            self.landed(index, Outcome::failed(format!("This call was not run: {veto}.")));
        }
        self.next = next;
    }

    fn landed(&mut self, index: usize, outcome: Outcome) {
        let Some(slot) = self.slots.get_mut(index).filter(|slot| slot.result.is_none()) else {
            return;
        };
        let ToolCall { id, name, arguments } = slot.call.clone();
        let is_error = !matches!(outcome, Outcome::Done { .. });
        let mut seen = |source, text: String| {
            let text = Arc::<str>::from(text);
            self.evidence.push(source, text.clone());
            text
        };
        let content = match outcome {
            Outcome::Done { output, note } => {
                self.prompt.progress.called.insert(name.clone());
                let gate =
                    Source::Gate { name: name.clone(), arguments: arguments.clone(), ran: true };
                let note = note.map(|note| seen(gate, note));
                let output = seen(Source::Tool { name, arguments }, output);
                note.map_or(output.clone(), |note| format!("{note}\n\n{output}").into())
            }
            Outcome::Failed { reason } => seen(Source::ToolError { name, arguments }, reason),
            Outcome::Refused { reason } => {
                seen(Source::Gate { name, arguments, ran: false }, reason)
            }
            waiting => return slot.waiting = Some(waiting),
        };
        self.prompt.progress.metrics.tool_errors += u64::from(is_error);
        (slot.waiting, slot.result) = (None, Some(ToolResult { call_id: id, content, is_error }));
        self.unanswered -= 1;
        if self.unanswered == 0 {
            let results = self.slots.drain(..).filter_map(|slot| slot.result);
            self.messages.extend(results.map(Message::Tool));
            self.next = Next::Reflect;
        }
    }

    fn reflected(&mut self, event: &ReflectEvent) {
        let fault = match event {
            ReflectEvent::OnTrack | ReflectEvent::Failed(_) => return self.next = Next::Ask,
            ReflectEvent::OffTrack(reason) => format!("That step was not right: {reason}"),
            ReflectEvent::Looping => "You are repeating the same calls.".into(),
        };
        let advice = "Do not stack another call on it. Make a new plan first, and then follow it.";
        self.send_back(format!("{fault}\n{advice}"), false);
    }

    fn reviewed(&mut self, Review { ruling, grounding, usage }: Review) {
        let prompt = &mut self.prompt;
        prompt.progress.metrics.reviews += 1;
        prompt.progress.metrics.usage += usage;
        prompt.grounding = grounding.unwrap_or_default();
        match ruling {
            Ruling::Accept { answer } => self.next = Next::Rest(RunStatus::Answered(answer)),
            Ruling::Rewrite { feedback } => {
                prompt.rewrites += 1;
                self.send_back(feedback, true);
            }
            Ruling::MoreWork { feedback } => {
                (prompt.replans, prompt.rewrites) = (prompt.replans + 1, 0);
                self.send_back(feedback, false);
            }
            Ruling::Withhold { reason } => {
                let unverified_draft = self.draft().into();
                self.next = Next::Rest(RunStatus::Withheld { reason, unverified_draft });
            }
        }
    }

    /// Tells the model something. That is not evidence, since it quotes the model's own words.
    fn send_back(&mut self, feedback: String, is_rewriting: bool) {
        self.messages.push(Message::user(feedback));
        (self.prompt.is_rewriting, self.next) = (is_rewriting, Next::Ask);
    }
}
