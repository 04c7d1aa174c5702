//! A bank that pays whatever it is asked to, twice if it is asked twice, and keeps a ledger.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tulip::core::Timestamp;

use super::worker::Payment;

/// A request, which is also a line of the ledger.
#[derive(Serialize, Deserialize)]
pub(super) enum Line {
    Pay {
        key: String,
        payment: Payment,
        at: Timestamp,
    },
    /// Asks whether a payment with this key was made.
    Find {
        key: String,
    },
    /// A worker was told that its vote on this hold counted.
    Voted {
        hold: String,
    },
    /// A worker was told that this order was paid.
    Reported {
        order: String,
    },
}

pub(super) fn serve(ledger: &Path) -> Result<()> {
    super::die_with_parent();
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("{}", listener.local_addr()?.port());
    let books = Mutex::new((File::create(ledger)?, HashSet::new()));
    let answer = |stream: TcpStream| -> Result<()> {
        let mut request = String::new();
        BufReader::new(&stream).read_line(&mut request)?;
        let line = serde_json::from_str(&request)?;
        let is_paid = {
            let (ledger, keys) = &mut *books.lock().unwrap_or_else(PoisonError::into_inner);
            ledger.write_all(request.as_bytes())?;
            match line {
                Line::Pay { key, .. } => keys.replace(key).is_some(),
                Line::Find { key } => keys.contains(&key),
                Line::Voted { .. } | Line::Reported { .. } => false,
            }
        };
        // Time for the caller to be killed after the money has moved.
        std::thread::sleep(Duration::from_millis(fastrand::u64(..40)));
        Ok((&stream).write_all(&[u8::from(is_paid)])?)
    };
    std::thread::scope(|scope| {
        for stream in listener.incoming().flatten() {
            // A caller that was killed is no fault of the bank's.
            scope.spawn(|| drop(answer(stream)));
        }
    });
    Ok(())
}

/// Sends one request, and gives whether its key had been paid before.
pub(super) async fn send(port: u16, line: &Line) -> std::io::Result<bool> {
    let mut stream = tokio::net::TcpStream::connect(("127.0.0.1", port)).await?;
    stream.write_all((serde_json::to_string(line)? + "\n").as_bytes()).await?;
    Ok(stream.read_u8().await? == 1)
}
