//! An HTTP server on loopback that controls every byte of its responses.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Debug, Clone)]
pub(crate) struct Received {
    pub(crate) path: String,
    pub(crate) headers: HashMap<String, String>,
    pub(crate) text: String,
    pub(crate) body: Value,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Clean,
    /// The connection closes in the middle of the body.
    Broken,
    /// The body never ends.
    Stalled,
    /// The connection closes before a response.
    Hangup,
    /// No response comes.
    Silent,
}

#[derive(Debug, Clone)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) body: String,
    /// The sizes of the body's pieces, over and over. The client reads each piece on its own.
    pub(crate) pieces: Vec<usize>,
    pub(crate) ending: Ending,
}

impl Answer {
    pub(crate) fn json(status: u16, body: impl ToString) -> Self {
        let headers = vec![("content-type", "application/json".into())];
        Self {
            status,
            headers,
            body: body.to_string(),
            pieces: vec![usize::MAX],
            ending: Ending::Clean,
        }
    }

    pub(crate) fn stream(body: impl ToString) -> Self {
        let headers = vec![("content-type", "text/event-stream; charset=utf-8".into())];
        Self { headers, pieces: vec![7, 1, 61], ..Self::json(200, body) }
    }

    pub(crate) fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let frame = |event: Value| match event["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {event}\n\n"),
            None => format!("data: {event}\n\n"),
        };
        Self::stream(events.into_iter().map(frame).collect::<String>())
    }

    pub(crate) fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub(crate) fn ending(self, ending: Ending) -> Self {
        Self { ending, ..self }
    }
}

pub(crate) struct Server {
    pub(crate) url: String,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    /// It serves until the test's runtime ends.
    pub(crate) async fn start(
        mut answer: impl FnMut(&Received) -> Answer + Send + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let received = Arc::<Mutex<Vec<Received>>>::default();
        let log = received.clone();
        tokio::spawn(async move {
            while let Ok((mut socket, _)) = listener.accept().await {
                let Some(request) = read(&mut socket).await else { continue };
                let answer = answer(&request);
                log.lock().push(request);
                tokio::spawn(write(socket, answer));
            }
        });
        Self { url, received }
    }

    /// Gives these answers in turn, and then the last one again. Each asks for a retry to come at
    /// once, so that tests do not wait.
    pub(crate) async fn giving(answers: impl IntoIterator<Item = Answer>) -> Self {
        let mut answers: Vec<_> = answers.into_iter().collect();
        Self::start(move |_| {
            let answer = if answers.len() > 1 { answers.remove(0) } else { answers[0].clone() };
            answer.header("retry-after-ms", "0")
        })
        .await
    }

    pub(crate) fn received(&self) -> Vec<Received> {
        self.received.lock().clone()
    }

    pub(crate) fn last(&self) -> Received {
        self.received().pop().unwrap()
    }
}

async fn read(socket: &mut TcpStream) -> Option<Received> {
    let mut bytes = Vec::new();
    while socket.read_buf(&mut bytes).await.ok()? > 0 {
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(start) = head.parse(&bytes).ok()? else { continue };
        let headers: HashMap<_, _> = (head.headers.iter())
            .map(|header| {
                (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into())
            })
            .collect::<HashMap<String, String>>();
        if bytes.len() - start == headers["content-length"].parse::<usize>().unwrap() {
            let text = String::from_utf8(bytes[start..].to_vec()).unwrap();
            let body = text.parse().unwrap();
            return Some(Received { path: head.path?.into(), headers, text, body });
        }
    }
    None
}

async fn write(mut socket: TcpStream, answer: Answer) -> io::Result<()> {
    if !matches!(answer.ending, Ending::Hangup | Ending::Silent) {
        let mut out = format!("HTTP/1.1 {} Mock\r\n", answer.status);
        out.extend(answer.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        let mut out =
            (out + "connection: close\r\ntransfer-encoding: chunked\r\n\r\n").into_bytes();
        let (mut rest, mut sizes) = (answer.body.as_bytes(), answer.pieces.iter().cycle());
        while !rest.is_empty() {
            let piece = rest.split_off(..rest.len().min(*sizes.next().unwrap())).unwrap();
            out.extend([format!("{:x}\r\n", piece.len()).as_bytes(), piece, b"\r\n"].concat());
        }
        if answer.ending == Ending::Clean {
            out.extend(b"0\r\n\r\n");
        }
        socket.write_all(&out).await?;
    }
    if matches!(answer.ending, Ending::Stalled | Ending::Silent) {
        socket.read_u8().await?;
    }
    Ok(())
}
