//! The subcommands. Each is a module with an `Args` that has a `run` method.

mod completions;

use crate::Context;
use crate::failure::{Result, Status};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Print a completion script for a shell
    Completions(completions::Args),
}

impl Command {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        match self {
            Self::Completions(args) => args.run(cx),
        }
    }
}
