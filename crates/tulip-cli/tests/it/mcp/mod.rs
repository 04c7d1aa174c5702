//! `tulip mcp`, `policy init`, `run` and `resume`, as processes.

mod bank;
mod gateway;
mod peers;
mod run;

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Output, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use bank::Bank;
use serde_json::{Value, json};

/// A directory with a state and a policy in it.
struct Site(tempfile::TempDir);

impl Site {
    fn new(policy: &str) -> Self {
        let site = Self(tempfile::tempdir().unwrap());
        fs::write(site.path("policy.toml"), policy).unwrap();
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The command, with none of this machine's keys or proxies. `words` are split at spaces.
    fn tulip(&self, words: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_tulip"), words)
    }

    fn command(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command.args(words.split_whitespace()).current_dir(self.0.path()).stdin(Stdio::null());
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("TULIP_STATE", self.path("state")).env("XDG_STATE_HOME", self.path("own"));
        command
    }

    fn waiting(&self) -> Vec<Value> {
        let listed = self.tulip("approvals list --json").output().unwrap();
        listed.stdout.lines().map(|line| line.unwrap().parse().unwrap()).collect()
    }

    /// The id of the one thing that waits, once there is one with this status.
    fn awaits(&self, status: &str) -> String {
        let found = eventually(|| self.waiting().into_iter().find(|it| it["status"] == status));
        found["id"].as_str().unwrap().into()
    }

    fn approve(&self) {
        succeeds(self.tulip("approvals approve --as alice").arg(self.awaits("pending")));
    }

    fn gateway(&self, options: &str, bank: &Bank) -> Gateway {
        Gateway::start(self.tulip(&format!("mcp --policy policy.toml {options} -- {}", bank.url)))
    }
}

fn succeeds(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

/// What a command says as it ends with bad usage or input.
fn complaint(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert_eq!((status.code(), &*stdout), (Some(2), &b""[..]));
    String::from_utf8(stderr).unwrap()
}

/// The one JSON object that a command prints, whatever its exit status.
fn report(command: &mut Command) -> Value {
    let Output { stdout, stderr, .. } = command.arg("--json").output().unwrap();
    serde_json::from_slice(&stdout)
        .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&stderr)))
}

fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < Duration::from_mins(1), "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

/// A process that is killed when the test ends, however it ends.
struct Running(Child);

impl Running {
    fn terminate(&mut self) -> Option<i32> {
        succeeds(Command::new("sh").arg("-c").arg(format!("kill -TERM {}", self.0.id())));
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop((self.0.kill(), self.0.wait()));
    }
}

/// A gateway, and the client's end of its pipes.
struct Gateway {
    process: Running,
    replies: BufReader<ChildStdout>,
}

impl Gateway {
    fn start(mut command: Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut gateway = Self { process: Running(process), replies };
        gateway.send("tools/list", json!({}));
        gateway.result();
        gateway
    }

    fn send(&mut self, method: &str, mut params: Value) {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientCapabilities": {},
        });
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.process
            .0
            .stdin
            .as_ref()
            .unwrap()
            .write_all(format!("{request}\n").as_bytes())
            .unwrap();
    }

    fn result(&mut self) -> Value {
        let line = (&mut self.replies).lines().next().unwrap().unwrap();
        line.parse::<Value>().unwrap().get("result").unwrap_or_else(|| panic!("{line}")).clone()
    }

    fn start_paying(&mut self, bill: u32) {
        self.send("tools/call", json!({"name": "pay", "arguments": {"bill": bill}}));
    }

    fn text(&mut self) -> String {
        self.result()["content"][0]["text"].as_str().unwrap().into()
    }

    fn pay(&mut self, bill: u32) -> String {
        self.start_paying(bill);
        self.text()
    }
}

const ALLOW: &str = "default = 'allow'";
