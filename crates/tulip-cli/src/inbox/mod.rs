//! The approval inbox: pages for people, a JSON API and a webhook for bots.
//!
//! It finds out who is asking, and shows things. Whether a decision counts is for the library's
//! [`Approver`] to say.

pub(crate) mod access;
mod activity;
mod api;
mod connections;
mod pages;
mod problem;
mod queue;
pub(crate) mod site;
mod typed;
pub(crate) mod webhook;

use std::io;
use std::sync::Arc;

use axum::extract::DefaultBodyLimit;
use axum::{Router, middleware};
use tokio::net::TcpListener;
use tulip::State;
use tulip::admission::{ApprovalError, Approvals, Approver, Doubt, Hold, Resolution};
use tulip::core::Arguments;

use self::access::{Access, Person};
use self::activity::Activity;
use self::problem::Problem;
use self::queue::Queue;
use self::site::Site;
use self::webhook::Webhook;

/// What every request shares.
struct Inbox {
    site: Site,
    access: Access,
    approvals: Approvals,
    queue: Queue,
    activity: Activity,
}

type Shared = Arc<Inbox>;

/// What a person says of a hold.
enum Choice {
    Approve,
    Edit(Arguments),
    Reject(String),
    Revoke(String),
}

/// Serves the inbox until the process ends.
pub(crate) async fn serve(
    listener: TcpListener,
    site: Site,
    state: State,
    webhook: Option<Webhook>,
) -> io::Result<()> {
    let inbox = Arc::new(Inbox {
        site,
        access: Access::new(&state),
        approvals: state.approvals(),
        queue: Queue::new(state.approvals()),
        activity: Activity::follow(&state)?,
    });
    if let Some(webhook) = webhook {
        tokio::spawn(webhook.run(inbox.clone(), state.store()));
    }
    let routes = Router::new()
        .merge(pages::routes())
        // A form spells some bytes with three, and indents what it edits.
        .layer(DefaultBodyLimit::max(4 * Arguments::MAX_BYTES))
        .nest("/api", api::routes().layer(DefaultBodyLimit::max(Arguments::MAX_BYTES)))
        .layer(middleware::from_fn_with_state(inbox.clone(), site::guard));
    connections::serve(listener, routes.with_state(inbox)).await;
    Ok(())
}

impl Inbox {
    async fn hold(&self, id: &str) -> Result<Hold, Problem> {
        Ok(self.approvals.hold(id).await?.ok_or(ApprovalError::NotFound)?)
    }

    async fn doubt(&self, id: &str) -> Result<Doubt, Problem> {
        Ok(self.approvals.doubt(id).await?.ok_or(ApprovalError::NotFound)?)
    }

    async fn decide(&self, person: &Person, id: &str, choice: Choice) -> Result<Hold, Problem> {
        let (approver, id) = (self.approver(person), id.to_owned());
        let decided = to_the_end(async move {
            match choice {
                Choice::Approve => approver.approve(&id).await,
                Choice::Edit(args) => approver.approve_edited(&id, args.as_value().clone()).await,
                Choice::Reject(reason) => approver.reject(&id, &reason).await,
                Choice::Revoke(reason) => approver.revoke(&id, &reason).await,
            }
        });
        let hold = decided.await?;
        self.queue.decided(&hold).await;
        Ok(hold)
    }

    async fn resolve(&self, person: &Person, id: &str, truth: Resolution) -> Result<(), Problem> {
        let (approver, doubt) = (self.approver(person), id.to_owned());
        to_the_end(async move { approver.resolve(&doubt, truth).await }).await?;
        self.queue.resolved(id).await;
        Ok(())
    }

    fn approver(&self, person: &Person) -> Approver {
        self.approvals.approver(&person.name).via(&person.via)
    }
}

/// Finishes a decision even if its client hangs up, which would otherwise leave a vote on the trail
/// that never counted.
async fn to_the_end<T: Send + 'static>(
    decision: impl Future<Output = Result<T, ApprovalError>> + Send + 'static,
) -> Result<T, Problem> {
    Ok(tokio::spawn(decision).await.map_err(Problem::unavailable)??)
}
