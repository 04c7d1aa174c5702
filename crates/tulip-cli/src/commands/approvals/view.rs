//! Holds and doubts as an approver reads them.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use tulip::admission::{ActionSummary, Doubt, Hold, Requirement};
use tulip::core::Arguments;

use crate::failure::Result;
use crate::output::Output;

/// A hold or a doubt.
pub(crate) struct Waiting {
    id: String,
    status: String,
    action: ActionSummary,
    reason: String,
    /// What only one of the two has, for JSON and for people.
    details: Value,
    lines: Vec<[String; 2]>,
}

fn line(label: &str, text: impl ToString) -> [String; 2] {
    [label.into(), text.to_string()]
}

impl Waiting {
    pub(crate) fn hold(hold: Hold) -> Self {
        let details = json!({
            "rules": hold.decision.rules, "limits": hold.decision.limits, "prompt": hold.prompt,
            "requirements": hold.requirements, "approvals": hold.approvals,
            "rejection": hold.rejection, "editable": hold.editable, "edit": hold.edit,
            "opened": hold.opened, "expires": hold.expires,
        });
        let mut lines = Vec::from_iter(hold.prompt.map(|prompt| line("User said", prompt)));
        lines.extend(hold.requirements.iter().map(|needed| line("Needs", requirement(needed))));
        lines.extend(
            hold.approvals
                .iter()
                .map(|it| line("Approved", format!("by {} at {:.0}", it.by, it.at))),
        );
        lines.extend(hold.rejection.map(|rejection| line("Rejected", rejection)));
        lines
            .extend(hold.edit.map(|it| {
                line("Edited", format!("by {}, from {}", it.by, it.original.as_value()))
            }));
        lines.push(line("Opened", format!("{:.0}", hold.opened)));
        lines.push(line("Expires", format!("{:.0}", hold.expires)));
        let (status, reason) = (hold.status.to_string(), hold.decision.reason.to_string());
        Self { id: hold.id, status, action: hold.action, reason, details, lines }
    }

    pub(crate) fn doubt(doubt: Doubt) -> Self {
        let Doubt { id, action, idempotency_key: key, started, reason, .. } = doubt;
        let details = json!({"idempotency_key": key, "started": started});
        let lines =
            vec![line("Started", format!("{started:.0}")), line("Idempotency key", key.as_str())];
        Self { id, status: "in_doubt".into(), action, reason, details, lines }
    }

    pub(super) fn show(self, out: &mut Output) -> Result<()> {
        if out.is_json() {
            return out.json(&self);
        }
        let action = &self.action;
        let mut lines =
            vec![line("Id", self.id), line("Status", self.status), line("Action", &action.name)];
        lines.extend(members("Arguments", &action.args));
        lines.extend(action.asset.iter().map(|asset| line("Asset", asset)));
        let labels = Vec::from_iter(action.labels.iter()).join(", ");
        lines.extend((!labels.is_empty()).then(|| line("Labels", labels)));
        lines.extend((action.blast_radius != 1).then(|| line("Blast radius", action.blast_radius)));
        lines.extend(members("Facts", &action.facts));
        lines.push(line("Principal", &action.principal));
        lines.extend(action.scope.iter().map(|scope| line("Scope", scope)));
        lines.push(line("Reason", self.reason));
        out.table(lines.into_iter().chain(self.lines))
    }
}

impl Serialize for Waiting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { id, status, action, reason, details, .. } = self;
        let own = json!({"id": id, "status": status, "action": action.name, "reason": reason});
        let parts = [&own, &json!(action), details];
        let members = parts.iter().filter_map(|part| part.as_object()).flatten();
        serializer.collect_map(members.filter(|(key, _)| *key != "name"))
    }
}

pub(super) fn list(all: &[Waiting], out: &mut Output) -> Result<()> {
    const ARGUMENT_BYTES: usize = 300;

    if out.is_json() {
        return all.iter().try_for_each(|waiting| out.json(waiting));
    }
    if all.is_empty() {
        return out.line("Nothing is waiting.");
    }
    let rows = all.iter().map(|Waiting { id, status, action, reason, .. }| {
        let mut args = action.args.as_value().to_string();
        if args.len() > ARGUMENT_BYTES {
            args = format!("({} bytes: read them with `tulip approvals show`)", args.len());
        }
        [id.clone(), status.clone(), action.name.clone(), args, reason.clone()]
    });
    let heading = ["ID", "STATUS", "ACTION", "ARGUMENTS", "REASON"].map(Into::into);
    out.table([heading].into_iter().chain(rows))
}

/// A line for each member, as JSON, so that a value cannot pass for another line or another type.
fn members<'a>(label: &'a str, all: &'a Arguments) -> impl Iterator<Item = [String; 2]> {
    let members = all.as_value().as_object().into_iter().flatten();
    members.enumerate().map(move |(place, (name, value))| {
        line(if place == 0 { label } else { "" }, format!("{}: {value}", json!(name)))
    })
}

fn requirement(Requirement { rule, approvers, quorum, .. }: &Requirement) -> String {
    let who = approvers.as_ref().map(|names| Vec::from_iter(names.iter().cloned()).join(", "));
    format!("{quorum} of {} (for {rule})", who.as_deref().unwrap_or("anyone but the requester"))
}
