//! `tulip completions`.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::failure::{Result, Status};
use crate::{Cli, Context};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(tulip completions bash)")]
pub(crate) struct Args {
    /// The shell to write the script for
    shell: Shell,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        // The generator panics if a write fails, so it writes to memory.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "tulip", &mut script);
        cx.out.verbatim(&script)?;
        Ok(Status::Fine)
    }
}
