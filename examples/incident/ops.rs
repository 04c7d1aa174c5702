//! A pretend production system, and the tools that reach it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tulip::core::Tool;
use tulip::prelude::*;

#[derive(Serialize, Deserialize, JsonSchema)]
struct Service {
    /// The service's name.
    service: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct Rollback {
    /// The service's name.
    pub(crate) service: String,
    /// The version to go back to.
    pub(crate) to: String,
}

#[derive(Default)]
pub(crate) struct Ops {
    rollbacks: Arc<AtomicUsize>,
}

impl Ops {
    pub(crate) fn rollbacks(&self) -> usize {
        self.rollbacks.load(Ordering::SeqCst)
    }

    pub(crate) fn get_metrics(&self) -> impl Tool {
        read_tool("get_metrics", "A service's version and health.", async |it: Service| {
            Ok(json!({
                "service": it.service, "host": "web-01", "version": "v2.4.1", "previous": "v2.4.0",
                "error_percent": 38, "connections_in_use": 100, "connections_allowed": 100,
            }))
        })
    }

    pub(crate) fn get_events(&self) -> impl Tool {
        read_tool("get_events", "What has happened to a service lately.", async |_: Service| {
            Ok(json!([
                {"label": "Checkout errors", "caused_by": ["Connection pool exhausted"]},
                {"label": "Connection pool exhausted", "caused_by": ["Deploy of v2.4.1"]},
                {"label": "Deploy of v2.4.1"},
            ]))
        })
    }

    pub(crate) fn wipe_database(&self) -> impl Tool {
        effect_tool("wipe_database", "Erases a service's database.", async |it: Service, _| {
            Ok(format!("The database of {} is gone.", it.service))
        })
    }

    pub(crate) fn roll_back(&self) -> impl Tool {
        let rollbacks = self.rollbacks.clone();
        effect_tool("roll_back", "Deploys an earlier version.", async move |it: Rollback, _| {
            rollbacks.fetch_add(1, Ordering::SeqCst);
            Ok(json!({"service": it.service, "rolled_back_to": it.to, "error_percent": 0.2}))
        })
    }
}
