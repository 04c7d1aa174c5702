//! When the loop gives up.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crate::Metrics;

/// A reason to stop working on a prompt. It is checked before each request to the model, so it never
/// interrupts a call.
///
/// A closure from [`&Progress`](Progress) to `bool` is one too.
///
/// ```
/// use std::time::Duration;
/// use tulip_agent::{MaxIterations, Progress, Termination, TimeLimit, ToolCalled};
///
/// let stop = ToolCalled::new("hand_over")
///     .or(MaxIterations(10).and(TimeLimit(Duration::from_secs(60))))
///     .or(|progress: &Progress| progress.metrics.tool_errors >= 3);
/// ```
pub trait Termination: Send + Sync + 'static {
    /// Why the run should stop now, if it should.
    fn check(&self, progress: &Progress) -> Option<String>;

    /// Whether it is sure to be met in the end. If not, the default bound stays in force beside it.
    fn is_bound(&self) -> bool {
        false
    }

    /// Met when either is.
    fn or(self, other: impl Termination) -> impl Termination
    where
        Self: Sized,
    {
        Either(self, other)
    }

    /// Met when both are.
    fn and(self, other: impl Termination) -> impl Termination
    where
        Self: Sized,
    {
        Both(self, other)
    }
}

/// How far the work on the latest prompt has got.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Progress {
    /// What it has cost so far.
    pub metrics: Metrics,
    pub(crate) called: HashSet<Arc<str>>,
}

impl Progress {
    /// Whether a call to this tool has succeeded.
    pub fn called(&self, tool: &str) -> bool {
        self.called.contains(tool)
    }
}

/// Met once the model has replied this many times.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MaxIterations(pub u64);

impl Default for MaxIterations {
    /// The bound of an agent that is given no other: 50.
    fn default() -> Self {
        Self(50)
    }
}

impl Termination for MaxIterations {
    fn check(&self, progress: &Progress) -> Option<String> {
        (progress.metrics.iterations >= self.0).then(|| format!("{} iterations were used", self.0))
    }

    fn is_bound(&self) -> bool {
        true
    }
}

/// Met once this many tokens, in and out, have been reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MaxTokens(pub u64);

impl Termination for MaxTokens {
    fn check(&self, progress: &Progress) -> Option<String> {
        let used = progress.metrics.usage.total_tokens();
        (used >= self.0).then(|| format!("{used} tokens were used, of {}", self.0))
    }
}

/// Met after this much work. Time spent paused does not count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct TimeLimit(pub Duration);

impl Termination for TimeLimit {
    fn check(&self, progress: &Progress) -> Option<String> {
        (progress.metrics.elapsed >= self.0).then(|| format!("its {:?} were used", self.0))
    }

    fn is_bound(&self) -> bool {
        true
    }
}

/// Met once a call to a tool has succeeded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolCalled(String);

impl ToolCalled {
    /// The condition for the tool with this name.
    pub fn new(tool: impl Into<String>) -> Self {
        Self(tool.into())
    }
}

impl Termination for ToolCalled {
    fn check(&self, progress: &Progress) -> Option<String> {
        progress.called(&self.0).then(|| format!("`{}` was called", self.0))
    }
}

impl<F: Fn(&Progress) -> bool + Send + Sync + 'static> Termination for F {
    fn check(&self, progress: &Progress) -> Option<String> {
        self(progress).then(|| "the application's condition was met".into())
    }
}

struct Either<A, B>(A, B);

impl<A: Termination, B: Termination> Termination for Either<A, B> {
    fn check(&self, progress: &Progress) -> Option<String> {
        self.0.check(progress).or_else(|| self.1.check(progress))
    }

    fn is_bound(&self) -> bool {
        self.0.is_bound() || self.1.is_bound()
    }
}

struct Both<A, B>(A, B);

impl<A: Termination, B: Termination> Termination for Both<A, B> {
    fn check(&self, progress: &Progress) -> Option<String> {
        Some(format!("{}, and {}", self.0.check(progress)?, self.1.check(progress)?))
    }

    fn is_bound(&self) -> bool {
        self.0.is_bound() && self.1.is_bound()
    }
}
