//! What the tooling shares with the tests. Its doctests are the code in the README and the manual.

pub mod testbed;

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
