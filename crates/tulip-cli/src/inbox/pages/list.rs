//! The three tabs: holds, doubts and activity.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use tulip::admission::{Doubt, Hold};

use super::session::Visitor;
use super::{Frame, Reply, page, text};
use crate::inbox::Shared;
use crate::inbox::activity::Known;
use crate::inbox::queue::{Item, Page, Selected, Selection};

const PAGE: usize = 50;

#[derive(Template)]
#[template(path = "holds.html")]
struct Holds<'a> {
    frame: Frame,
    q: &'a str,
    page: Page<'a, Hold>,
}

#[derive(Template)]
#[template(path = "doubts.html")]
struct Doubts<'a> {
    frame: Frame,
    q: &'a str,
    page: Page<'a, Doubt>,
}

#[derive(Template)]
#[template(path = "activity.html")]
struct Recent {
    frame: Frame,
    known: Known,
}

pub(super) async fn holds(State(inbox): State<Shared>, who: Visitor, selected: Selected) -> Reply {
    let (selection, lists) = (Selection::read(selected)?, inbox.queue.lists().await?);
    let (frame, q) = (Frame::new(&inbox, &who, &lists, "/"), &selection.q);
    page(StatusCode::OK, &Holds { frame, q, page: selection.page(&lists.holds, PAGE)? })
}

pub(super) async fn doubts(State(inbox): State<Shared>, who: Visitor, selected: Selected) -> Reply {
    let (selection, lists) = (Selection::read(selected)?, inbox.queue.lists().await?);
    let (frame, q) = (Frame::new(&inbox, &who, &lists, "/doubts"), &selection.q);
    page(StatusCode::OK, &Doubts { frame, q, page: selection.page(&lists.doubts, PAGE)? })
}

pub(super) async fn activity(State(inbox): State<Shared>, who: Visitor) -> Reply {
    let frame = Frame::new(&inbox, &who, &*inbox.queue.lists().await?, "/activity");
    page(StatusCode::OK, &Recent { frame, known: inbox.activity.known() })
}
