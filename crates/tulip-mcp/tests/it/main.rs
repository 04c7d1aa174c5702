//! The limits on what a client or a server may send. The facade tests the rest, behind a gate.
#![allow(clippy::unwrap_used, clippy::indexing_slicing, reason = "a test fails by panicking")]

use serde_json::{Map, Value, json};
use tokio::io::{
    AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, ReadHalf, WriteHalf, duplex, split,
};
use tulip_core::tool::read_tool;
use tulip_core::{Arguments, Outcome, Tool, ToolContext};
use tulip_mcp::{McpClient, McpServer};

const MESSAGE: usize = 16 << 20;

/// The test's end of a connection, a line at a time.
struct Wire(BufReader<DuplexStream>);

impl Wire {
    fn new() -> (Self, (ReadHalf<DuplexStream>, WriteHalf<DuplexStream>)) {
        let (ours, theirs) = duplex(1 << 16);
        (Self(BufReader::new(ours)), split(theirs))
    }

    async fn send(&mut self, message: impl ToString) {
        self.0.write_all((message.to_string() + "\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Option<Value> {
        (&mut self.0).lines().next_line().await.unwrap().map(|line| line.parse().unwrap())
    }

    /// Arguments are text, so that they may be anything.
    async fn call(&mut self, id: usize, tool: &str, arguments: &str) {
        let params = format!(r#"{{"name":"{tool}","arguments":{arguments}}}"#);
        self.send(format!(
            r#"{{"method":"tools/call","params":{params},"jsonrpc":"2.0","id":{id}}}"#
        ))
        .await;
    }
}

/// A session with a server whose `quick` answers at once and whose `endless` never does.
async fn session() -> Wire {
    let quick = read_tool("quick", "", async |_: Map<String, Value>| Ok("done"));
    let endless = read_tool("endless", "", async |_: Map<String, Value>| {
        Ok(std::future::pending::<String>().await)
    });
    let server = McpServer::builder("test").tool(quick).tool(endless).build().unwrap();
    let (mut wire, (read, write)) = Wire::new();
    tokio::spawn(async move { server.serve(read, write).await });
    let client = json!({"name": "test", "version": "1"});
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    wire.send(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})).await;
    wire.receive().await;
    wire
}

/// A client of a server that gives this result to each request but the handshake. Null is silence.
async fn client_of(mut result: impl FnMut(&Value) -> Value + Send + 'static) -> McpClient {
    let (mut wire, (read, write)) = Wire::new();
    tokio::spawn(async move {
        while let Some(request) = wire.receive().await {
            let (kind, body) = match request["method"].as_str().unwrap() {
                _ if request["id"].is_null() => continue,
                "server/discover" => ("error", json!({"code": -32601, "message": "unknown"})),
                "initialize" => {
                    let (offers, info) = (json!({"tools": {}}), json!({"name": "", "version": ""}));
                    let version = &request["params"]["protocolVersion"];
                    let hello = json!({"protocolVersion": version, "capabilities": offers, "serverInfo": info});
                    ("result", hello)
                }
                _ => ("result", result(&request)),
            };
            if body.is_null() {
                continue;
            }
            wire.send(json!({"jsonrpc": "2.0", "id": request["id"], kind: body})).await;
        }
    });
    McpClient::over("test", read, write).await.unwrap()
}

fn tool(name: impl ToString, description: &str) -> Value {
    json!({"name": name.to_string(), "description": description, "inputSchema": {"type": "object"}})
}

#[tokio::test]
async fn a_request_that_cannot_be_read_is_answered_with_its_fault_and_the_session_goes_on() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let mut wire = session().await;
    for (id, (value, said)) in (1..).zip([
        (nested(100), "nested"),
        (nested(100_000), "recursion limit"),
        (r#""half of \ud83d""#.into(), "hex escape"),
        ("1e999".into(), "out of range"),
        (format!("\"{}\"", "x".repeat(MESSAGE)), "over 16 MiB"),
        (json!(vec![0; 250_000]).to_string(), "more than 250,000 values"),
        (json!("\\\",".repeat(250_000)).to_string(), "done"),
    ]) {
        wire.call(id, "quick", &format!(r#"{{"a":{value}}}"#)).await;
        let reply = wire.receive().await.unwrap();
        assert!(reply["id"] == id && reply.to_string().contains(said), "{reply}");
    }
    let params = format!(r#"{{"id": 1, "a": "{}"}}"#, "x".repeat(MESSAGE));
    wire.send(format!(r#"{{"id": "first", "method": "ping", "params": {params}}}"#)).await;
    assert_eq!(wire.receive().await.unwrap()["id"], "first");
}

#[tokio::test]
async fn a_call_beyond_4096_at_once_is_refused() {
    let mut wire = session().await;
    for id in 1..=4097 {
        wire.call(id, "endless", "{}").await;
    }
    let message = "4096 calls are under way; this one was not run";
    assert_eq!(wire.receive().await.unwrap()["error"]["message"], message);
}

#[tokio::test]
async fn a_list_is_read_across_pages_of_any_name() {
    let client = client_of(|request| match request["params"]["cursor"].as_str() {
        None => json!({"tools": [tool("a", "")], "nextCursor": ""}),
        Some(_) => json!({"tools": [tool("b", "")]}),
    });
    let tools = client.await.tools().await.unwrap();
    assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool.spec().name)), ["a", "b"]);
}

#[tokio::test]
async fn a_list_that_never_ends_is_refused() {
    type Page = fn(&Value) -> Value;
    let pages: [(Page, _); 3] = [
        (|id| json!([tool(id, &"x".repeat(MESSAGE / 4))]), "together they are over 16 MiB"),
        (|_| json!([tool("a", "")]), "two of them are named \"a\""),
        (|_| json!([]), "past 10,000 pages"),
    ];
    for (page, cause) in pages {
        let client = client_of(move |it| json!({"tools": page(&it["id"]), "nextCursor": "more"}));
        let error = client.await.tools().await.unwrap_err().to_string();
        assert!(error.ends_with(cause), "{error}");
    }
}

#[tokio::test]
async fn an_answer_over_16_mib_leaves_its_call_in_doubt() {
    let client = client_of(|request| match request["method"] == "tools/list" {
        true => json!({"tools": [tool("a", "")]}),
        false => json!({"content": [{"type": "text", "text": "x".repeat(MESSAGE)}]}),
    });
    let tools = client.await.tools().await.unwrap();
    let outcome = tools[0].call(ToolContext::new("app", "test"), Arguments::default()).await;
    let reason = "the server's answer is over 16 MiB".into();
    assert_eq!(outcome, Outcome::InDoubt { id: None, reason });
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_is_given_up_on() {
    let (_silent, (read, write)) = Wire::new();
    let error = McpClient::over("test", read, write).await.unwrap_err().to_string();
    assert!(error.ends_with("the handshake within two minutes"), "{error}");
    let error = client_of(|_| Value::Null).await.tools().await.unwrap_err().to_string();
    assert!(error.ends_with("within 30 seconds"), "{error}");
}
