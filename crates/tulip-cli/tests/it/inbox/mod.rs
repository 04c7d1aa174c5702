//! `tulip serve` and `tulip token`, against holds that a real gate opened.

mod access;
mod api;
mod browser;
mod limits;
mod pages;
mod webhook;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use pollster::block_on;
use serde_json::{Value, json};
use tempfile::TempDir;
use tulip::State;
use tulip::admission::{ControlPolicy, GatedTool, gate_tool};
use tulip::core::tool::ToolKind;
use tulip::core::{
    Arguments, BoxFuture, Evidence, InvalidArguments, Outcome, Source, Tool, ToolContext, ToolSpec,
};

const POLICY: &str = r#"
[groups]
finance = ["alice", "bob"]

[actions.issue_refund]
labels = ["payment"]
secret = ["card"]

[[rule]]
name = "large-refunds"
action = "issue_refund"
verdict = "hold"
reason = "Refunds over $100 need finance."
approvers = ["finance"]

[[rule]]
name = "two-people"
action = "wire"
verdict = "hold"
approvers = ["finance"]
quorum = 2

[[rule]]
name = "mail"
action = "send_mail"
verdict = "allow"
"#;

const PROMPT: &str = "My order arrived <b>broken</b>.\nPlease refund it.";

/// Returns its arguments, so a result shows what ran. `send_mail` never reports back.
struct Echo(ToolSpec);

impl Tool for Echo {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn validate(&self, arguments: Arguments) -> Result<Arguments, InvalidArguments> {
        Ok(arguments)
    }

    fn call<'a>(&'a self, _: ToolContext<'a>, arguments: Arguments) -> BoxFuture<'a, Outcome> {
        Box::pin(std::future::ready(match &*self.0.name {
            "send_mail" => Outcome::InDoubt { id: None, reason: "connection reset".into() },
            _ => Outcome::done(arguments.as_value().to_string()),
        }))
    }
}

/// A state, and an agent's side of it.
struct World {
    dir: TempDir,
    state: State,
    policy: ControlPolicy,
}

impl World {
    fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("policy.toml"), POLICY).unwrap();
        let policy = ControlPolicy::load(dir.path().join("policy.toml")).unwrap();
        Self { state: State::open(dir.path()).unwrap(), dir, policy }
    }

    fn tool(&self, name: &str) -> GatedTool {
        let spec = ToolSpec::new(name, "", json!({"type": "object"}), ToolKind::Effect);
        gate_tool(Echo(spec), &self.state.gate(self.policy.clone()))
    }

    fn call(&self, name: &str, args: &Value) -> Outcome {
        let mut evidence = Evidence::new();
        evidence.push(Source::User, PROMPT);
        let mut cx = ToolContext::new("support-bot", "run-1");
        cx.evidence = Some(&evidence);
        block_on(self.tool(name).call(cx, Arguments::new(args).unwrap()))
    }

    /// The id under which a call waits.
    fn waiting(&self, name: &str, args: &Value) -> String {
        match self.call(name, args) {
            Outcome::Pending { id, .. } | Outcome::InDoubt { id: Some(id), .. } => id,
            other => panic!("expected it to wait, got {other:?}"),
        }
    }

    /// The arguments with which a call runs.
    fn ran(&self, name: &str, args: &Value) -> Value {
        match self.call(name, args) {
            Outcome::Done { output, .. } => output.parse().unwrap(),
            other => panic!("expected it to run, got {other:?}"),
        }
    }

    fn tulip(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tulip"));
        command.env_remove("TULIP_WEBHOOK_URL").env_remove("TULIP_WEBHOOK_SECRET");
        command.env("TULIP_STATE", self.dir.path()).arg("--json").args(args);
        command
    }

    /// The lines that a command prints.
    fn run(&self, args: &[&str]) -> Vec<Value> {
        let output = self.tulip(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout.lines().map(|line| line.unwrap().parse().unwrap()).collect()
    }

    fn token(&self, name: &str) -> String {
        self.run(&["token", "add", name])[0]["token"].as_str().unwrap().into()
    }

    fn serving(&self, args: &[&str]) -> Command {
        self.tulip(&[&["serve", "--listen", "127.0.0.1:0"], args].concat())
    }

    fn serve(&self) -> Server {
        Server::start(&mut self.serving(&[]))
    }

    /// The data of each record of this event.
    fn recorded(&self, event: &str) -> Vec<Value> {
        let records = self.state.trail().records().unwrap().map(Result::unwrap);
        records.filter(|record| record.event == event).map(|record| record.data).collect()
    }
}

