//! The MCP gateway, with the test playing both the client and the server, message by message.

mod doubts;
mod holds;
mod passing;
mod serving;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, duplex, split};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinHandle;
use tulip::admission::Hold;
use tulip::mcp::{McpClient, McpError, McpServer};
use tulip::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Era {
    Initialize,
    Discover,
}

const ERAS: [(Era, Era); 4] = [
    (Era::Initialize, Era::Initialize),
    (Era::Initialize, Era::Discover),
    (Era::Discover, Era::Initialize),
    (Era::Discover, Era::Discover),
];

/// One end of a connection. Dropping it closes the connection.
struct End {
    outgoing: UnboundedSender<Value>,
    incoming: UnboundedReceiver<Value>,
}

impl End {
    /// `answer` deals with the messages that the test does not want to see.
    fn new(
        mut answer: impl FnMut(&Value) -> Option<Value> + Send + 'static,
    ) -> (Self, DuplexStream) {
        let (near, far) = duplex(1 << 16);
        let ((outgoing, mut queued), (received, incoming)) =
            (unbounded_channel(), unbounded_channel());
        tokio::spawn(async move {
            let (read, mut write) = split(near);
            let mut lines = BufReader::new(read).lines();
            loop {
                let message = tokio::select! {
                    message = queued.recv() => message,
                    line = lines.next_line() => {
                        let Ok(Some(line)) = line else { return };
                        let message = serde_json::from_str(&line).unwrap();
                        let answer = answer(&message);
                        if answer.is_none() {
                            drop(received.send(message));
                            continue;
                        }
                        answer
                    }
                };
                let Some(mut message) = message else { return };
                if !message.is_null() {
                    message["jsonrpc"] = "2.0".into();
                    drop(write.write_all(format!("{message}\n").as_bytes()).await);
                }
            }
        });
        (Self { outgoing, incoming }, far)
    }

    fn send(&self, message: Value) {
        self.outgoing.send(message).unwrap();
    }

    async fn next(&mut self) -> Value {
        let next = tokio::time::timeout(Duration::from_mins(10), self.incoming.recv());
        next.await.ok().flatten().unwrap_or_else(|| panic!("no message came"))
    }

    /// Time is paused, so a sleep ends only when everything else has come to rest.
    async fn hears_nothing(&mut self) -> bool {
        tokio::time::sleep(Duration::from_secs(2)).await;
        self.incoming.is_empty()
    }
}

fn pay() -> Value {
    json!({
        "name": "pay",
        "title": "Pay",
        "description": "Pays a bill.",
        "inputSchema": {"type": "object", "properties": {"bill": {"type": "integer"}}, "required": ["bill"]},
        "outputSchema": {"type": "object"},
        "annotations": {"readOnlyHint": true, "idempotentHint": true},
        "_meta": {"team": "billing"},
    })
}

fn paid() -> Value {
    json!({"content": [{"type": "text", "text": "paid"}], "structuredContent": {"receipt": 7}})
}

/// The server behind the gateway.
struct Server {
    end: End,
    tools: Arc<Mutex<Vec<Value>>>,
}

impl Server {
    async fn start(name: &str, era: Era, tools: Vec<Value>) -> (Self, McpClient) {
        let tools = Arc::new(Mutex::new(tools));
        let listed = tools.clone();
        let (end, stream) = End::new(move |request| {
            let (id, params) = (&request["id"], &request["params"]);
            let capabilities = json!({"tools": {"listChanged": true}, "resources": {}});
            let result = match request["method"].as_str()? {
                "server/discover" if era == Era::Initialize => {
                    return Some(json!({"id": id, "error": {"code": -32601, "message": "no"}}));
                }
                "server/discover" => json!({
                    "resultType": "complete", "supportedVersions": ["2026-07-28"], "ttlMs": 0,
                    "cacheScope": "private", "capabilities": capabilities, "instructions": "Pay on time.",
                }),
                "initialize" => {
                    assert_eq!(params["capabilities"], json!({}));
                    json!({
                        "protocolVersion": "2025-11-25", "capabilities": capabilities,
                        "serverInfo": {"name": "bank", "version": "1"}, "instructions": "Pay on time.",
                    })
                }
                "notifications/initialized" => return Some(Value::Null),
                "subscriptions/listen" => {
                    return Some(
                        json!({"method": "notifications/subscriptions/acknowledged", "params": {
                            "_meta": {"io.modelcontextprotocol/subscriptionId": id},
                            "notifications": params["notifications"],
                        }}),
                    );
                }
                // One tool a page.
                "tools/list" => {
                    let page = params["cursor"].as_str().map_or(0, |cursor| cursor.len() + 1);
                    let tools = listed.lock().unwrap();
                    let next = (page + 1 < tools.len()).then(|| "x".repeat(page));
                    json!({"tools": [tools[page]], "nextCursor": next, "ttlMs": 600_000})
                }
                _ => return None,
            };
            Some(json!({"id": id, "result": result}))
        });
        let (read, write) = split(stream);
        (Self { end, tools }, McpClient::over(name, read, write).await.unwrap())
    }

