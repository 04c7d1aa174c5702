//! A bounded, journalled agent loop.
//!
//! One loop stands behind [`run`](Agent::run), [`stream`](Agent::stream),
//! [`run_sync`](Agent::run_sync) and [`resume`](Agent::resume), so no way in skips a control. A call
//! that is held or in doubt pauses the run, and the process may exit.
//!
//! ```
//! use serde_json::json;
//! use tulip_agent::{Agent, read_tool};
//! use tulip_models::ScriptedModel;
//!
//! #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
//! struct Lookup {
//!     order: u32,
//! }
//!
//! let model = ScriptedModel::new().call("status", json!({"order": 4821})).say("It has shipped.");
//! let agent = Agent::builder(model)
//!     .tool(read_tool("status", "Where an order is.", async |_: Lookup| Ok("shipped")))
//!     .build()?;
//!
//! let result = agent.run_sync("Where is order 4821?")?;
//! assert_eq!(result.answer(), Some("It has shipped."));
//! assert_eq!(result.metrics.tool_calls, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod agent;
mod builder;
mod driver;
mod error;
mod event;
mod input;
mod journal;
mod output;
mod result;
mod state;
mod termination;

pub use agent::Agent;
pub use builder::{AgentBuilder, BuildError};
pub use error::{AgentError, AgentErrorKind};
pub use event::{Event, Events, ReflectEvent};
pub use input::Input;
pub use journal::UnfinishedRun;
pub use result::{FinishedCall, Metrics, NoAnswer, PendingCall, PendingKind, RunResult, RunStatus};
pub use termination::{MaxIterations, MaxTokens, Progress, Termination, TimeLimit, ToolCalled};
pub use tulip_core::review::GroundingEvent;
pub use tulip_core::tool::{Call, effect_tool, read_tool};
pub use tulip_core::{CallError, Outcome, Resolution, RunId};
