//! What a run has seen, and where each piece came from.

mod index;
mod leaves;
mod tokens;

use std::fmt;
use std::sync::Arc;

use index::Index;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Arguments;

/// Everything that an answer may rest on, oldest first. The model's own words are never in it.
///
/// It only grows, and is cheap to clone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Evidence(Arc<Indexed>);

#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Indexed {
    items: Vec<EvidenceItem>,
    /// Built when it is first asked, and brought up to date each time.
    #[serde(skip)]
    index: Mutex<Index>,
}

/// One piece of [`Evidence`], whole.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EvidenceItem {
    /// What a claim cites it by.
    pub id: String,
    /// Who said it.
    pub source: Source,
    /// What was said.
    pub content: Arc<str>,
}

/// Where a piece of evidence came from. `Debug` hides arguments whose names look
/// [secret](crate::redact).
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The system prompt.
    System,
    /// Something that the user wrote.
    User,
    /// The result of a call that succeeded.
    Tool {
        /// The tool's name.
        name: Arc<str>,
        /// The call's arguments as the model wrote them. A result that merely echoes one of these
        /// is no evidence for it.
        arguments: Arc<str>,
    },
    /// The error of a call that failed.
    ToolError {
        /// The tool's name.
        name: Arc<str>,
        /// The call's arguments as the model wrote them.
        arguments: Arc<str>,
    },
    /// What a control said about a call.
    Gate {
        /// The tool's name.
        name: Arc<str>,
        /// The call's arguments as the model wrote them.
        arguments: Arc<str>,
        /// `false` if the call was refused. `true` for a note about a call that is done, such as
        /// that an approver edited it.
        ran: bool,
    },
}

impl Evidence {
    /// No evidence.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an item under the next id: `e1`, `e2` and so on.
    pub fn push(&mut self, source: Source, content: impl Into<Arc<str>>) {
        let id = format!("e{}", self.items().len() + 1);
        let content = content.into();
        self.extend([EvidenceItem { id, source, content }]);
    }

    /// The items, oldest first.
    pub fn items(&self) -> &[EvidenceItem] {
        &self.0.items
    }

    /// Whether a string or a number occurs, as a whole token, in something that the user wrote.
    ///
    /// A token is a run of letters, digits and `_`, with any `-`, `.`, `@` or `+` between them, so
    /// `bob@example.com` is not in `bob@example.com.evil.org`. Case matters. A number is also found
    /// with thousands separators or trailing zeros: 1500 is in `$1,500.00`.
    pub fn user_wrote(&self, value: &Value) -> bool {
        self.0.index.lock().catch_up(self.items()).user.gave(value)
    }

    /// Whether it occurs [likewise](Self::user_wrote) in the result of a tool whose name is
    /// `wanted`, from a call that succeeded and did not have it among its own arguments.
    pub fn tool_returned(&self, value: &Value, wanted: impl Fn(&str) -> bool) -> bool {
        let mut index = self.0.index.lock();
        let mut tools = index.catch_up(self.items()).tools.iter_mut();
        tools.any(|(name, results)| wanted(name) && results.gave(value))
    }

    /// Whether a tool whose name is `wanted` has succeeded.
    pub fn tool_succeeded(&self, wanted: impl Fn(&str) -> bool) -> bool {
        self.0.index.lock().catch_up(self.items()).tools.keys().any(|name| wanted(name))
    }
}

impl Clone for Indexed {
    /// A copy is made only in order to grow, so the index goes with it.
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), index: std::mem::take(&mut *self.index.lock()).into() }
    }
}

impl PartialEq for Indexed {
    fn eq(&self, other: &Self) -> bool {
        self.items == other.items
    }
}

impl fmt::Debug for Indexed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.fmt(f)
    }
}

impl Extend<EvidenceItem> for Evidence {
    fn extend<I: IntoIterator<Item = EvidenceItem>>(&mut self, items: I) {
        Arc::make_mut(&mut self.0).items.extend(items);
    }
}

impl FromIterator<EvidenceItem> for Evidence {
    fn from_iter<I: IntoIterator<Item = EvidenceItem>>(items: I) -> Self {
        Self(Arc::new(Indexed { items: items.into_iter().collect(), index: Mutex::default() }))
    }
}

impl EvidenceItem {
    /// An item under an id of the caller's choosing.
    pub fn new(id: impl Into<String>, source: Source, content: impl Into<Arc<str>>) -> Self {
        Self { id: id.into(), source, content: content.into() }
    }
}

impl Source {
    /// The result of a call with no arguments, or of anything else that observes the world: a log
    /// file, a scanner, a query.
    pub fn tool(name: impl Into<Arc<str>>) -> Self {
        Self::Tool { name: name.into(), arguments: "{}".into() }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name, arguments) = match self {
            Self::System => return f.write_str("System"),
            Self::User => return f.write_str("User"),
            Self::Tool { name, arguments } => ("Tool", name, arguments),
            Self::ToolError { name, arguments } => ("ToolError", name, arguments),
            Self::Gate { name, arguments, .. } => ("Gate", name, arguments),
        };
        let mut shown = f.debug_struct(kind);
        shown.field("name", name).field("arguments", &Arguments::parse(arguments));
        if let Self::Gate { ran, .. } = self {
            shown.field("ran", ran);
        }
        shown.finish()
    }
}