    /// Answers the next call, and gives its parameters.
    async fn answer(&mut self, result: Value) -> Value {
        let call = self.end.next().await;
        self.end.send(json!({"id": call["id"], "result": result}));
        call["params"].clone()
    }
}

/// The client in front of it.
struct Client {
    end: End,
    era: Era,
    requests: u64,
    greeting: Value,
    served: JoinHandle<Result<(), McpError>>,
}

impl Client {
    async fn start(server: McpServer, era: Era) -> Self {
        let (end, stream) = End::new(|_| None);
        let (read, write) = split(stream);
        let served = tokio::spawn(async move { server.serve(read, write).await });
        let mut client = Self { end, era, requests: 0, greeting: Value::Null, served };
        let hello = json!({
            "protocolVersion": "2025-11-25", "capabilities": {"roots": {"listChanged": true}},
            "clientInfo": {"name": "test", "version": "1"},
        });
        match era {
            Era::Initialize => client.request("initialize", hello),
            Era::Discover => client.request("server/discover", json!({})),
        };
        client.greeting = client.result().await;
        if era == Era::Initialize {
            client.end.send(json!({"method": "notifications/initialized"}));
        }
        client
    }

    fn request(&mut self, method: &str, mut params: Value) -> u64 {
        if self.era == Era::Discover {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = "2026-07-28".into();
            meta["io.modelcontextprotocol/clientCapabilities"] = json!({"roots": {}});
        }
        self.requests += 1;
        self.end.send(json!({"id": self.requests, "method": method, "params": params}));
        self.requests
    }

    fn pay(&mut self, bill: u32) -> u64 {
        self.request("tools/call", json!({"name": "pay", "arguments": {"bill": bill}}))
    }

    fn cancel(&self, id: u64) {
        self.end.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    }

    async fn result(&mut self) -> Value {
        let mut reply = self.end.next().await;
        let result = reply["result"].as_object_mut();
        let result = result.unwrap_or_else(|| panic!("it is not a result"));
        result.remove("resultType");
        result.clone().into()
    }

    /// The text of the next result, which must be an error with no data.
    async fn error_text(&mut self) -> String {
        let result = self.result().await;
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
        result["content"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["text"].as_str().unwrap())
            .collect()
    }
}

struct Rig {
    client: Client,
    server: Server,
    gate: Gate,
}

impl Rig {
    async fn new(verdict: Verdict) -> Self {
        Self::start(&gate(verdict), (Era::Discover, Era::Initialize), "bank", pay()).await
    }

    async fn start(gate: &Gate, (near, far): (Era, Era), name: &str, tool: Value) -> Self {
        let (server, upstream) = Server::start(name, far, vec![tool]).await;
        let gateway = tulip::gateway(&upstream, gate).await.unwrap().build().unwrap();
        Self { client: Client::start(gateway, near).await, server, gate: gate.clone() }
    }

    /// The one hold that waits, once the call has got that far.
    async fn hold(&self) -> Hold {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let [hold] = self.gate.approvals().pending().await.unwrap().try_into().unwrap();
        hold
    }

    async fn approve(&self) {
        self.gate.approvals().approver("alice").approve(&self.hold().await.id).await.unwrap();
    }
}

fn gate(verdict: Verdict) -> Gate {
    let policy = ControlPolicy::builder().otherwise(verdict).build().unwrap();
    Gate::builder(policy).store(MemoryStore::new()).trail(AuditTrail::in_memory()).build()
}

fn gate_from(policy: &str) -> Gate {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, policy).unwrap();
    Gate::builder(ControlPolicy::load(&file).unwrap()).store(MemoryStore::new()).build()
}

const PAY_ONCE: &str = "default = 'allow'\n[actions.pay]\nonce = 'args.bill'";
