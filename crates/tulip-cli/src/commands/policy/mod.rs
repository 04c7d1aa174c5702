//! `tulip policy`.

mod check;
mod init;
mod replay;

use tulip::admission::{ControlPolicy, LoadError};

use crate::Context;
use crate::failure::{Result, Status};
use crate::input::Input;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Load a policy and run its tests
    Check(check::Args),
    /// Print a first policy for an MCP server, which holds every call
    Init(init::Args),
    /// Show what a policy says of the calls in transcripts, or what it changes on a trail
    ///
    /// Nothing is run, and no state is touched.
    Replay(replay::Args),
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        match self.command {
            Command::Check(args) => args.run(cx),
            Command::Init(args) => args.run(cx),
            Command::Replay(args) => args.run(cx),
        }
    }
}

/// Loads a policy from a file or from standard input.
pub(crate) fn read(policy: &Input) -> Result<Result<ControlPolicy, LoadError>> {
    Ok(match policy.path() {
        Some(path) => ControlPolicy::load(path),
        None => policy.short_text(16 << 20)?.parse(),
    })
}
