//! Measures Tulip beside its peers, and prints the table of `docs/performance.md`.

mod footprint;
mod gateway;
mod programs;
mod report;
mod rows;
mod worker;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use programs::Programs;
use report::{Figure, Measured};
use rows::{Clock, Program, Row};
use worker::Workers;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Runs only the rows whose id starts with one of these
    only: Vec<String>,
    /// Prints each row's id and work, and runs nothing
    #[arg(long)]
    list: bool,
    /// Runs the rows that compare a large input with a small one, instead of the usual rows
    #[arg(long)]
    wide: bool,
    /// Gives CPU time where the table has wall time, for use on a busy machine
    #[arg(long)]
    cpu: bool,
    /// Also writes every figure to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Gives each crate's dependency count and clean build time, instead of the rows
    #[arg(long)]
    crates: bool,
    /// Compares the embedded judge with PyTorch on these labelled claims, instead of the rows
    #[arg(long, value_name = "CLAIMS", num_args = 1..)]
    judge: Vec<PathBuf>,
}

/// The turns that each side takes, and the fewest that it takes when a row runs out of time.
const ROUNDS: usize = 15;
const MIN_ROUNDS: usize = 3;
const ROW_TIME: Duration = Duration::from_secs(10);

pub(crate) fn run(options: &Options) -> Result<()> {
    let is_wanted =
        |id: &str| options.only.is_empty() || options.only.iter().any(|it| id.starts_with(it));
    if options.crates {
        return footprint::run(is_wanted);
    }
    if !options.judge.is_empty() {
        print!("{}", programs::compare_judge(&options.judge)?);
        return Ok(());
    }
    let mut rows = if options.wide { rows::wide() } else { rows::usual() };
    rows.retain(|row| is_wanted(row.id));
    let has_gateway = !options.wide && is_wanted(gateway::ID);
    ensure!(has_gateway || !rows.is_empty(), "no row has such an id; `--list` gives them");
    if options.list {
        rows.iter().for_each(|row| println!("{:20} {}", row.id, row.work));
        if has_gateway {
            println!("{:20} The gateway's added time, and its memory", gateway::ID);
        }
        return Ok(());
    }

    let programs = Programs::install(&rows, has_gateway)?;
    let load = report::load();
    let mut results = Vec::new();
    for row in &rows {
        let clock = if options.cpu { Clock::Cpu } else { row.clock };
        let measured = measure(&programs, row, clock).with_context(|| format!("row {}", row.id))?;
        eprintln!("{}", measured.line(0));
        results.push(measured);
    }
    if has_gateway {
        results.extend(gateway::measure(&programs)?);
    }
    let machine = report::machine(&load);
    println!("{machine}\n\n{}", report::table(&results));
    if let Some(path) = &options.json {
        let all = serde_json::json!({"format": 1, "machine": machine, "rows": results});
        std::fs::write(path, format!("{all:#}\n"))?;
    }
    Ok(())
}

/// Lets the sides of a row take turns, so that both meet the same machine.
fn measure(programs: &Programs, row: &Row, clock: Clock) -> Result<Measured> {
    let sides = row.sides().map(|side| Workers::start(programs, side, clock));
    let mut sides = sides.collect::<Result<Vec<_>>>()?;
    let is_same_size =
        row.sides().all(|side| side.program != Program::Tulip || side.size == row.tulip.size);
    let began = Instant::now();
    for round in 0..ROUNDS {
        if round >= MIN_ROUNDS && began.elapsed() > ROW_TIME {
            break;
        }
        sides.iter_mut().try_for_each(Workers::take_turn)?;
        if let [ours, theirs] = sides.as_slice()
            && is_same_size
        {
            let (ours, theirs) = (&ours.answer, &theirs.answer);
            ensure!(ours == theirs, "the answers differ: {ours:?} beside {theirs:?}");
        }
    }
    let mut figures = sides.iter().map(|side| Figure::time(&side.seconds, side.peak_kib()));
    let tulip = figures.next().context("a row has a side")?;
    let beside = row.beside.as_ref().map(|(name, _)| *name).zip(figures.next());
    let (id, work, target, note) = (row.id, row.work, row.target, row.note);
    Ok(Measured { id, work, clock: Some(clock), tulip, beside, target, note })
}
