//! The three HTTP providers, against servers on loopback.

mod anthropic;
mod captures;
mod compatible;
mod conformance;
mod failures;
mod keys;
mod llama;
mod mock;
mod openai;
mod schemas;
