//! Times the embedded judge on one answer, against more and more evidence.
//!
//! ```sh
//! cargo run --release -p tulip-sdk --features nli --example judge_speed
//! ```

use std::time::Instant;

use serde_json::json;
use tulip::core::{Evidence, Source};
use tulip::gsar::{Bucket, EmbeddedJudge, GsarEvaluator};
use tulip::nli::NliModel;

const ANSWER: &str = "I checked the fleet. web-17 in Frankfurt is degraded, and its CPU is at 97%. \
    Its last alert says that the disk is nearly full. Marco owns web-17. \
    web-18 is healthy, while web-19 runs in the Dublin region. The CPU of web-18 is 26%.";

fn hosts(bytes: usize) -> String {
    let host = |n: usize| {
        json!({
            "host": format!("web-{n}"),
            "region": (["Paris", "Dublin", "Frankfurt"].get(n % 3)),
            "owner": (["Priya", "Marco", "Sofia", "Lena"].get(n % 4)),
            "status": if n == 17 { "degraded" } else { "healthy" },
            "cpu": if n == 17 { 97 } else { n * 7 % 50 },
            "last_alert": if n == 17 { "disk nearly full" } else { "none this week" },
        })
    };
    json!(Vec::from_iter((0..bytes / 110).map(host))).to_string()
}

/// The CPU seconds of all this process's threads. Zero on any system but Linux.
fn cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let ticks = stat.split(' ').skip(13).take(2).filter_map(|ticks| ticks.parse::<f64>().ok());
    ticks.sum::<f64>() / 100.0
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let model = pollster::block_on(NliModel::builder().load())?;
    let evaluator = GsarEvaluator::new(EmbeddedJudge::new(model));
    println!("loading: {:.2} CPU-s", cpu_seconds());
    for bytes in [20_000, 20_000, 1_000_000, 10_000_000] {
        let mut evidence = Evidence::new();
        evidence.push(Source::tool("list_hosts"), hosts(bytes));
        let (start, before) = (Instant::now(), cpu_seconds());
        let evaluation = pollster::block_on(evaluator.check(ANSWER, &evidence));
        let (wall, cpu) = (start.elapsed().as_secs_f64(), cpu_seconds() - before);
        let (grounded, all) =
            (evaluation.claims_in(Bucket::Grounded).count(), evaluation.claims().len());
        println!(
            "{bytes:>8} bytes: {cpu:.2} CPU-s, {wall:.2} s, {grounded} of {all} claims grounded"
        );
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    status.lines().filter(|line| line.starts_with("VmHWM")).for_each(|peak| println!("{peak}"));
    Ok(())
}
