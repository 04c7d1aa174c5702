//! Grounding as one argument to an agent.

use tulip_agent::AgentBuilder;
use tulip_gsar::Grounding;

/// Adds `.grounding(true)` to an [`AgentBuilder`].
pub trait GroundedAgent {
    /// Lets an answer ship only if its claims are grounded in the run's evidence, as judged by the
    /// agent's own model and the exact checks.
    ///
    /// For another judge, bar or budget, give a [`Grounding`] to [`AgentBuilder::reviewer`] instead.
    #[must_use]
    fn grounding(self, is_on: bool) -> Self;
}

impl GroundedAgent for AgentBuilder {
    fn grounding(self, is_on: bool) -> Self {
        if is_on { self.reviewer(Grounding::default()) } else { self }
    }
}
