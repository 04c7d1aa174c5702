//! Measures the exact checks on answers in which one value was changed.
//!
//! ```sh
//! cargo run --release -p tulip-gsar --example planted -- planted.jsonl [--verbose]
//! ```
//!
//! Each line is `{"id", "change", "value", "messages"}`. The messages are in OpenAI's chat format
//! and end in the answer; `change` is `original`, `invented` or `swapped`. The judge calls every
//! claim grounded, so whatever is caught, the exact checks caught.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;
use tulip_core::{Evidence, Source};
use tulip_gsar::{Case, GsarEvaluator, JudgeOutput, Verdict};

#[derive(Deserialize)]
struct Row {
    id: String,
    change: String,
    value: String,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    content: Option<String>,
    tool_calls: Option<Vec<Value>>,
    tool_call_id: Option<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args().nth(1).ok_or("usage: planted FILE [--verbose]")?;
    let verbose = std::env::args().any(|argument| argument == "--verbose");
    let evaluator = GsarEvaluator::new(|case: Case<'_>| -> JudgeOutput {
        let items = case.evidence.evidence().items();
        let cite_all = |id| items.iter().fold(Verdict::grounded(id, "e1"), |v, i| v.cite(&i.id));
        case.claims.iter().map(|claim| cite_all(claim.id)).collect()
    });

    let mut flagged: BTreeMap<String, (u32, u32)> = BTreeMap::new();
    let (mut times, mut claims, mut doubted, mut whole) = (Vec::new(), 0, 0, 0);
    for line in std::fs::read_to_string(path)?.lines().filter(|line| !line.trim().is_empty()) {
        let row: Row = serde_json::from_str(line)?;
        let (answer, history) = row.messages.split_last().ok_or("a row has no messages")?;
        let (answer, evidence) = (answer.content.as_deref().unwrap_or(""), evidence(history));

        let start = Instant::now();
        let evaluation = pollster::block_on(evaluator.check(answer, &evidence));
        times.push(start.elapsed());

        let faults: Vec<_> =
            evaluation.claims().iter().filter(|c| !c.verdict.is_supported()).collect();
        let caught = faults.iter().any(|claim| claim.text.contains(&row.value));
        let (hits, total) = flagged.entry(row.change.clone()).or_default();
        (*hits, *total) = (*hits + u32::from(caught), *total + 1);
        if row.change == "original" {
            (claims, doubted) = (claims + evaluation.claims().len(), doubted + faults.len());
            whole += usize::from(faults.is_empty());
            for fault in faults.iter().filter(|_| verbose) {
                println!("{}: {:?}: {}", row.id, fault.text, fault.reason);
            }
        } else if verbose && !caught {
            println!("{}: missed {}", row.id, row.value);
        }
    }

    for (change, (hits, total)) in &flagged {
        let share = 100.0 * f64::from(*hits) / f64::from(*total);
        println!("{change}: {hits} of {total} flagged ({share:.1}%)");
    }
    println!("in the originals: {doubted} of {claims} claims flagged; {whole} answers untouched");
    times.sort();
    let mean = times.iter().sum::<Duration>().checked_div(u32::try_from(times.len())?);
    let [median, p95] = [50, 95].map(|percent| times.get(times.len() * percent / 100));
    if let (Some(mean), Some(median), Some(p95)) = (mean, median, p95) {
        println!("an answer: mean {mean:.2?}, median {median:.2?}, 95th percentile {p95:.2?}");
    }
    Ok(())
}

fn evidence(history: &[Message]) -> Evidence {
    let mut evidence = Evidence::new();
    let mut calls = HashMap::new();
    for message in history {
        for call in message.tool_calls.iter().flatten() {
            let [id, name, arguments] = ["/id", "/function/name", "/function/arguments"]
                .map(|path| call.pointer(path).and_then(Value::as_str).unwrap_or(""));
            calls.insert(id, Source::Tool { name: name.into(), arguments: arguments.into() });
        }
        let source = match message.role.as_str() {
            "system" => Some(Source::System),
            "user" => Some(Source::User),
            _ => message.tool_call_id.as_deref().and_then(|id| calls.get(id)).cloned(),
        };
        if let (Some(source), Some(content)) = (source, &message.content) {
            evidence.push(source, content.as_str());
        }
    }
    evidence
}
