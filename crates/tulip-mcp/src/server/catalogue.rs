//! The tools that a server offers.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::model::{self, ToolAnnotations};
use serde::Deserialize;
use tulip_core::tool::{Guard, ToolKind};
use tulip_core::{Tool, ToolSpec};

use crate::client::Listing;
use crate::{McpClient, McpError, McpTool};

pub(super) type Wrap = Box<dyn Fn(McpTool) -> Arc<dyn Tool> + Send + Sync>;

/// Tools that have been checked, in their order and by name.
#[derive(Default)]
pub(super) struct Tools {
    ordered: Vec<Arc<dyn Tool>>,
    named: HashMap<String, Arc<dyn Tool>>,
}

pub(super) struct Catalogue {
    own: Arc<Tools>,
    pub(super) upstream: Option<(McpClient, Wrap)>,
    /// All the tools, as of this list of the upstream's.
    merged: Mutex<Option<(Listing, Arc<Tools>)>>,
}

impl Catalogue {
    pub(super) fn new(
        own: Vec<Arc<dyn Tool>>,
        upstream: Option<(McpClient, Wrap)>,
    ) -> Result<Self, McpError> {
        Ok(Self { own: Tools::checked(own)?, upstream, merged: Mutex::default() })
    }

    /// The tools now. Unless `must_ask`, an upstream is taken to announce its changes.
    pub(super) async fn tools(&self, must_ask: bool) -> Result<Arc<Tools>, McpError> {
        let Some((client, wrap)) = &self.upstream else { return Ok(self.own.clone()) };
        let listing = client.listing(must_ask).await?;
        let mut merged = self.merged.lock();
        if let Some((_, tools)) = merged.as_ref().filter(|(of, _)| Arc::ptr_eq(of, &listing)) {
            return Ok(tools.clone());
        }
        let tools = client.tools_of(&listing).map(wrap).chain(self.own.ordered.iter().cloned());
        let tools = Tools::checked(tools.collect())?;
        Ok(merged.insert((listing, tools)).1.clone())
    }

    pub(super) async fn find(&self, name: &str) -> Result<Option<Arc<dyn Tool>>, McpError> {
        match self.tools(false).await?.named.get(name) {
            Some(tool) => Ok(Some(tool.clone())),
            None => Ok(self.tools(true).await?.named.get(name).cloned()),
        }
    }
}

impl Tools {
    fn checked(ordered: Vec<Arc<dyn Tool>>) -> Result<Arc<Self>, McpError> {
        let mut named = HashMap::with_capacity(ordered.len());
        for tool in &ordered {
            let spec = tool.spec();
            let fault = match (&spec.fault, spec.kind, spec.guard) {
                (Some(fault), ..) => fault,
                (_, ToolKind::Effect, Guard::None) => {
                    "it has an effect and no gate; wrap it in `gate_tool`, or mark it `.ungated()`"
                }
                _ if named.insert(spec.name.clone(), tool.clone()).is_none() => continue,
                _ => "another has the same name",
            };
            return Err(McpError::FaultyTool { tool: spec.name.clone(), fault: fault.into() });
        }
        Ok(Arc::new(Self { ordered, named }))
    }

    pub(super) fn definitions(&self) -> Vec<model::Tool> {
        self.ordered.iter().map(|tool| definition(tool.spec())).collect()
    }
}

fn definition(spec: &ToolSpec) -> model::Tool {
    let given = spec.origin.as_ref().and_then(|it| model::Tool::deserialize(&it.definition).ok());
    let mut tool = given.unwrap_or_else(|| {
        let schema = spec.parameters.as_object().cloned().unwrap_or_default();
        let hints = ToolAnnotations::new().read_only(spec.kind == ToolKind::Read);
        model::Tool::new("", spec.description.clone(), schema).annotate(hints)
    });
    tool.name = spec.name.clone().into();
    tool
}
