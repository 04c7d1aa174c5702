//! `tulip audit`.

mod keys;
mod show;
mod verify;

use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;

use tulip::audit::{AuditTrail, Record, Records, TrailError, Verified, Verifier};

use crate::failure::{Failure, Result, Status};
use crate::input::Input;
use crate::{Context, progress};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check a trail, and say what that does and does not prove
    Verify(verify::Args),
    /// Read a trail's records, with filters
    Show(show::Args),
    /// Print a trail's length and latest hash, to keep where its writer cannot reach
    Anchor(Which),
    /// Write the state's trail to standard output, as JSON Lines that verify
    Export,
    /// Make a signing key, and print its public half
    Keygen(keys::Keygen),
    /// Hand the signing of the state's trail over to a new key
    ///
    /// The old public key still verifies the whole trail. Programs that have the state open stop
    /// admitting until they are restarted.
    Rotate(keys::Rotate),
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        match self.command {
            Command::Verify(args) => return args.run(cx),
            Command::Show(args) => args.run(cx),
            Command::Anchor(which) => {
                let verified = which.trail(cx)?.verify(&Verifier::new()).map_err(failure)?;
                cx.out.json(&verified.anchor)
            }
            Command::Export => export(cx),
            Command::Keygen(args) => args.run(cx),
            Command::Rotate(args) => args.run(cx),
        }?;
        Ok(Status::Fine)
    }
}

#[derive(clap::Args)]
struct Which {
    /// The trail [default: the state's]
    file: Option<Input>,
}

enum Trail {
    /// It is only read, so a damaged one can be looked at and is never repaired.
    File(PathBuf),
    Stored(AuditTrail),
    Lines(Box<dyn BufRead + Send>),
}

type Last<'a> = Box<dyn Iterator<Item = Result<Record, TrailError>> + 'a>;

impl Which {
    fn trail(&self, cx: &Context) -> Result<Trail> {
        Ok(match &self.file {
            Some(input) => match input.path() {
                Some(path) if path.is_dir() => Trail::File(path.join("audit.jsonl")),
                Some(path) if path.is_file() => Trail::File(path.into()),
                _ => Trail::Lines(input.open()?),
            },
            None => match cx.state.directory()? {
                Some(directory) => Trail::File(directory.join("audit.jsonl")),
                None => Trail::Stored(cx.state.open()?.trail()),
            },
        })
    }
}

impl Trail {
    fn verify(self, verifier: &Verifier) -> Result<Verified, TrailError> {
        match self {
            Self::File(path) => {
                let _progress = progress::waiting("verifying");
                verifier.verify_file(path)
            }
            Self::Stored(trail) => verifier.verify(trail.export()?),
            Self::Lines(lines) => verifier.verify(lines),
        }
    }

    fn records(self) -> Result<Records, TrailError> {
        match self {
            Self::File(path) => Records::open(path),
            Self::Stored(trail) => trail.records(),
            Self::Lines(lines) => Ok(Records::new(lines)),
        }
    }

    /// Its last records, unless it can only be read from its start.
    fn last(&self, count: u64) -> Result<Option<Last<'_>>> {
        Ok(match self {
            Self::File(path) => Some(Box::new(Records::last(path, count).map_err(failure)?)),
            Self::Stored(trail) => {
                let length = pollster::block_on(trail.anchor())?.length;
                Some(Box::new(trail.records_after(length.saturating_sub(count))?))
            }
            Self::Lines(_) => None,
        })
    }
}

/// Whether a trail was read and found wanting, as against not being read.
fn is_unsound(error: &TrailError) -> bool {
    matches!(error, TrailError::Empty | TrailError::Broken { .. })
}

pub(crate) fn failure(error: TrailError) -> Failure {
    if is_unsound(&error) { Failure::refused(error) } else { Failure::input(error) }
}

fn export(cx: &mut Context) -> Result<()> {
    let mut lines = cx.state.open_existing()?.trail().export()?;
    if io::stdout().is_terminal() {
        return lines.lines().try_for_each(|line| cx.out.line(line?));
    }
    while let bytes @ [_, ..] = lines.fill_buf()? {
        let length = bytes.len();
        cx.out.verbatim(bytes)?;
        lines.consume(length);
    }
    Ok(())
}
