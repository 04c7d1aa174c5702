//! A server's list of tools, and when it must be asked for again.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::PaginatedRequestParams;
use tokio::time::timeout;
use tulip_core::BoxFuture;

use super::tool::Definition;
use super::{McpClient, fault};
use crate::{MAX_MESSAGE_BYTES, McpError};

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 10_000;

/// A server's tools at one time. It is replaced only when they differ.
pub(crate) type Listing = Arc<[Arc<Definition>]>;

impl McpClient {
    /// The tools. Unless `must_ask`, the last list serves until the server announces a change.
    pub(crate) async fn listing(&self, must_ask: bool) -> Result<Listing, McpError> {
        let mut listed = self.0.listed.lock().await;
        let changes = self.0.news.borrow().changes;
        if let Some((_, listing)) =
            listed.as_ref().filter(|(seen, _)| *seen == changes && !must_ask)
        {
            return Ok(listing.clone());
        }
        let fresh = timeout(TIMEOUT, self.boxed_list()).await;
        let fresh = fresh.unwrap_or_else(|_| Err("it did not answer within 30 seconds".into()));
        let earlier = listed.take().map(|(_, earlier)| earlier);
        let fresh = fresh.map_err(|cause| McpError::List { server: self.name(), cause })?;
        let listing = earlier.filter(|earlier| *earlier == fresh).unwrap_or(fresh);
        Ok(listed.insert((changes, listing)).1.clone())
    }

    /// Behind a pointer it is compiled once, and does not swell the future of every call.
    fn boxed_list(&self) -> BoxFuture<'_, Result<Listing, String>> {
        Box::pin(self.list())
    }

    async fn list(&self) -> Result<Listing, String> {
        if self.info().is_some_and(|info| info.capabilities.tools.is_none()) {
            return Err("it offers none".into());
        }
        let (mut tools, mut names, mut bytes, mut cursor) = (Vec::new(), HashSet::new(), 0, None);
        for _ in 0..MAX_PAGES {
            let params = PaginatedRequestParams::default().with_cursor(cursor);
            let page = self.0.peer.list_tools(Some(params)).await.map_err(|error| fault(&error))?;
            // A proxy passes them all on in one message.
            bytes += serde_json::to_vec(&page.tools).map_err(|error| error.to_string())?.len();
            if bytes > MAX_MESSAGE_BYTES {
                return Err("together they are over 16 MiB".into());
            }
            for tool in page.tools {
                if !names.insert(tool.name.clone()) {
                    return Err(format!("two of them are named {:?}", tool.name));
                }
                tools.push(Arc::new(Definition::new(tool, self.0.identity, self.0.deadline)));
            }
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(tools.into());
            }
        }
        Err("its list goes on past 10,000 pages".into())
    }
}
