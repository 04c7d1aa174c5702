//! Grounding, through its public API.
#![cfg(test)]

mod answers;
mod derived;
mod evaluator;
mod findings;
mod model_judge;
mod properties;
mod records;
mod reviewer;
mod score;
mod support;
mod values;
