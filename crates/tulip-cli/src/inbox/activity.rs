//! People's recent decisions and the state of the trail, kept up to date apart from any request.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use parking_lot::Mutex;
use pollster::block_on;
use serde::{Deserialize, Serialize};
use tulip::State;
use tulip::audit::{Anchor, Record, TrailError};
use tulip::core::Timestamp;

use super::pages::text::preview;

const DECISIONS: usize = 50;
/// How far back in the trail decisions are looked for.
const RECORDS: u64 = 50_000;
const FOLLOW_EVERY: Duration = Duration::from_secs(1);
const VERIFY_EVERY: Duration = Duration::from_hours(1);

/// A handle on what is known so far.
#[derive(Clone, Default)]
pub(super) struct Activity(Arc<Mutex<Known>>);

#[derive(Clone, Default, Serialize)]
pub(super) struct Known {
    pub(super) trail: Trail,
    /// Newest first.
    pub(super) decisions: VecDeque<Decided>,
}

#[derive(Clone, Default, Serialize)]
pub(super) struct Trail {
    /// Where it ended when it was last read.
    pub(super) anchor: Option<Anchor>,
    /// The last full check that it passed.
    pub(super) verified: Option<Check>,
    /// The first break that was found. It stands until the inbox is restarted.
    pub(super) broken: Option<String>,
    /// Why it cannot be read or written just now.
    pub(super) unavailable: Option<String>,
}

#[derive(Clone, Serialize)]
pub(super) struct Check {
    pub(super) at: Timestamp,
    pub(super) records: u64,
    /// The key that signs it now, if it is signed.
    pub(super) key: Option<String>,
}

/// A vote or a resolution, as the trail has it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Decided {
    #[serde(default)]
    pub(super) seq: u64,
    #[serde(default)]
    pub(super) time: Timestamp,
    pub(super) id: String,
    pub(super) by: String,
    via: Option<String>,
    pub(super) choice: String,
    pub(super) reason: Option<String>,
    /// Why it did not count.
    pub(super) error: Option<String>,
    /// The name of the action, if it can still be found.
    pub(super) action: Option<String>,
    /// The start of its arguments.
    #[serde(skip)]
    pub(super) preview: String,
    #[serde(skip_serializing)]
    voids: Option<u64>,
}

impl Decided {
    /// Whether it is about a hold, and not a doubt.
    pub(super) fn is_vote(&self) -> bool {
        matches!(self.choice.as_str(), "approve" | "edit" | "reject" | "revoke")
    }
}

impl Activity {
    /// Starts one thread that reads what is added to the trail, and one that verifies all of it.
    pub(super) fn follow(state: &State) -> io::Result<Self> {
        let activity = Self::default();
        let mut follower =
            Follower { activity: activity.clone(), state: state.clone(), effects: VecDeque::new() };
        thread::Builder::new().name("inbox-follow".into()).spawn(move || {
            loop {
                let read = follower.catch_up();
                follower.activity.note(read);
                thread::sleep(FOLLOW_EVERY);
            }
        })?;

        let (verifier, trail) = (activity.clone(), state.trail());
        thread::Builder::new().name("inbox-verify".into()).spawn(move || {
            loop {
                let verified = trail.verify().map(|verified| {
                    let key = verified.keys.last().map(ToString::to_string);
                    let check = Check { at: Timestamp::now(), records: verified.records, key };
                    verifier.0.lock().trail.verified = Some(check);
                });
                let is_settled = verified.as_ref().err().is_none_or(is_break);
                verifier.note(verified);
                thread::sleep(if is_settled { VERIFY_EVERY } else { Duration::from_mins(1) });
            }
        })?;
        Ok(activity)
    }

    pub(super) fn known(&self) -> Known {
        self.0.lock().clone()
    }

    /// Whether something is known to be wrong with the trail.
    pub(super) fn is_faulty(&self) -> bool {
        let trail = &self.0.lock().trail;
        trail.broken.is_some() || trail.unavailable.is_some()
    }

    fn note(&self, outcome: Result<(), TrailError>) {
        let trail = &mut self.0.lock().trail;
        match outcome {
            Err(error) if is_break(&error) => _ = trail.broken.get_or_insert(error.to_string()),
            other => trail.unavailable = other.err().map(|error| error.to_string()),
        }
    }
}

fn is_break(error: &TrailError) -> bool {
    matches!(error, TrailError::Broken { .. } | TrailError::Empty)
}

struct Follower {
    activity: Activity,
    state: State,
    /// The id, name and preview of each effect that has not been seen to end, oldest first. The
    /// store forgets a doubt once it is resolved, so this is all that says what it was.
    effects: VecDeque<[String; 3]>,
}

impl Follower {
    fn catch_up(&mut self) -> Result<(), TrailError> {
        let trail = self.state.trail();
        let end = block_on(trail.anchor())?;
        let seen = self.activity.0.lock().trail.anchor.map_or(0, |anchor| anchor.length);
        if seen == end.length {
            return Ok(());
        }
        let start = seen.max(end.length.saturating_sub(RECORDS));
        let (mut decided, mut outcome) = (VecDeque::new(), Ok(()));
        for record in trail.records_after(start)? {
            match record {
                Ok(record) if record.seq > end.length => break,
                Ok(record) => decided.extend(self.read(record)),
                Err(error) if is_break(&error) => outcome = Err(error),
                Err(error) => return Err(error),
            }
            if decided.len() > DECISIONS {
                decided.pop_front();
            }
        }
        for it in decided.iter_mut().filter(|it| it.action.is_none()) {
            if let Some(hold) = block_on(self.state.approvals().hold(&it.id))? {
                it.preview = preview(hold.action.args.as_value());
                it.action = Some(hold.action.name);
            }
        }

        let known = &mut *self.activity.0.lock();
        known.trail.anchor = Some(end);
        for new in decided {
            known.decisions.retain(|old| Some(old.seq) != new.voids);
            known.decisions.push_front(new);
        }
        known.decisions.truncate(DECISIONS);
        outcome
    }

    fn read(&mut self, Record { seq, time, event, data, .. }: Record) -> Option<Decided> {
        const EFFECTS: usize = 10_000;

        let text = |pointer| data.pointer(pointer)?.as_str();
        let id = text("/id")?;
        let position = || self.effects.iter().rposition(|[effect, ..]| effect == id);
        match event.as_str() {
            "vote" | "vote.refused" | "resolution" | "resolution.refused" => {
                let mut decided = Decided { seq, time, ..Decided::deserialize(&data).ok()? };
                if let Some([_, name, args]) = position().and_then(|at| self.effects.get(at)) {
                    (decided.action, decided.preview) = (Some(name.clone()), args.clone());
                }
                return Some(decided);
            }
            "decision" => {
                let args = preview(data.pointer("/action/args")?);
                self.effects.push_back([id.into(), text("/action/name")?.into(), args]);
                if self.effects.len() > EFFECTS {
                    self.effects.pop_front();
                }
            }
            "outcome" if text("/outcome") == Some("done") => _ = self.effects.remove(position()?),
            _ => {}
        }
        None
    }
}
