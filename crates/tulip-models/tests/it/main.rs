//! The crate as its users see it.

#![cfg(test)]

#[cfg(all(feature = "openai", feature = "anthropic", feature = "compatible"))]
mod providers;
mod strings;
