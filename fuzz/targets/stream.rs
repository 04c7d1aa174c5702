//! Serves a reply to a provider's client from loopback, whole and then in pieces. The input's first
//! byte chooses the provider and the content type, and the rest is the body.
#![no_main]

use std::io;
use std::sync::{LazyLock, Mutex};

use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tulip::core::model::{Message, ModelErrorKind, Reply, Request, ToolResult};
use tulip::core::tool::ToolKind;
use tulip::core::{Model, ModelError, ToolSpec};
use tulip::models::{Anthropic, Compatible, HttpModel, ModelBuilder, OpenAi};
use tulip_fuzz::Input;

/// What the server answers every request with.
static RESPONSE: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static CLIENTS: LazyLock<(Runtime, [HttpModel; 3])> = LazyLock::new(start);

libfuzzer_sys::fuzz_target!(|input: Input| {
    let mut input = input;
    let longest = 1 << input.pick(9);
    let sizes: [usize; 16] = std::array::from_fn(|_| 1 + input.pick(longest));
    let Some((&choice, body)) = input.bytes.split_first() else { return };
    let model = &CLIENTS.1[usize::from(choice) % 3];
    let is_stream = choice % 6 < 3;
    let mut messages = vec![Message::user("Hello")];

    prepare(is_stream, body, &[usize::MAX]);
    let whole = ask(model, &messages);
    prepare(is_stream, body, &sizes);
    assert_eq!(ask(model, &messages), whole, "in pieces of {sizes:?}");

    // The next request is written from this reply.
    if let (_, Ok(Reply { message, .. })) = whole {
        messages.push(Message::Assistant(message.clone()));
        messages.extend(message.calls.into_iter().map(|call| {
            Message::Tool(ToolResult { call_id: call.id, content: "ok".into(), is_error: false })
        }));
        prepare(is_stream, b"", &sizes);
        drop(ask(model, &messages));
    }
});

/// The text that was streamed, and the reply.
fn ask(model: &HttpModel, messages: &[Message]) -> (String, Result<Reply, ModelError>) {
    let tools = [ToolSpec::new("get_weather", "", json!({"type": "object"}), ToolKind::Read)];
    let request = Request { messages, tools: &tools, ..Request::default() };
    let mut said = String::new();
    let mut reply = CLIENTS.0.block_on(model.stream(request, &mut |text| said += text));
    if let Err(error) = &reply {
        assert!(error.status.is_some() || error.kind != ModelErrorKind::Connection, "{error}");
    }
    // A call that came with no id is given a random one.
    for call in reply.iter_mut().flat_map(|reply| &mut reply.message.calls) {
        if call.id.len() == 20 && call.id.starts_with("call") {
            call.id = "call".into();
        }
    }
    (said, reply)
}

/// Each piece is an HTTP chunk, which the client reads apart however the packets fall.
fn prepare(is_stream: bool, mut body: &[u8], sizes: &[usize]) {
    let kind = if is_stream { "text/event-stream" } else { "application/json" };
    let head = format!("HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ntransfer-encoding: chunked\r\n");
    let mut response = Vec::from(head + "\r\n");
    for &size in sizes.iter().cycle() {
        let piece = body.split_off(..size.min(body.len())).unwrap();
        response.extend([format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
        if piece.is_empty() {
            break;
        }
    }
    *RESPONSE.lock().unwrap() = response;
}

fn start() -> (Runtime, [HttpModel; 3]) {
    /// The address and key are given, so neither the environment nor a default is used.
    fn at<P>(url: &str, builder: ModelBuilder<P>) -> HttpModel {
        builder.base_url(url).api_key("placeholder").max_retries(0).build().unwrap()
    }

    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    runtime.spawn(async move {
        loop {
            tokio::spawn(serve(listener.accept().await.unwrap().0));
        }
    });
    let models = [
        at(&url, Anthropic::builder("model")),
        at(&url, Compatible::builder("model")),
        at(&url, OpenAi::builder("model")),
    ];
    (runtime, models)
}

async fn serve(socket: TcpStream) -> io::Result<()> {
    socket.set_nodelay(true)?;
    // Closed connections would otherwise use up the machine's ports.
    socket.set_zero_linger()?;
    let (mut socket, mut length) = (BufReader::new(socket), 0);
    loop {
        let mut line = String::new();
        if socket.read_line(&mut line).await? == 0 {
            return Ok(());
        } else if let Some(stated) = line.strip_prefix("content-length:") {
            length = stated.trim().parse().unwrap();
        } else if line == "\r\n" {
            socket.read_exact(&mut vec![0; length]).await?;
            let response = RESPONSE.lock().unwrap().clone();
            socket.write_all(&response).await?;
        }
    }
}
