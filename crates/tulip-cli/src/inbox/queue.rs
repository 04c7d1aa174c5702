//! The lists of holds and doubts, read once for all who look at them, and their pages.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use serde::Deserialize;
use tokio::sync::Mutex;
use tulip::admission::{ActionSummary, Approvals, Doubt, Hold, HoldStatus};
use tulip::core::{StoreError, Timestamp};

use super::problem::Problem;

/// Everything that waits, in the order of [`Item::place`].
#[derive(Clone)]
pub(super) struct Lists {
    pub(super) holds: Vec<Hold>,
    pub(super) doubts: Vec<Doubt>,
}

/// Reads the lists. Long ones are reused for a moment, so that open pages and the webhook together
/// keep the store busy for only a small share of the time. Nothing is decided from them.
pub(super) struct Queue {
    approvals: Approvals,
    /// Long lists, and until when they will do.
    kept: Mutex<Option<(Arc<Lists>, Instant)>>,
}

impl Queue {
    pub(super) fn new(approvals: Approvals) -> Self {
        Self { approvals, kept: Mutex::default() }
    }

    pub(super) async fn lists(&self) -> Result<Arc<Lists>, StoreError> {
        const LONG: usize = 500;
        /// A few holds with huge arguments make a long list too.
        const SLOW: Duration = Duration::from_millis(100);
        /// For how many times as long as it took to read a list is reused.
        const REUSE: u32 = 20;
        const OLDEST: Duration = Duration::from_secs(10);

        let mut kept = self.kept.lock().await;
        if let Some((lists, _)) = kept.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return Ok(lists.clone());
        }
        let started = Instant::now();
        let mut holds = self.approvals.pending().await?;
        let mut doubts = self.approvals.doubts().await?;
        holds.sort_by(|a, b| a.place().cmp(&b.place()));
        doubts.sort_by(|a, b| a.place().cmp(&b.place()));
        let took = started.elapsed();
        let is_long = holds.len() + doubts.len() > LONG || took > SLOW;
        let lists = Arc::new(Lists { holds, doubts });
        *kept = is_long.then(|| (lists.clone(), Instant::now() + OLDEST.min(took * REUSE)));
        Ok(lists)
    }

    /// Lets whoever has just decided a hold see that, without the lists being read again.
    pub(super) async fn decided(&self, hold: &Hold) {
        let Some((lists, _)) = &mut *self.kept.lock().await else { return };
        let holds = &mut Arc::make_mut(lists).holds;
        if let Ok(at) = holds.binary_search_by(|other| other.place().cmp(&hold.place())) {
            holds.splice(at..=at, (hold.status == HoldStatus::Pending).then(|| hold.clone()));
        }
    }

    pub(super) async fn resolved(&self, id: &str) {
        let Some((lists, _)) = &mut *self.kept.lock().await else { return };
        Arc::make_mut(lists).doubts.retain(|doubt| !doubt.id.eq_ignore_ascii_case(id.trim()));
    }
}

/// A hold or a doubt.
pub(super) trait Item {
    fn id(&self) -> &str;
    fn action(&self) -> &ActionSummary;
    fn reason(&self) -> &str;
    fn since(&self) -> Timestamp;

    /// The part of its id that an edit leaves alone.
    fn stem(&self) -> &str {
        self.id().split('.').next().unwrap_or_default()
    }

    /// Its place in a list: oldest first.
    fn place(&self) -> (i128, &str) {
        (self.since().as_nanosecond(), self.stem())
    }

    /// Names the page that starts after it, even once it has left the list.
    fn cursor(&self) -> String {
        let (time, stem) = self.place();
        format!("{time}_{stem}")
    }

    fn mentions(&self, lowercase: &str) -> bool {
        let ActionSummary { name, principal, asset, args, .. } = self.action();
        let has = |text: &str| text.to_lowercase().contains(lowercase);
        let texts = [self.id(), name, principal, self.reason()];
        texts.into_iter().chain(asset.as_deref()).any(has) || has(&args.as_value().to_string())
    }
}

impl Item for Hold {
    fn id(&self) -> &str {
        &self.id
    }

    fn action(&self) -> &ActionSummary {
        &self.action
    }

    fn reason(&self) -> &str {
        &self.decision.reason
    }

    fn since(&self) -> Timestamp {
        self.opened
    }
}

impl Item for Doubt {
    fn id(&self) -> &str {
        &self.id
    }

    fn action(&self) -> &ActionSummary {
        &self.action
    }

    fn reason(&self) -> &str {
        &self.reason
    }

    fn since(&self) -> Timestamp {
        self.started
    }
}

/// Which part of a list is wanted.
#[derive(Deserialize)]
pub(super) struct Selection {
    /// Text that each item must hold, in any letter case.
    #[serde(default)]
    pub(super) q: String,
    #[serde(default)]
    after: String,
}

/// Part of a list.
pub(super) struct Page<'a, T> {
    pub(super) items: Vec<&'a T>,
    /// How many selected items come before these.
    pub(super) skipped: usize,
    pub(super) total: usize,
    /// The cursors of the pages on either side. The first page's is empty.
    pub(super) previous: Option<String>,
    pub(super) next: Option<String>,
}

/// A [`Selection`] as a request gives it.
pub(super) type Selected = Result<Query<Selection>, QueryRejection>;

impl Selection {
    pub(super) fn read(selected: Selected) -> Result<Self, Problem> {
        selected.map(|query| query.0).map_err(|error| Problem::invalid(error.body_text()))
    }

    pub(super) fn page<'a, T: Item>(
        &self,
        all: &'a [T],
        size: usize,
    ) -> Result<Page<'a, T>, Problem> {
        let wanted = self.q.trim().to_lowercase();
        let found =
            Vec::from_iter(all.iter().filter(|it| wanted.is_empty() || it.mentions(&wanted)));
        let after =
            self.after.split_once('_').and_then(|(time, id)| Some((time.parse().ok()?, id)));
        let skipped = match after {
            Some(after) => found.partition_point(|item| item.place() <= after),
            None if self.after.is_empty() => 0,
            None => return Err(Problem::invalid("`after` must be the `next` of an earlier page")),
        };
        let cursor_before = |index: usize| Some(found.get(index.checked_sub(1)?)?.cursor());
        let (total, end) = (found.len(), skipped + size);
        Ok(Page {
            previous: (skipped > 0)
                .then(|| cursor_before(skipped.saturating_sub(size)).unwrap_or_default()),
            next: cursor_before(end).filter(|_| end < total),
            items: found.iter().skip(skipped).take(size).copied().collect(),
            skipped,
            total,
        })
    }
}
