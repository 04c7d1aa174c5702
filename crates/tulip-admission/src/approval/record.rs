//! A hold as it is stored.
//!
//! An open hold is filed under what it is bound to, so asking again finds it. A closed one is filed
//! under its id, out of the way of the list of what waits.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tulip_core::redact::Secrets;
use tulip_core::store::{Stored, Version, Versioned, Write};
use tulip_core::{Arguments, Digest, Source, StoreError, Timestamp, later};

use super::{Hold, HoldStatus};
use crate::action::fold;
use crate::ledger::{Ledger, new_id};
use crate::policy::Judgement;
use crate::{Action, ActionSummary};

pub(super) const OPEN: &str = "hold/";
const CLOSED: &str = "hold-closed/";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct HoldRecord {
    pub(crate) hold: Hold,
    /// The edited arguments as they were given, with any new secrets.
    pub(crate) edited: Option<Arguments>,
    pub(super) edits: u32,
    /// The arguments that the tool requires, and so an edit must have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) required: Vec<String>,
    /// Whether the policy has seen the latest edit. An approver's process has no policy to ask.
    pub(super) is_judged: bool,
    pub(super) secrets: Secrets,
    /// Whether it is on a trail, where its votes must go too.
    pub(super) audited: bool,
}

impl Stored for HoldRecord {
    const FORMAT: u32 = 1;
}

/// An approval that a claim used up.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Spent {
    open_key: String,
    closed_key: String,
    /// Shows that it was this claim which spent it, and not one that won a race.
    closed_version: Option<Version>,
}

impl HoldRecord {
    /// What an approval is bound to, given the digest of the action.
    pub(crate) fn binding(action: &Action, digest: Digest) -> Digest {
        let scope = action.scope.as_deref().unwrap_or_default();
        let binding = Digest::builder("tulip.hold").bytes(digest.as_bytes());
        binding.text(&action.principal).text(scope).finish()
    }

    pub(crate) fn key_of(binding: Digest) -> String {
        [OPEN, &binding.hex()].concat()
    }

    pub(crate) fn open(
        ledger: &Ledger,
        binding: Digest,
        action: &Action,
        judgement: &Judgement<'_>,
        editable: Option<&Value>,
    ) -> Self {
        let (summary, secrets) = action.shown();
        let said = action.evidence.iter().flat_map(|evidence| evidence.items());
        let prompt = said.rev().find(|item| item.source == Source::User);
        let hold = Hold {
            id: new_id("h", binding),
            status: HoldStatus::Pending,
            action: summary,
            decision: judgement.decision.clone(),
            prompt: prompt.map(|item| secrets.excerpt(&item.content)),
            requirements: Vec::new(),
            approvals: Vec::new(),
            rejection: None,
            editable: editable.is_some(),
            edit: None,
            opened: ledger.clock.now(),
            expires: Timestamp::MAX,
        };
        let (secrets, audited) = (action.secrets.clone(), ledger.trail.is_some());
        let required = editable.and_then(|schema| Vec::deserialize(schema.get("required")?).ok());
        let required = required.unwrap_or_default();
        Self { hold, edited: None, edits: 0, required, is_judged: true, secrets, audited }
    }

    /// Adds whatever the policy now asks for. Nothing that it asked for earlier is dropped, unless
    /// the action has been edited since.
    pub(crate) fn require(&mut self, action: &ActionSummary, judgement: &Judgement<'_>) {
        let hold = &mut self.hold;
        if !std::mem::replace(&mut self.is_judged, true) {
            hold.requirements.clear();
            (hold.action, hold.decision) = (action.clone(), judgement.decision.clone());
        }
        for ruling in &judgement.holds {
            hold.expires = hold.expires.min(later(hold.opened, ruling.lifetime()));
            let requirement = ruling.requirement();
            if !hold.requirements.contains(&requirement) {
                hold.requirements.push(requirement);
                hold.decision = judgement.decision.clone();
            }
        }
        hold.recount();
    }

    /// The hold with this id, or that had it before an edit, as it stands now.
    pub(crate) async fn find(
        ledger: &Ledger,
        id: &str,
    ) -> Result<Option<Versioned<Self>>, StoreError> {
        let id = fold(id);
        let id = first_id(&id);
        let open = ledger.near::<Self>(OPEN, id).await?;
        match open.into_iter().find(|open| first_id(&open.value.hold.id) == id) {
            Some(mut open) => {
                let hold = &mut open.value.hold;
                if hold.expires <= ledger.clock.now() && hold.rejection.is_none() {
                    hold.status = HoldStatus::Expired;
                }
                Ok(Some(open))
            }
            None => ledger.store.load(&format!("{CLOSED}{id}")).await,
        }
    }

    /// The writes that file an open hold away: first its removal, then its closed record.
    pub(crate) fn close(
        open: Versioned<Self>,
        status: HoldStatus,
    ) -> Result<[Write; 2], StoreError> {
        let mut record = open.value;
        if record.hold.rejection.is_none() {
            record.hold.status = status;
        }
        let closed = record.put(format!("{CLOSED}{}", first_id(&record.hold.id)), None)?;
        Ok([Write::delete(open.key, open.version), closed])
    }

    pub(super) fn next_id(&mut self) {
        self.edits += 1;
        self.hold.id = format!("{}.{}", first_id(&self.hold.id), self.edits);
    }
}

impl Spent {
    /// Adds to `writes` what spends an approved hold.
    pub(crate) fn new(
        open: Versioned<HoldRecord>,
        writes: &mut Vec<Write>,
    ) -> Result<Self, StoreError> {
        let [removal, closed] = HoldRecord::close(open, HoldStatus::Spent)?;
        let (open_key, closed_key) = (removal.key.clone(), closed.key.clone());
        let spent = Self { open_key, closed_key, closed_version: closed.version() };
        writes.extend([removal, closed]);
        Ok(spent)
    }

    /// The writes that reopen the hold, approved as it was.
    pub(crate) async fn give_back(&self, ledger: &Ledger) -> Result<Vec<Write>, StoreError> {
        let closed = ledger.store.load::<HoldRecord>(&self.closed_key).await?;
        let closed = closed.filter(|closed| Some(closed.version) == self.closed_version);
        let (Some(mut closed), None) = (closed, ledger.store.get(&self.open_key).await?) else {
            return Ok(Vec::new());
        };
        closed.value.hold.recount();
        Ok(vec![closed.value.put(&self.open_key, None)?, Write::delete(closed.key, closed.version)])
    }
}

/// The id that a hold had before any edit.
fn first_id(id: &str) -> &str {
    id.split_once('.').map_or(id, |(first, _)| first)
}
