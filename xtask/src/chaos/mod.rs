//! Real workers pay a bank through gated agents while they are killed, raced and cut off from their
//! database. Then the bank's ledger, the store and the trail are compared.

mod audit;
mod bank;
mod forgetful;
mod worker;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::{Args, Subcommand, ValueEnum};
use tulip::audit::SigningKey;
use xtask::testbed::Postgres;

#[derive(Args)]
pub(crate) struct Options {
    /// Where the state is kept
    #[arg(long, value_enum, default_value = "sqlite")]
    store: BackEnd,
    /// How many times a worker is sent SIGKILL
    #[arg(long, default_value_t = 1000)]
    kills: u32,
    /// How many workers run at once
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u8).range(1..))]
    workers: u8,
    /// Chooses who is killed when, and what each worker picks up
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Makes the store drop every claim, to show that the audit then fails
    #[arg(long)]
    without_claims: bool,
    #[command(subcommand)]
    child: Option<Role>,
}

#[derive(Clone, Copy, ValueEnum)]
enum BackEnd {
    Sqlite,
    Postgres,
}

/// What this program does when the harness starts it as a child.
#[derive(Subcommand)]
enum Role {
    #[command(hide = true)]
    Bank { ledger: PathBuf },
    #[command(hide = true)]
    Worker { state: String, bank: u16, first_job: u64 },
}

const KILLS_PER_CRASH: u32 = 100;

pub(crate) async fn run(options: Options) -> Result<()> {
    match &options.child {
        Some(Role::Bank { ledger }) => bank::serve(ledger),
        Some(Role::Worker { state, bank, first_job }) => {
            let worker = worker::Worker::new(state, *bank, options.without_claims)?;
            worker.work(*first_job, options.seed).await
        }
        None => harness(&options).await,
    }
}

async fn harness(options: &Options) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let (ledger, key) = (directory.path().join("ledger"), directory.path().join("audit.key"));
    let public = SigningKey::load_or_generate(&key)?.public();
    let server = matches!(options.store, BackEnd::Postgres).then(Postgres::start).transpose()?;
    let state = server.as_ref().map_or(directory.path().display().to_string(), Postgres::url);

    let child = |seed: u64| -> Result<Command> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["chaos", "--seed", &seed.to_string()]).env("TULIP_SIGNING_KEY_FILE", &key);
        command.args(options.without_claims.then_some("--without-claims")).stdin(Stdio::piped());
        Ok(command)
    };
    let mut bank = Process(child(0)?.arg("bank").arg(&ledger).stdout(Stdio::piped()).spawn()?);
    let mut port = String::new();
    bank.0.stdout.take().map(|said| BufReader::new(said).read_line(&mut port)).transpose()?;
    // Each new worker starts a little further on, so that there is always both new and shared work.
    let worker = |seed, first_job: u64| -> Result<Process> {
        let arguments = ["worker", &state, port.trim(), &first_job.to_string()];
        Ok(Process(child(seed)?.args(arguments).spawn()?))
    };

    let mut random = fastrand::Rng::with_seed(options.seed);
    let workers = (0..options.workers).map(|_| worker(random.u64(..), 0));
    let (mut workers, mut crashes) = (workers.collect::<Result<Vec<_>>>()?, 0);
    for kill in 1..=options.kills {
        std::thread::sleep(Duration::from_millis(random.u64(..120)));
        let mut victim = workers.swap_remove(random.usize(..workers.len()));
        ensure!(victim.0.try_wait()?.is_none(), "a worker gave up by itself");
        drop(victim);
        workers.push(worker(random.u64(..), kill.into())?);
        if let Some(server) =
            server.as_ref().filter(|_| kill % KILLS_PER_CRASH == KILLS_PER_CRASH / 2)
        {
            server.crash()?;
            server.resume()?;
            crashes += 1;
        }
    }
    drop(workers);

    let mut last = worker(0, worker::DRAIN)?;
    // It ends when its input does, so that must stay open while it is waited for.
    let _input = last.0.stdin.take();
    ensure!(last.0.wait()?.success(), "the unfinished runs could not be finished");
    drop(bank);
    println!("{} workers, {} kills, {crashes} database crashes", options.workers, options.kills);
    audit::check(&ledger, &state, &key, public).await
}

/// A child that is sent SIGKILL when this is dropped.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.0.kill().and_then(|()| self.0.wait()));
    }
}

/// Ends this child when the harness is gone, however that happened.
fn die_with_parent() {
    std::thread::spawn(|| {
        drop(std::io::stdin().read_line(&mut String::new()));
        std::process::exit(1);
    });
}
