//! The `tulip` command. It parses and prints; the library does the rest.

mod commands;
mod escape;
mod failure;
mod inbox;
mod input;
mod output;
mod progress;
mod runtime;
mod state;
mod transcript;
mod upstream;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Command;
use crate::failure::Status;
use crate::output::Output;
use crate::state::StateLocation;

/// Test policies, decide held actions, verify audit trails and check answers against evidence.
#[derive(Parser)]
#[command(name = "tulip", version, max_term_width = 100, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON: one object, or one a line for a list
    #[arg(long, global = true, help_heading = "Global options")]
    json: bool,
    #[command(flatten)]
    state: StateLocation,
}

const AFTER_HELP: &str = "A file named `-` is standard input.
Exit status: 0 fine, 1 a check said no, 2 bad usage or input.";

/// What every subcommand is given beside its own arguments.
struct Context {
    out: Output,
    state: StateLocation,
}

fn main() -> ExitCode {
    let Cli { command, json, state } = Cli::parse();
    let mut cx = Context { out: Output::new(json), state };
    let ended = command.run(&mut cx);
    let flushed = cx.out.flush();
    match ended.and_then(|status| flushed.map(|()| status)) {
        Ok(Status::Fine) => ExitCode::SUCCESS,
        Ok(Status::No) => ExitCode::FAILURE,
        Err(failure) => failure.report(),
    }
}
