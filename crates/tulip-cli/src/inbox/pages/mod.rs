//! The pages. They work without scripts; `assets/inbox.js` keeps them up to date.

mod item;
mod list;
mod session;
pub(super) mod text;

use askama::Template;
use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{MethodRouter, get, post};

use self::session::Visitor;
use super::problem::Problem;
use super::queue::Lists;
use super::{Inbox, Shared};

type Reply = Result<Response, Failed>;

/// A visitor's pages are under their session's [root](Visitor::root). Without it they are the links
/// that anyone can be sent, and lead to signing in.
pub(super) fn routes() -> Router<Shared> {
    let pages = Router::new()
        .route("/", get(list::holds))
        .route("/doubts", get(list::doubts))
        .route("/activity", get(list::activity))
        .route("/holds/{id}", get(item::hold).post(item::decide))
        .route("/holds/{id}/next", get(item::next_hold))
        .route("/doubts/resolved", get(item::resolved))
        .route("/doubts/{id}", get(item::doubt).post(item::resolve))
        .route("/sign-out", post(session::sign_out).get(Redirect::to("/")));
    let sign_in = post(session::sign_in).get(Redirect::to("/"));
    (pages.clone().nest("/s/{root}/", pages))
        .route("/sign-in", sign_in.layer(DefaultBodyLimit::max(16 << 10)))
        .route("/sign-in.js", asset("text/javascript", include_str!("../assets/sign-in.js")))
        .route("/inbox.css", asset("text/css", include_str!("../assets/inbox.css")))
        .route("/inbox.js", asset("text/javascript", include_str!("../assets/inbox.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("../assets/icon.svg")))
        .fallback(async || Failed(Problem::no_such_address()))
}

fn asset(kind: &str, text: &'static str) -> MethodRouter<Shared> {
    get(([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text))
}

/// What surrounds every page of a visitor's.
struct Frame {
    name: String,
    csrf: String,
    root: String,
    /// The path of the current tab.
    tab: &'static str,
    holds: usize,
    doubts: usize,
    is_trail_faulty: bool,
}

impl Frame {
    fn new(inbox: &Inbox, visitor: &Visitor, lists: &Lists, tab: &'static str) -> Self {
        Self {
            name: visitor.person.name.clone(),
            csrf: visitor.csrf(),
            root: visitor.root(),
            tab,
            holds: lists.holds.len(),
            doubts: lists.doubts.len(),
            is_trail_faulty: inbox.activity.is_faulty(),
        }
    }
}

/// A problem that takes up the whole page.
#[derive(Template)]
#[template(path = "failed.html")]
struct Failed(Problem);

impl<E: Into<Problem>> From<E> for Failed {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failed {
    fn into_response(self) -> Response {
        (self.0.status, Html(self.render().unwrap_or_default())).into_response()
    }
}

fn page(status: StatusCode, template: &impl Template) -> Reply {
    Ok((status, Html(template.render().map_err(Problem::unavailable)?)).into_response())
}
