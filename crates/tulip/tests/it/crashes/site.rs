//! A state, a ledger of payments, and child processes that use them.

use std::fs::{self, OpenOptions};
use std::io::{BufRead, BufReader, Lines, Write, stdin};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::testbed::Postgres;
use serde_json::json;
use tulip::admission::{Admitted, Approvals};
use tulip::agent::{AgentError, AgentErrorKind};
use tulip::core::model::{Reply, Request, ToolCall};
use tulip::core::{BoxFuture, ManualClock, Message, Model, ModelError};
use tulip::prelude::*;

use crate::desk::{BYE, Refund, block_on, refund_policy};
use crate::watch::{Watch, Watched};

pub(super) struct Site {
    location: String,
    ledger: PathBuf,
    pub(super) clock: ManualClock,
    /// What the tool says when it is asked about a doubt.
    pub(super) finds: Option<Resolution>,
    watch: Watch,
    server: Option<Postgres>,
    _dir: Option<tempfile::TempDir>,
}

pub(super) fn refund(amount: u32) -> Action {
    Action::new("refund").args(&json!({ "amount": amount })).unwrap()
}

impl Site {
    fn at(location: String, ledger: PathBuf) -> Self {
        let (clock, watch) = Default::default();
        Self { location, ledger, clock, finds: None, watch, server: None, _dir: None }
    }

    pub(super) fn sqlite() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let site = Self::at(dir.path().to_str().unwrap().into(), dir.path().join("ledger"));
        Self { _dir: Some(dir), ..site }
    }

    #[cfg(feature = "postgres")]
    pub(super) fn postgres() -> Self {
        let server = Postgres::start().unwrap();
        Self { location: server.url(), server: Some(server), ..Self::sqlite() }
    }

    /// Crashes the server. SQLite has none, so its writes are made to fail.
    pub(super) fn take_database_away(&self) {
        self.server.as_ref().map_or_else(|| self.watch.fail(0, 9999), |it| it.crash().unwrap());
    }

    pub(super) fn bring_database_back(&self) {
        self.server.as_ref().map_or_else(|| self.watch.fail(0, 0), |it| it.resume().unwrap());
    }

    /// New connections each time, as another process would have.
    pub(super) fn state(&self) -> State {
        State::open(&self.location).unwrap()
    }

    pub(super) fn gate(&self) -> Gate {
        self.watch.gate_builder(&self.state()).clock(self.clock.clone()).build()
    }

    pub(super) fn approvals(&self) -> Approvals {
        self.gate().approvals()
    }

    pub(super) fn agent(&self) -> Agent {
        self.agent_stopping_at("never")
    }

    fn agent_stopping_at(&self, point: &str) -> Agent {
        let (ledger, point) = (self.ledger.clone(), point.to_owned());
        let tool = effect_tool("refund", "", async move |refund: Refund, _| {
            wait_if(point == "start");
            book(&ledger, refund.amount);
            wait_if(point == "paid");
            Ok(())
        });
        let finds = self.finds.clone();
        let tool = tool.reconcile_with(async move |_, _| Ok(finds.ok_or("it cannot tell")?));
        let agent = Agent::builder(Refunder).tool(gate_tool(tool, &self.gate()));
        let store = Watched(self.watch.clone(), self.state().store());
        agent.store(store).clock(self.clock.clone()).build().unwrap()
    }

    pub(super) fn pay(&self, action: Action) -> Result<Admitted<()>, AdmissionError> {
        self.pay_through(&self.gate(), action)
    }

    fn pay_through(&self, gate: &Gate, action: Action) -> Result<Admitted<()>, AdmissionError> {
        gate.admit_sync(action, |permit| {
            self.book(permit.action().arg("amount")?);
            Ok(())
        })
    }

    /// Gives the length of the ledger.
    pub(super) fn book(&self, amount: u32) -> usize {
        book(&self.ledger, amount);
        self.paid().len()
    }

    pub(super) fn paid(&self) -> Vec<u32> {
        let ledger = fs::read_to_string(&self.ledger).unwrap_or_default();
        ledger.lines().map(|line| line.parse().unwrap()).collect()
    }

    /// Starts a child that waits at the starting line.
    fn spawn(&self, task: &str) -> Worker {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([
            "--exact",
            "crashes::site::a_child_does_the_task_that_it_is_given",
            "--no-capture",
        ]);
        command.env("TULIP_TEST_TASK", json!([self.location, self.ledger, task]).to_string());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(child.stdout.take().unwrap()).lines();
        Worker { child, said }
    }

    /// Starts the tasks at one moment, each in its own process, and gives what each said.
    pub(super) fn race(&self, tasks: &[String]) -> Vec<String> {
        let mut workers = Vec::from_iter(tasks.iter().map(|task| self.spawn(task)));
        workers.iter_mut().for_each(|worker| assert_eq!(worker.hear(), "waiting"));
        workers.iter_mut().for_each(Worker::go_on);
        workers.iter_mut().map(Worker::hear).collect()
    }

    /// Runs a task as far as the point that it names.
    pub(super) fn stop_at(&self, task: &str) -> Worker {
        let mut worker = self.spawn(task);
        worker.hear();
        worker.go_on();
        assert_eq!(worker.hear(), "waiting");
        worker
    }

    pub(super) fn kill(&self, task: &str) {
        drop(self.stop_at(task));
    }
}

