//! Puts holds to the person at the terminal.

use std::io::{self, IsTerminal, Write};

use tulip::admission::{Approvals, Approver, Hold, HoldStatus};
use tulip::agent::{PendingCall, PendingKind};
use tulip::core::Arguments;

use crate::commands::approvals::via_os_user;
use crate::failure::Result;
use crate::output::note;

/// Whether any of the calls was decided, so that the run can go on. With no terminal, none is.
pub(super) async fn decide(
    calls: &[PendingCall],
    approvals: &Approvals,
    name: Option<&str>,
) -> Result<bool> {
    if calls.is_empty() || !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(false);
    }
    let user = whoami::username()?;
    let approver = approvals.approver(name.unwrap_or(&user)).via(via_os_user());
    let mut is_decided = false;
    for call in calls.iter().filter(|call| call.kind == PendingKind::Held) {
        let Some(hold) = approvals.hold(&call.id).await? else { continue };
        if hold.status == HoldStatus::Pending {
            ask(&hold, &approver).await?;
        }
        // Someone else may have decided it meanwhile.
        let hold = approvals.hold(&call.id).await?;
        is_decided |= hold.is_some_and(|hold| hold.status != HoldStatus::Pending);
    }
    Ok(is_decided)
}

async fn ask(hold: &Hold, approver: &Approver) -> Result<()> {
    note("");
    note(format!("{} is held. {}", hold.action.name, hold.decision.reason));
    for (name, value) in hold.action.args.as_value().as_object().into_iter().flatten() {
        note(format!("  {}: {value}", serde_json::json!(name)));
    }
    loop {
        let Some(choice) = read("Run it? [y]es, [n]o, [e]dit, or Enter for later: ").await? else {
            return Ok(());
        };
        let voted = match &*choice.to_lowercase() {
            "" => return Ok(()),
            "y" | "yes" => approver.approve(&hold.id).await,
            "n" | "no" => match read("Why not? The model is told: ").await? {
                Some(reason) if reason.is_empty() => {
                    approver.reject(&hold.id, "no reason given").await
                }
                Some(reason) => approver.reject(&hold.id, &reason).await,
                None => return Ok(()),
            },
            "e" | "edit" => {
                let Some(text) = read("All its arguments, as JSON: ").await? else { return Ok(()) };
                match Arguments::parse(&text) {
                    Ok(args) => approver.approve_edited(&hold.id, args.as_value().clone()).await,
                    Err(error) => {
                        note(error);
                        continue;
                    }
                }
            }
            _ => continue,
        };
        match voted {
            Ok(hold) if hold.status == HoldStatus::Pending => note("It needs other approvers too."),
            Ok(_) => {}
            Err(error) => note(format!("That did not count: {error}.")),
        }
        return Ok(());
    }
}

/// A line, or `None` at the end of the input. Signals and servers are attended to meanwhile.
async fn read(prompt: &str) -> Result<Option<String>> {
    _ = write!(io::stderr(), "{prompt}");
    let line = tokio::task::spawn_blocking(|| io::stdin().lines().next().transpose()).await??;
    Ok(line.map(|line| line.trim().into()))
}
