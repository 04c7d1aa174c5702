//! `tulip approvals`.

mod view;

use pollster::block_on;
use serde_json::{Value, json};
use tulip::admission::{ApprovalError, Approvals, Approver, Hold, HoldStatus, Resolution};
use tulip::core::Arguments;

use crate::Context;
use crate::failure::{About, Failure, Result, Status};
use crate::output::Output;
pub(crate) use view::Waiting;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List what waits: holds, and calls in doubt
    List,
    /// Show one hold or doubt in full
    Show {
        /// Its id
        id: String,
    },
    /// Approve a hold. Its call runs when the program asks again, or its run is resumed
    Approve {
        #[command(flatten)]
        who: Who,
        /// Run a tool with these arguments instead. They replace the old ones whole, and are judged
        /// afresh; "[redacted]" keeps a secret as it was
        #[arg(long, value_name = "JSON")]
        args: Option<String>,
    },
    /// Reject a hold. The same call is refused until the hold expires
    Reject {
        #[command(flatten)]
        who: Who,
        /// Why. The model is told this
        #[arg(long)]
        reason: String,
    },
    /// Reject a hold that has been approved, so long as its call has not run
    Revoke {
        #[command(flatten)]
        who: Who,
        /// Why. The model is told this
        #[arg(long)]
        reason: String,
    },
    /// End a doubt, once you have found out whether the call took effect
    #[command(group = clap::ArgGroup::new("finding").required(true))]
    Resolve {
        #[command(flatten)]
        who: Who,
        /// It took effect, and will not be run again
        #[arg(long, group = "finding")]
        done: bool,
        /// It did not take effect, and may be tried again
        #[arg(long, group = "finding")]
        not_done: bool,
        /// With --done: what the call returned
        #[arg(long, value_name = "JSON", conflicts_with = "not_done")]
        result: Option<String>,
    },
}

#[derive(clap::Args)]
struct Who {
    /// The id that `list` shows
    id: String,
    /// Decide under this name. The trail records your OS user too [default: your OS user]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let (approvals, out) = (cx.state.open_existing()?.approvals(), &mut cx.out);
        match self.command {
            Command::List => {
                let holds = block_on(approvals.pending())?.into_iter().map(Waiting::hold);
                let doubts = block_on(approvals.doubts())?.into_iter().map(Waiting::doubt);
                view::list(&Vec::from_iter(holds.chain(doubts)), out)
            }
            Command::Show { id } => {
                let found = match block_on(approvals.hold(&id))? {
                    Some(hold) => Some(Waiting::hold(hold)),
                    None => block_on(approvals.doubt(&id))?.map(Waiting::doubt),
                };
                found.ok_or(ApprovalError::NotFound).about(id)?.show(out)
            }
            Command::Approve { who, args: None } => {
                let hold = block_on(who.approver(&approvals)?.approve(&who.id));
                decided(who.counted(hold)?, out)
            }
            Command::Approve { who, args: Some(args) } => {
                let args = Arguments::parse(&args).about("--args")?.as_value().clone();
                let hold = block_on(who.approver(&approvals)?.approve_edited(&who.id, args));
                decided(who.counted(hold)?, out)
            }
            Command::Reject { who, reason } => {
                let hold = block_on(who.approver(&approvals)?.reject(&who.id, &reason));
                decided(who.counted(hold)?, out)
            }
            Command::Revoke { who, reason } => {
                let hold = block_on(who.approver(&approvals)?.revoke(&who.id, &reason));
                decided(who.counted(hold)?, out)
            }
            Command::Resolve { who, done, result, .. } => {
                let result = result.map(|it| it.parse::<Value>()).transpose().about("--result")?;
                let found = if done { Resolution::Done(result) } else { Resolution::NotDone };
                who.counted(block_on(who.approver(&approvals)?.resolve(&who.id, found)))?;
                let status = if done { "done" } else { "not_done" };
                match out.is_json() {
                    true => out.json(&json!({"id": who.id, "status": status})),
                    false => {
                        out.line(format!("{} is resolved as {}.", who.id, status.replace('_', " ")))
                    }
                }
            }
        }?;
        Ok(Status::Fine)
    }
}

impl Who {
    fn approver(&self, approvals: &Approvals) -> Result<Approver> {
        let user = whoami::username().ok();
        let name = self.name.as_ref().or(user.as_ref());
        let name = name.ok_or_else(|| Failure::input("say who you are with --as"))?;
        Ok(approvals.approver(name).via(via_os_user()))
    }

    fn counted<T>(&self, result: Result<T, ApprovalError>) -> Result<T> {
        use ApprovalError::{InvalidEdit, NotFound, Unavailable, Unnamed};
        let result = result.map_err(|error| match error {
            NotFound | Unnamed | InvalidEdit(_) | Unavailable(_) => Failure::input(error),
            _ => Failure::refused(error),
        });
        result.about(&self.id)
    }
}

/// How the trail says who was at the terminal.
pub(super) fn via_os_user() -> String {
    format!("tulip, as the OS user {}", whoami::username().as_deref().unwrap_or("(unknown)"))
}

fn decided(hold: Hold, out: &mut Output) -> Result<()> {
    if out.is_json() {
        return out.json(&Waiting::hold(hold));
    }
    let (id, call) = (&hold.id, format!("{} {}", hold.action.name, hold.action.args.as_value()));
    out.line(match hold.status {
        HoldStatus::Pending => format!("{id} has your approval, and waits for others: {call}"),
        status => format!("{id} is {status}: {call}"),
    })
}
