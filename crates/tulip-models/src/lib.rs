//! Model clients for Tulip, and a scripted model for tests.

mod scripted;

pub use scripted::ScriptedModel;
