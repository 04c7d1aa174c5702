//! Grounding as one argument to an agent.

use tulip_agent::AgentBuilder;
use tulip_core::BoxFuture;
use tulip_core::review::{Draft, Review, Reviewer};
use tulip_gsar::Grounding;

/// Adds `.grounding(true)` to an [`AgentBuilder`].
pub trait GroundedAgent {
    /// Lets an answer ship only if its claims are grounded in the run's evidence, as judged by the
    /// agent's own model and the exact checks. The last call to this stands.
    ///
    /// For another judge, bar or budget, give a [`Grounding`] to [`AgentBuilder::reviewer`] instead.
    #[must_use]
    fn grounding(self, is_on: bool) -> Self;
}

impl GroundedAgent for AgentBuilder {
    fn grounding(self, is_on: bool) -> Self {
        let off = self.without_reviewer::<Switched>();
        if is_on { off.reviewer(Switched(Grounding::default())) } else { off }
    }
}

/// A type of its own, so that switching it off leaves the application's reviewers alone.
struct Switched(Grounding);

impl Reviewer for Switched {
    fn review<'a>(&'a self, draft: Draft<'a>) -> BoxFuture<'a, Review> {
        self.0.review(draft)
    }
}
