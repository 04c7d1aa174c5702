//! What `tulip mcp` adds to a call, and its memory when idle.
//!
//! This program is also the server, which echoes at once. Calls to it, direct and through gateways,
//! take turns, so that all see the same machine. The state is under `TMPDIR`: on a file system in
//! memory a sync costs nothing, which leaves the gateway's own share.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Instant;
use std::{env, fs, io};

use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const POLICY: &str = "[actions.read]\nread_only = true\n\
    [[rule]]\nname = 'r'\naction = '*'\nwhen = 'args.n >= 0'\nverdict = 'allow'";

fn main() -> Result<()> {
    if env::args().any(|argument| argument == "serve") {
        return serve();
    }
    let (directory, this) = (tempfile::tempdir()?, env::current_exe()?);
    fs::write(directory.path().join("policy.toml"), POLICY)?;
    let mut gateway = Command::new(env!("CARGO_BIN_EXE_tulip"));
    gateway.args(["mcp", "--state", "state", "--policy", "policy.toml", "--"]).arg(&this);
    let mut direct = Peer::start(Command::new(&this).arg("serve"))?;
    let started = Instant::now();
    let mut gateway = Peer::start(gateway.arg("serve").current_dir(&directory))?;
    // The rest is pages of the program's file, which all gateways share.
    let (time, own) = (started.elapsed(), gateway.memory("RssAnon:"));
    println!("ready in {time:.1?}, with {} resident, {own} its own", gateway.memory("VmRSS:"));

    println!("median µs    direct      read    effect");
    for (bytes, calls) in [(100, 5000), (10_000, 1000), (1_000_000, 50)] {
        let mut times = [(); 3].map(|()| Vec::new());
        for n in 0..calls {
            let call =
                |name| json!({"name": name, "arguments": {"n": n, "text": "x".repeat(bytes)}});
            let [plain, read, effect] = &mut times;
            plain.push(direct.time("tools/call", call("read"))?);
            read.push(gateway.time("tools/call", call("read"))?);
            effect.push(gateway.time("tools/call", call("effect"))?);
        }
        let [plain, read, effect] = times.map(|mut times| *times.select_nth_unstable(calls / 2).1);
        println!(
            "{bytes:>7} B {plain:>9} {read:>9} {effect:>9}    {} resident",
            gateway.memory("VmRSS:")
        );
    }
    for mut peer in [direct, gateway] {
        peer.process.wait()?;
    }
    Ok(())
}

struct Peer {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Peer {
    fn start(command: &mut Command) -> Result<Self> {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(process.stdout.take().ok_or("no pipe")?);
        let (mut peer, client) =
            (Self { process, replies }, json!({"name": "bench", "version": "1"}));
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
        peer.time("initialize", hello)?;
        peer.time("tools/list", json!({}))?;
        Ok(peer)
    }

    fn time(&mut self, method: &str, params: Value) -> Result<u128> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let (request, mut reply) = (format!("{request}\n"), String::new());
        let started = Instant::now();
        self.process.stdin.as_mut().ok_or("no pipe")?.write_all(request.as_bytes())?;
        self.replies.read_line(&mut reply)?;
        let time = started.elapsed().as_micros();
        match reply.contains("\"result\"") && !reply.contains("\"isError\":true") {
            true => Ok(time),
            false => Err(reply.into()),
        }
    }

    /// Known on Linux only.
    fn memory(&self, field: &str) -> String {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()));
        let status = status.unwrap_or_default();
        status.lines().find_map(|line| line.strip_prefix(field)).unwrap_or("?").trim().into()
    }
}

fn serve() -> Result<()> {
    let properties = json!({"n": {"type": "integer"}, "text": {"type": "string"}});
    let schema = json!({"type": "object", "properties": properties, "required": ["n", "text"]});
    let tools = ["read", "effect"].map(|name| json!({"name": name, "inputSchema": schema}));
    for line in io::stdin().lines() {
        let request: Value = line?.parse()?;
        let (Some(id), Some(method)) = (request.get("id"), request.get("method")) else { continue };
        let (key, answer) = match method.as_str() {
            Some("initialize") => {
                let (capabilities, info) =
                    (json!({"tools": {}}), json!({"name": "echo", "version": "1"}));
                let version = "2025-11-25";
                (
                    "result",
                    json!({"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}),
                )
            }
            Some("tools/list") => ("result", json!({"tools": tools})),
            Some("tools/call") => {
                let text = request.pointer("/params/arguments/text");
                ("result", json!({"content": [{"type": "text", "text": text}]}))
            }
            _ => ("error", json!({"code": -32601, "message": "unknown"})),
        };
        let reply = format!("{}\n", json!({"jsonrpc": "2.0", "id": id, key: answer}));
        io::stdout().write_all(reply.as_bytes())?;
    }
    Ok(())
}
