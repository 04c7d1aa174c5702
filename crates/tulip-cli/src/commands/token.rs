//! `tulip token`.

use pollster::block_on;
use serde_json::json;

use super::approvals::via_os_user;
use crate::Context;
use crate::failure::{Failure, Result, Status};
use crate::inbox::access::{Access, Token};
use crate::output::{Output, note};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Make a token for an approver, and print it this once
    Add {
        /// The approver's name, as policies spell it
        name: String,
    },
    /// List the tokens, without their secrets
    List,
    /// Revoke a token, which ends its sessions at once
    Revoke {
        /// A token's id, or an approver's name for all of theirs
        #[arg(value_name = "ID|NAME")]
        which: String,
    },
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        match self.command {
            Command::Add { name } => {
                let access = Access::new(&cx.state.open()?);
                let (Token { id, approver, .. }, secret) =
                    block_on(access.issue(&name, &via_os_user()))?;
                if cx.out.is_json() {
                    cx.out.json(&json!({ "id": id, "approver": approver, "token": secret }))
                } else {
                    note(format_args!(
                        "The token {id} decides as {approver}. It is shown only now."
                    ));
                    cx.out.line(secret)
                }
            }
            Command::List => {
                let tokens = block_on(Access::new(&cx.state.open_existing()?).tokens())?;
                list(tokens.into_iter().map(|token| token.value).collect(), &mut cx.out)
            }
            Command::Revoke { which } => {
                let access = Access::new(&cx.state.open_existing()?);
                let revoked = block_on(access.revoke(&which, &via_os_user()))?;
                if revoked.is_empty() {
                    return Err(Failure::input("no live token has that id or approver"));
                }
                list(revoked, &mut cx.out)
            }
        }?;
        Ok(Status::Fine)
    }
}

fn list(tokens: Vec<Token>, out: &mut Output) -> Result<()> {
    if out.is_json() {
        return tokens.iter().try_for_each(|token| out.json(token));
    }
    if tokens.is_empty() {
        return out.line("There are no tokens.");
    }
    let rows = tokens.into_iter().map(|Token { id, approver, issued, revoked }| {
        let revoked = revoked.map(|at| format!("{at:.0}")).unwrap_or_default();
        [id, approver, format!("{issued:.0}"), revoked]
    });
    out.table([["ID", "APPROVER", "ISSUED", "REVOKED"].map(Into::into)].into_iter().chain(rows))
}
