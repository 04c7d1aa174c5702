//! Signing in and out, and the proof that a form came from one of the inbox's own pages.

use std::time::Duration;

use askama::Template;
use axum::Form;
use axum::extract::rejection::FormRejection;
use axum::extract::{FromRequest, FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderName, Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tulip::core::Digest;

use super::{Failed, Reply, page};
use crate::inbox::Shared;
use crate::inbox::access::{Person, SESSION_LIFETIME};
use crate::inbox::problem::Problem;
use crate::inbox::site::Site;

const COOKIE: &str = "tulip-session";

/// Someone with a live session. Anyone else is given the sign-in page, and nothing more.
pub(super) struct Visitor {
    pub(super) person: Person,
    session: String,
}

impl Visitor {
    /// What each form must send back. Only the session's secret gives it.
    pub(super) fn csrf(&self) -> String {
        Digest::builder("tulip.csrf").text(&self.session).finish().to_string()
    }

    /// What the paths of this session's pages start with.
    pub(super) fn root(&self) -> String {
        root(&self.session)
    }

    pub(super) fn go_to(&self, page: &str) -> Response {
        Redirect::to(&(self.root() + page)).into_response()
    }
}

impl FromRequestParts<Shared> for Visitor {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, inbox: &Shared) -> Result<Self, Response> {
        let lines = parts.headers.get_all(header::COOKIE).iter();
        let cookies = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        let mut cookies = cookies.filter_map(|it| str::from_utf8(it).ok()?.trim().split_once('='));
        let session = cookies.find(|(found, _)| *found == COOKIE).unwrap_or_default().1.to_owned();

        match inbox.access.visitor(&session).await {
            Ok(Some(person)) => Ok(Self { person, session }),
            Ok(None) => {
                let next = parts.uri.path_and_query().map_or("/", |it| it.as_str());
                let ended = "Your session has ended, so nothing was decided. Sign in again.";
                let notice = (parts.method == Method::POST).then_some(ended);
                Err(page(StatusCode::UNAUTHORIZED, &SignIn { next, notice }).into_response())
            }
            Err(error) => Err(Failed(Problem::unidentified(error)).into_response()),
        }
    }
}

/// A form that a visitor sent from a page of their own session.
pub(super) struct Posted<T>(pub(super) Visitor, pub(super) T);

impl<T: DeserializeOwned> FromRequest<Shared> for Posted<T> {
    type Rejection = Response;

    async fn from_request(request: Request, inbox: &Shared) -> Result<Self, Response> {
        #[derive(Deserialize)]
        struct Proved<T> {
            #[serde(default)]
            csrf: String,
            #[serde(flatten)]
            fields: T,
        }

        let (mut parts, body) = request.into_parts();
        let visitor = Visitor::from_request_parts(&mut parts, inbox).await?;
        let form = Form::<Proved<T>>::from_request(Request::from_parts(parts, body), inbox).await;
        let Form(form) = form.map_err(|error| unreadable(&error).into_response())?;
        // Comparing hashes takes a time that tells nothing of the right value.
        if Digest::of(form.csrf.as_bytes()) != Digest::of(visitor.csrf().as_bytes()) {
            let message = "that form is from another session, so nothing was done; reload the page";
            return Err(
                Failed(Problem::new(StatusCode::FORBIDDEN, "csrf", message)).into_response()
            );
        }
        Ok(Self(visitor, form.fields))
    }
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    next: &'a str,
    notice: Option<&'a str>,
}

#[derive(Deserialize)]
pub(super) struct Credentials {
    token: String,
    #[serde(default)]
    next: String,
}

pub(super) async fn sign_in(
    State(inbox): State<Shared>,
    form: Result<Form<Credentials>, FormRejection>,
) -> Reply {
    let Form(Credentials { token, next }) = form.map_err(|error| unreadable(&error))?;
    let is_own_page =
        ["/?", "/holds/", "/doubts", "/activity"].iter().any(|it| next.starts_with(it))
            && next.bytes().all(|byte| byte.is_ascii_graphic());
    let next = if is_own_page { &next } else { "/" };
    match inbox.access.sign_in(&token).await.map_err(Problem::unidentified)? {
        Some(session) => {
            let cookie = cookie(&inbox.site, &session, SESSION_LIFETIME);
            Ok((cookie, Redirect::to(&(root(&session) + next))).into_response())
        }
        None => {
            let notice = Some("That token is unknown, or has been revoked.");
            page(StatusCode::UNAUTHORIZED, &SignIn { next, notice })
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Nothing {}

pub(super) async fn sign_out(State(inbox): State<Shared>, posted: Posted<Nothing>) -> Reply {
    inbox.access.sign_out(&posted.0.session).await?;
    let cookie = cookie(&inbox.site, &posted.0.session, Duration::ZERO);
    Ok((cookie, posted.0.go_to("/")).into_response())
}

/// A browser gives a host's cookies to all its ports, so any other server on this machine would get
/// the session. It is therefore confined to a path that only the inbox's own pages know.
fn root(session: &str) -> String {
    format!("/s/{:.24}", &*Digest::builder("tulip.root").text(session).finish().hex())
}

/// `Lax`, so that a link from elsewhere opens signed in. No `GET` changes anything.
fn cookie(site: &Site, session: &str, lifetime: Duration) -> [(HeaderName, String); 1] {
    let (path, seconds) = (root(session), lifetime.as_secs());
    let secure = if site.is_https() { "; Secure" } else { "" };
    let terms = format!("Path={path}/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    [(header::SET_COOKIE, format!("{COOKIE}={session}; {terms}"))]
}

fn unreadable(error: &FormRejection) -> Failed {
    Failed(Problem::unreadable(error.status(), error.body_text()))
}
