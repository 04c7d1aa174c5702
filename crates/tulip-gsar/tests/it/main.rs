//! Grounding, through its public API.
#![cfg(test)]

mod answers;
mod calibration;
mod derived;
mod embedded;
mod evaluator;
mod findings;
mod model_judge;
mod properties;
mod records;
mod reviewer;
mod score;
mod spellings;
mod support;
mod values;