struct Server {
    child: Child,
    address: String,
}

/// An HTTP request or response.
#[derive(Debug)]
struct Message {
    head: String,
    body: String,
}

impl Server {
    fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let mut server = Self { child, address: String::new() };
        let started: Value = line.unwrap().unwrap().parse().unwrap();
        server.address = started["listen"].as_str().unwrap().into();
        server
    }

    /// Sends `GET /path` or `POST /path`, with exactly these headers and a `Host` if they lack one.
    fn send(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Message {
        let host = [("Host", &*self.address)];
        let host = host.iter().filter(|_| headers.iter().all(|(name, _)| *name != "Host"));
        let mut text = format!("{request} HTTP/1.1\r\nContent-Length: {}\r\n", body.len());
        text.extend(host.chain(headers).map(|(name, value)| format!("{name}: {value}\r\n")));
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.write_all(format!("{text}\r\n{body}").as_bytes()).unwrap();
        Message::read(&stream)
    }

    fn api(&self, token: &str, request: &str, body: &str) -> (u16, Value) {
        let reply = self.send(request, &[("Authorization", &format!("Bearer {token}"))], body);
        (reply.status(), reply.body.parse().unwrap())
    }

    fn form(&self, path: &str, headers: &[(&str, &str)], fields: &[(&str, &str)]) -> Message {
        let encoded = reqwest::Url::parse_with_params("form:", fields).unwrap();
        let headers = [headers, &[("Content-Type", "application/x-www-form-urlencoded")]].concat();
        self.send(&format!("POST {path}"), &headers, encoded.query().unwrap())
    }

    fn sign_in(&self, token: &str) -> Session<'_> {
        let reply = self.form("/sign-in", &[], &[("token", token)]);
        let cookie = reply.header("set-cookie").split(';').next().unwrap().into();
        let root = reply.header("location").trim_end_matches('/').into();
        let mut session = Session { server: self, cookie, root, csrf: String::new() };
        session.csrf = session.get("/").between(r#"name="csrf" value=""#, "\"").into();
        session
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

struct Session<'a> {
    server: &'a Server,
    cookie: String,
    root: String,
    csrf: String,
}

impl Session<'_> {
    fn get(&self, path: &str) -> Message {
        self.server.send(&format!("GET {}{path}", self.root), &[("Cookie", &self.cookie)], "")
    }

    fn post(&self, path: &str, choice: &str, text: &str) -> Message {
        let fields = [("csrf", &*self.csrf), ("choice", choice), ("text", text)];
        self.server.form(&format!("{}{path}", self.root), &[("Cookie", &self.cookie)], &fields)
    }
}

impl Message {
    fn read(stream: impl Read) -> Self {
        let mut reader = BufReader::new(stream);
        let mut message = Self { head: String::new(), body: String::new() };
        while reader.read_line(&mut message.head).unwrap() > 2 {}
        let length = message.header("content-length").parse().unwrap();
        reader.take(length).read_to_string(&mut message.body).unwrap();
        message
    }

    fn status(&self) -> u16 {
        self.head.split(' ').nth(1).unwrap().parse().unwrap()
    }

    fn header(&self, name: &str) -> &str {
        let value = self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        value.unwrap_or_else(|| panic!("no {name} in {self:?}"))
    }

    fn between(&self, start: &str, end: &str) -> &str {
        let rest = self.body.split_once(start).unwrap_or_else(|| panic!("no {start} in {self:?}"));
        rest.1.split_once(end).unwrap().0
    }
}

/// Waits for something that the inbox does in its own time.
#[track_caller]
fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_mins(1);
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(Instant::now() < deadline, "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn refund(amount: u64) -> Value {
    json!({ "amount": amount })
}