/// A child process. Dropping it sends SIGKILL.
pub(super) struct Worker {
    child: Child,
    said: Lines<BufReader<ChildStdout>>,
}

impl Worker {
    fn hear(&mut self) -> String {
        self.said.find_map(|line| Some(line.unwrap().split_once("child: ")?.1.to_owned())).unwrap()
    }

    fn go_on(&mut self) {
        writeln!(self.child.stdin.as_ref().unwrap()).unwrap();
    }

    pub(super) fn finish(mut self) -> String {
        self.go_on();
        self.hear()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn wait_if(is_here: bool) {
    if is_here {
        println!("child: waiting");
        stdin().read_line(&mut String::new()).unwrap();
    }
}

fn book(ledger: &Path, amount: u32) {
    let mut file = OpenOptions::new().append(true).create(true).open(ledger).unwrap();
    file.write_all(format!("{amount}\n").as_bytes()).unwrap();
}

/// This is also the body of every child: the test binary runs itself with a task to do.
#[test]
fn a_child_does_the_task_that_it_is_given() {
    let Ok(given) = std::env::var("TULIP_TEST_TASK") else {
        let site = Site::sqlite();
        assert_eq!(site.race(&["run 7 never".into()]), ["answered"]);
        return assert_eq!(site.paid(), [7]);
    };
    let (location, ledger, task): (String, PathBuf, String) = serde_json::from_str(&given).unwrap();
    let site = Site::at(location, ledger);
    let said = match Vec::from_iter(task.split(' '))[..] {
        [verb, amount] => {
            let limit = Limit::sum("total", 100, |action| action.arg("amount")).label("limited");
            let gate = site.state().gate(refund_policy().limit(limit).build().unwrap());
            let action = match (verb, refund(amount.parse().unwrap())) {
                ("once", action) => action.once(amount),
                ("limited", action) => action.label("limited"),
                (_, action) => action,
            };
            wait_if(true);
            match site.pay_through(&gate, action) {
                Err(AdmissionError::Unavailable(error)) => panic!("{error}"),
                _ => "done",
            }
        }
        [verb, run, point] => {
            let (agent, write) = (site.agent_stopping_at(point), point.parse().ok());
            site.watch.before_write(move |count| wait_if(Some(count) == write));
            wait_if(true);
            let input = if verb == "run" { Input::start(run, run) } else { Input::resume(run) };
            match block_on(agent.run(input)) {
                Ok(result) => result.answer().map_or("unanswered", |_| "answered"),
                Err(AgentError { kind: AgentErrorKind::Busy, .. }) => "busy",
                Err(error) => panic!("{error}"),
            }
        }
        _ => panic!("unknown task {task}"),
    };
    println!("child: {said}");
}

/// Refunds the amount that it is prompted with, and then ends. It keeps no state.
struct Refunder;

impl Model for Refunder {
    fn provider(&self) -> &str {
        "test"
    }

    fn name(&self) -> &str {
        "refunder"
    }

    fn complete<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        Box::pin(std::future::ready(Ok(match request.messages {
            [Message::User(amount)] => {
                Reply::calls([ToolCall::new("1", "refund", format!(r#"{{"amount": {amount}}}"#))])
            }
            _ => Reply::text(BYE),
        })))
    }
}
