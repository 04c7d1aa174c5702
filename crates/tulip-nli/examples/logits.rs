//! Prints a model's logits for pairs of texts, for comparison with another runtime.
//!
//! ```sh
//! cargo run --release -p tulip-nli --example logits -- int8 [OWNER/NAME]
//! ```
//!
//! Each line of input is a JSON list of `{"premise", "hypothesis"}`. Each line of output is a list
//! of `[entailment, neutral, contradiction]`.

use std::io::stdin;

use tulip_nli::{DEFAULT_MODEL, NliModel, Precision};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let precision = match arguments.next().as_deref() {
        Some("int8") => Precision::Int8,
        Some("f32") => Precision::Float32,
        _ => return Err("usage: logits int8|f32 [OWNER/NAME]".into()),
    };
    let name = arguments.next().unwrap_or_else(|| DEFAULT_MODEL.to_owned());
    let model = pollster::block_on(NliModel::builder().hub(name).precision(precision).load())?;
    for line in stdin().lines() {
        let logits = pollster::block_on(model.logits(serde_json::from_str(&line?)?))?;
        let rows: Vec<_> =
            logits.iter().map(|l| [l.entailment, l.neutral, l.contradiction]).collect();
        println!("{}", serde_json::to_string(&rows)?);
    }
    Ok(())
}
