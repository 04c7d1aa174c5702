//! The causal chain, through its public API.
#![cfg(test)]

mod building;
mod conflicts;
mod formats;

use tulip_causal::{CausalChain, Event, build_causal_chain};

/// A chain of `(cause, effect)` pairs.
fn chain(links: &[(&str, &str)]) -> CausalChain {
    build_causal_chain(links.iter().map(|(cause, effect)| Event::new(*effect).caused_by(*cause)))
        .unwrap()
}
