//! Reads a client's messages, and holds back those that must not reach rmcp's parser.
//!
//! rmcp drops a request that it cannot parse, which would leave the client waiting for ever, and it
//! builds a tree of any size.

use std::io::{self, Cursor};

use futures_util::stream;
use rmcp::model::RequestId;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::sync::mpsc;
use tokio_util::io::StreamReader;
use tulip_core::Arguments;

use super::session::Reader;
use crate::MAX_MESSAGE_BYTES;

/// How much of each end of a message that is too long is searched for its id.
const END_BYTES: usize = 256;

/// A request that was held back, and why.
pub(super) type Refusal = (Option<RequestId>, String);

/// The messages that can be passed on.
pub(super) fn screened(
    read: Reader,
    refusals: mpsc::UnboundedSender<Refusal>,
) -> impl AsyncRead + Send + Unpin {
    let lines =
        stream::try_unfold((BufReader::new(read), refusals), async |(mut read, refusals)| {
            while let Some(line) = next(&mut read).await? {
                match line {
                    Ok(line) => return Ok(Some((Cursor::new(line), (read, refusals)))),
                    Err(refusal) => drop(refusals.send(refusal)),
                }
            }
            io::Result::Ok(None)
        });
    StreamReader::new(Box::pin(lines))
}

async fn next(read: &mut BufReader<Reader>) -> io::Result<Option<Result<Vec<u8>, Refusal>>> {
    let (mut line, most) = (Vec::new(), MAX_MESSAGE_BYTES as u64 + 1);
    match read.take(most).read_until(b'\n', &mut line).await? {
        0 => return Ok(None),
        1..=MAX_MESSAGE_BYTES => return Ok(Some(refusal(&line).map_or(Ok(line), Err))),
        _ => {}
    }
    // SDKs put the id either before the arguments or last of all.
    let start = String::from_utf8_lossy(line.get(..END_BYTES).unwrap_or_default());
    let before = start.split("\"params\"").next().and_then(|it| it.split_once("\"id\":"));
    let first = before.and_then(|(_, rest)| serde_json::from_str(rest.split(',').next()?).ok());
    loop {
        line.drain(..line.len().saturating_sub(END_BYTES));
        if line.ends_with(b"\n") || read.take(most).read_until(b'\n', &mut line).await? == 0 {
            break;
        }
    }
    let end = String::from_utf8_lossy(&line);
    let after = end.trim_end().strip_suffix('}').and_then(|it| it.rsplit_once("\"id\":"));
    let id = first.or_else(|| serde_json::from_str(after?.1).ok());
    Ok(Some(Err((id, "it is over 16 MiB".into()))))
}

fn refusal(line: &[u8]) -> Option<Refusal> {
    /// What is passed over is not held to a depth, or to whole characters and finite numbers.
    #[derive(Deserialize)]
    struct Request {
        id: RequestId,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }

    let id = || Some(serde_json::from_slice::<Request>(line).ok()?.id);
    if line.len() > Arguments::MAX_VALUES && count_values(line) > Arguments::MAX_VALUES {
        return Some((id(), "it holds more than 250,000 values".into()));
    }
    let error = serde_json::from_slice::<Value>(line).err()?;
    Some((Some(id()?), error.to_string()))
}

/// Each member and each item follows a comma or an opening bracket.
fn count_values(json: &[u8]) -> usize {
    let (mut is_in_string, mut is_escaped) = (false, false);
    let starts_one = |byte: &&u8| {
        if !std::mem::take(&mut is_escaped) {
            is_escaped = **byte == b'\\';
            is_in_string ^= **byte == b'"';
        }
        !is_in_string && matches!(byte, b',' | b'[' | b'{')
    };
    json.iter().filter(starts_one).count()
}
