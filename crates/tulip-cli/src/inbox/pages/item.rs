//! The page of one hold or doubt, and the forms on it.

use askama::Template;
use axum::extract::{Path, RawQuery, State};
use axum::http::StatusCode;
use serde::Deserialize;
use tulip::admission::{Doubt, Hold, HoldStatus, Resolution};

use super::session::{Posted, Visitor};
use super::{Frame, Reply, page, text};
use crate::inbox::problem::Problem;
use crate::inbox::queue::Item;
use crate::inbox::{Choice, Shared, typed};

/// A form as it was sent. If it is refused, it is shown again with what was typed.
#[derive(Default, Deserialize)]
pub(super) struct Draft {
    choice: String,
    /// The arguments of an edit, or the reason for a rejection.
    #[serde(default)]
    text: String,
}

#[derive(Deserialize)]
pub(super) struct Named {
    id: String,
}

#[derive(Template)]
#[template(path = "hold.html")]
struct HoldPage {
    frame: Frame,
    hold: Hold,
    /// Whether the hold has been edited since it had the id that was asked for.
    is_stale: bool,
    /// Whether an open page is asking only for its parts that change.
    is_update: bool,
    refusal: Option<Problem>,
    draft: Draft,
}

impl HoldPage {
    fn has_approved(&self) -> bool {
        self.hold.approvals.iter().any(|vote| vote.by == self.frame.name)
    }

    fn editor(&self) -> &str {
        self.hold.edit.as_ref().map_or("someone", |edit| &edit.by)
    }

    /// What was typed into this form, if it has just been refused.
    fn typed(&self, choice: &str) -> Option<String> {
        (self.draft.choice == choice).then(|| self.draft.text.replace("\r\n", "\n"))
    }

    fn arguments(&self) -> Vec<text::Member> {
        text::members(&self.hold.action.args, self.hold.edit.as_ref().map(|edit| &edit.original))
    }

    fn arguments_to_edit(&self) -> String {
        self.typed("edit").unwrap_or_else(|| text::indented(self.hold.action.args.as_value()))
    }
}

#[derive(Template)]
#[template(path = "doubt.html")]
struct DoubtPage {
    frame: Frame,
    doubt: Doubt,
    is_update: bool,
    refusal: Option<Problem>,
}

#[derive(Template)]
#[template(path = "resolved.html")]
struct Resolved {
    frame: Frame,
}

pub(super) async fn hold(
    State(inbox): State<Shared>,
    visitor: Visitor,
    Path(Named { id }): Path<Named>,
    query: RawQuery,
) -> Reply {
    show_hold(&inbox, &visitor, &id, is_update(query), None, Draft::default()).await
}

pub(super) async fn decide(
    State(inbox): State<Shared>,
    Path(Named { id }): Path<Named>,
    Posted(visitor, draft): Posted<Draft>,
) -> Reply {
    let choice = match draft.choice.as_str() {
        "approve" => Ok(Choice::Approve),
        "edit" => typed::object(&draft.text).map(Choice::Edit),
        "reject" => typed::reason(&draft.text).map(Choice::Reject),
        "revoke" => typed::reason(&draft.text).map(Choice::Revoke),
        _ => Err(Problem::invalid("a hold can be approved, edited, rejected or revoked")),
    };
    match async { inbox.decide(&visitor.person, &id, choice?).await }.await {
        Ok(hold) => Ok(visitor.go_to(&format!("/holds/{}", hold.id))),
        Err(refusal) => show_hold(&inbox, &visitor, &id, false, Some(refusal), draft).await,
    }
}

/// Goes to the hold that waits after this one, or to the list if there is none.
pub(super) async fn next_hold(
    State(inbox): State<Shared>,
    visitor: Visitor,
    Path(Named { id }): Path<Named>,
) -> Reply {
    let (hold, lists) = (inbox.hold(&id).await?, inbox.queue.lists().await?);
    let next = lists.holds.iter().find(|next| next.place() > hold.place());
    Ok(visitor.go_to(&next.map_or("/".into(), |it| format!("/holds/{}", it.id))))
}

pub(super) async fn doubt(
    State(inbox): State<Shared>,
    visitor: Visitor,
    Path(Named { id }): Path<Named>,
    query: RawQuery,
) -> Reply {
    show_doubt(&inbox, &visitor, &id, is_update(query), None).await
}

pub(super) async fn resolve(
    State(inbox): State<Shared>,
    Path(Named { id }): Path<Named>,
    Posted(visitor, draft): Posted<Draft>,
) -> Reply {
    let truth = match draft.choice.as_str() {
        "done" => Ok(Resolution::Done(None)),
        "not_done" => Ok(Resolution::NotDone),
        _ => Err(Problem::invalid("say whether the call took effect")),
    };
    match async { inbox.resolve(&visitor.person, &id, truth?).await }.await {
        Ok(()) => Ok(visitor.go_to("/doubts/resolved")),
        Err(refusal) => show_doubt(&inbox, &visitor, &id, false, Some(refusal)).await,
    }
}

/// Confirms a resolution. The doubt itself is gone by then.
pub(super) async fn resolved(State(inbox): State<Shared>, visitor: Visitor) -> Reply {
    let frame = Frame::new(&inbox, &visitor, &*inbox.queue.lists().await?, "/doubts");
    page(StatusCode::OK, &Resolved { frame })
}

async fn show_hold(
    inbox: &Shared,
    visitor: &Visitor,
    id: &str,
    is_update: bool,
    refusal: Option<Problem>,
    draft: Draft,
) -> Reply {
    let hold = inbox.hold(id).await?;
    let frame = Frame::new(inbox, visitor, &*inbox.queue.lists().await?, "/");
    let is_stale = !hold.id.eq_ignore_ascii_case(id.trim());
    page(status(&refusal), &HoldPage { frame, hold, is_stale, is_update, refusal, draft })
}

async fn show_doubt(
    inbox: &Shared,
    visitor: &Visitor,
    id: &str,
    is_update: bool,
    refusal: Option<Problem>,
) -> Reply {
    let doubt = inbox.doubt(id).await?;
    let frame = Frame::new(inbox, visitor, &*inbox.queue.lists().await?, "/doubts");
    page(status(&refusal), &DoubtPage { frame, doubt, is_update, refusal })
}

fn status(refusal: &Option<Problem>) -> StatusCode {
    refusal.as_ref().map_or(StatusCode::OK, |refusal| refusal.status)
}

fn is_update(RawQuery(query): RawQuery) -> bool {
    query.as_deref() == Some("update")
}
