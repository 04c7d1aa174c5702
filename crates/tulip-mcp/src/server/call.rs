//! One call: its tries, its wait for a person, and its progress.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::OnceLock;
use std::time::Duration;

use futures_util::FutureExt;
use rmcp::model::{CallToolRequestParams, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};
use tulip_core::tool::{Attempt, Guard, Progress, ProgressSink, ToolKind};
use tulip_core::{Arguments, Outcome, Tool, ToolContext};

use super::answer::answer;
use super::session::{Phase, Session, internal};
use crate::PROGRESS_BACKLOG;
use crate::reply::Reply;

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

struct Call<'a> {
    session: &'a Session,
    context: &'a RequestContext<RoleServer>,
    name: &'a str,
    /// As the client sent them.
    arguments: Arguments,
    progress: Option<Reports>,
    verbatim: OnceLock<Value>,
}

#[derive(Debug)]
struct Reports(mpsc::Sender<Progress>);

impl ProgressSink for Reports {
    fn report(&self, progress: Progress) {
        drop(self.0.try_send(progress));
    }
}

impl Session {
    pub(super) async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Reply {
        let arguments =
            match Arguments::from_parsed(Value::Object(request.arguments.unwrap_or_default())) {
                Ok(arguments) => arguments,
                Err(error) => return answer(not_run(error), None, None),
            };
        let token = context.meta.get_progress_token();
        let (sender, mut reports) = mpsc::channel(PROGRESS_BACKLOG);
        let (name, verbatim) = (&*request.name, OnceLock::new());
        let progress = token.as_ref().map(move |_| Reports(sender));
        let call = Call { session: self, context, name, arguments, progress, verbatim };
        // It ends once the call has dropped its sender, so no report follows the result.
        let reporting = async {
            while let (Some(progress), Some(token)) = (reports.recv().await, &token) {
                let mut report = ProgressNotificationParam::new(token.clone(), progress.done);
                (report.total, report.message) = (progress.total, progress.message);
                drop(context.peer.notify_progress(report).await);
            }
        };
        tokio::join!(call.settle(), reporting).0
    }
}

impl Call<'_> {
    async fn settle(mut self) -> Reply {
        let config = &self.session.config;
        let (started, mut pause, mut held) = (Instant::now(), FIRST_PAUSE, None);
        let (tool, outcome) = loop {
            // Each try looks the tool up again, since it may change while a person decides.
            let Some(tool) = config.catalogue.find(self.name).await.map_err(internal)? else {
                let message = format!("there is no tool {:?}", self.name);
                return Err(ErrorData::invalid_params(message, None));
            };
            let outcome = self.attempt(&*tool, held.as_deref()).await;
            let left = config.settings.wait.saturating_sub(started.elapsed());
            match &outcome {
                Outcome::Pending { id, .. } if !left.is_zero() => held = Some(id.clone()),
                _ => break (tool, outcome),
            }
            tokio::select! {
                biased;
                () = self.context.ct.cancelled() => break (tool, outcome),
                () = self.session.reached(Phase::Closing) => break (tool, outcome),
                () = sleep(pause.min(left)) => pause = LONGEST_PAUSE.min(pause * 2),
            }
        };
        if !self.context.ct.is_cancelled() {
            self.session.conversation.add(self.name, &self.arguments, &outcome);
        }
        answer(outcome, self.verbatim.take(), Some(tool.spec()))
    }

    async fn attempt(&self, tool: &dyn Tool, hold: Option<&str>) -> Outcome {
        let arguments = match tool.validate(self.arguments.clone()) {
            Ok(arguments) => arguments,
            Err(error) => return not_run(error),
        };
        let (spec, settings) = (tool.spec(), &self.session.config.settings);
        let (claim, evidence) = (OnceLock::new(), self.session.conversation.evidence());
        let mut cx = ToolContext::new(&settings.principal, &settings.name);
        (cx.evidence, cx.claim, cx.verbatim) =
            (evidence.as_ref(), Some(&claim), Some(&self.verbatim));
        cx.progress = self.progress.as_ref().map(|reports| reports as _);
        cx.attempt = if hold.is_some() { Attempt::Again { hold } } else { Attempt::First };

        let calling = AssertUnwindSafe(async { tool.call(cx, arguments).await }).catch_unwind();
        let left_while_held = async {
            self.session.reached(Phase::Closing).await;
            hold.filter(|_| claim.get().is_none())
        };
        // Whether to go on is asked before each step of the call, and so just before its effect.
        let reason = tokio::select! {
            biased;
            () = self.context.ct.cancelled() => "the client cancelled it".into(),
            () = self.session.reached(Phase::Stopped) => "the server was stopped".into(),
            Some(_) = left_while_held => "the session ended".into(),
            ended = pin!(calling) => match ended {
                Ok(outcome) => return outcome,
                Err(_) => "the tool panicked".into(),
            },
            () = sleep(spec.deadline) => {
                format!("the tool did not answer within its deadline of {:?}", spec.deadline)
            }
        };
        match (claim.get().cloned(), spec.kind, spec.guard) {
            (None, ToolKind::Read, _) | (None, _, Guard::Gated { .. }) => {
                Outcome::failed(format!("The call changed nothing: {reason}."))
            }
            (id, ..) => Outcome::InDoubt { id, reason },
        }
    }
}

fn not_run(why: impl std::fmt::Display) -> Outcome {
    Outcome::failed(format!("This call was not run: {why}"))
}
