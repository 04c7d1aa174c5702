//! The JSON API. It knows a caller by a bearer token alone, never by a cookie.

use axum::Router;
use axum::extract::rejection::StringRejection;
use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use serde::Serialize;
use serde_json::{Value, json};
use tulip::admission::Resolution;
use tulip::core::Arguments;

use super::access::Person;
use super::problem::Problem;
use super::queue::{Item, Selected, Selection};
use super::{Choice, Shared, typed};
use crate::commands::approvals::Waiting;
use crate::escape::escape;

const PAGE: usize = 100;

type Reply = Result<Response, Problem>;
type Body = Result<String, StringRejection>;

pub(super) fn routes() -> Router<Shared> {
    Router::new()
        .route("/holds", get(holds))
        .route("/holds/{id}", get(hold))
        .route("/holds/{id}/approve", post(approve))
        .route(
            "/holds/{id}/reject",
            post(|inbox, who, id, body| say_no(inbox, who, id, body, Choice::Reject)),
        )
        .route(
            "/holds/{id}/revoke",
            post(|inbox, who, id, body| say_no(inbox, who, id, body, Choice::Revoke)),
        )
        .route("/doubts", get(doubts))
        .route("/doubts/{id}", get(doubt))
        .route("/doubts/{id}/resolve", post(resolve))
        .route("/activity", get(activity))
        .fallback(async || Problem::no_such_address())
}

struct Bearer(Person);

impl FromRequestParts<Shared> for Bearer {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, inbox: &Shared) -> Result<Self, Response> {
        let given = parts.headers.get(header::AUTHORIZATION).and_then(|it| it.to_str().ok());
        let given = given.and_then(|given| given.split_once(' '));
        let token = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let person = inbox.access.bearer(token.unwrap_or_default().1).await;
        let person = person.map_err(|error| Problem::unidentified(error).into_response())?;
        person.map(Self).ok_or_else(|| {
            let message = "send a live token as `Authorization: Bearer TOKEN`";
            let problem = Problem::new(StatusCode::UNAUTHORIZED, "unauthorized", message);
            ([(header::WWW_AUTHENTICATE, "Bearer")], problem).into_response()
        })
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, reply(&self).ok().unwrap_or_default()).into_response()
    }
}

async fn holds(State(inbox): State<Shared>, _: Bearer, selected: Selected) -> Reply {
    list(&inbox.queue.lists().await?.holds, selected, Waiting::hold)
}

async fn doubts(State(inbox): State<Shared>, _: Bearer, selected: Selected) -> Reply {
    list(&inbox.queue.lists().await?.doubts, selected, Waiting::doubt)
}

async fn hold(State(inbox): State<Shared>, _: Bearer, Path(id): Path<String>) -> Reply {
    reply(&Waiting::hold(inbox.hold(&id).await?))
}

async fn doubt(State(inbox): State<Shared>, _: Bearer, Path(id): Path<String>) -> Reply {
    reply(&Waiting::doubt(inbox.doubt(&id).await?))
}

async fn activity(State(inbox): State<Shared>, _: Bearer) -> Reply {
    reply(&inbox.activity.known())
}

async fn approve(
    State(inbox): State<Shared>,
    Bearer(person): Bearer,
    Path(id): Path<String>,
    body: Body,
) -> Reply {
    let choice = match fields(body, &["args"])?.get("args") {
        Some(args) => Choice::Edit(args.clone().try_into()?),
        None => Choice::Approve,
    };
    reply(&Waiting::hold(inbox.decide(&person, &id, choice).await?))
}

async fn say_no(
    State(inbox): State<Shared>,
    Bearer(person): Bearer,
    Path(id): Path<String>,
    body: Body,
    choice: fn(String) -> Choice,
) -> Reply {
    let fields = fields(body, &["reason"])?;
    let reason = typed::reason(fields.get("reason").and_then(Value::as_str).unwrap_or_default())?;
    reply(&Waiting::hold(inbox.decide(&person, &id, choice(reason)).await?))
}

async fn resolve(
    State(inbox): State<Shared>,
    Bearer(person): Bearer,
    Path(id): Path<String>,
    body: Body,
) -> Reply {
    let fields = fields(body, &["done", "result"])?;
    let (status, truth) = match (fields.get("done").and_then(Value::as_bool), fields.get("result"))
    {
        (Some(true), result) => ("done", Resolution::Done(result.cloned())),
        (Some(false), None) => ("not_done", Resolution::NotDone),
        (Some(false), Some(_)) => {
            return Err(Problem::invalid("what was not done has no `result`"));
        }
        (None, _) => return Err(Problem::invalid("`done` must be true or false")),
    };
    inbox.resolve(&person, &id, truth).await?;
    reply(&json!({ "id": id, "status": status }))
}

/// The body's fields. An unknown one is refused, or a misspelt edit would approve the original.
fn fields(body: Body, known: &[&str]) -> Result<Arguments, Problem> {
    let body = body.map_err(|it| Problem::unreadable(it.status(), it.body_text()))?;
    let fields = if body.trim().is_empty() { Arguments::default() } else { typed::object(&body)? };
    let mut names = fields.as_value().as_object().into_iter().flat_map(|object| object.keys());
    match names.find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(Problem::invalid(format_args!(
            "unknown field `{name}`; this takes `{}`",
            known.join("` and `")
        ))),
        None => Ok(fields),
    }
}

fn list<T: Item + Clone>(all: &[T], selected: Selected, show: fn(T) -> Waiting) -> Reply {
    let page = Selection::read(selected)?.page(all, PAGE)?;
    let items = Vec::from_iter(page.items.into_iter().cloned().map(show));
    reply(&json!({ "items": items, "total": page.total, "next": page.next }))
}

fn reply(value: &impl Serialize) -> Reply {
    let json = serde_json::to_string(value).map_err(Problem::unavailable)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], escape(&json).into_owned()).into_response())
}
