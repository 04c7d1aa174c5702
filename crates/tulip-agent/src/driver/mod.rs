//! The one loop: look at the state, do the next thing, journal what came of it.

mod attempt;
mod calls;
mod cut;
mod reflexion;
mod review;

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use tracing::field::Empty;
use tracing::{Instrument, info_span};
use tulip_core::model::Request;
use tulip_core::{Digest, Durability, Resolution, RunId, Timestamp};

use crate::agent::Config;
use crate::event::Listener;
use crate::journal::{Entry, Journal, Opening, Timed};
use crate::state::{Next, State};
use crate::{AgentError, AgentErrorKind, Event, Input, PendingKind, RunResult, RunStatus};

/// Everything about a run that its calls share.
pub(crate) struct Driver<'a> {
    config: &'a Config,
    run: &'a RunId,
    journal: Option<Journal<'a>>,
    listener: Listener,
    /// When this stretch of work began, and how much there had been on the prompt before it.
    began: (Timestamp, Duration),
}

type Step<T = ()> = Result<T, AgentErrorKind>;

impl<'a> Driver<'a> {
    pub(crate) async fn run(
        config: &Config,
        input: Input,
        listener: Listener,
    ) -> Result<RunResult, AgentError> {
        let span = info_span!(
            "invoke_agent",
            gen_ai.operation.name = "invoke_agent",
            gen_ai.agent.name = config.name,
            gen_ai.conversation.id = input.run.as_str(),
        );
        let working = async {
            let (mut driver, mut state) = Driver::open(config, &input.run, input.is_new).await?;
            driver.listener = listener;
            driver.begin(&mut state, &input).await?;
            let status = driver.work_under_lease(&mut state).await?;
            Ok(state.into_result(input.run.clone(), status))
        };
        working.instrument(span).await.map_err(|kind| AgentError { run: input.run.clone(), kind })
    }

    pub(crate) async fn resolve(config: &Config, run: &RunId, id: &str, how: Resolution) -> Step {
        let (driver, mut state) = Driver::open(config, run, false).await?;
        let is_interrupted = state
            .pending()
            .iter()
            .any(|call| call.id == id && call.kind == PendingKind::Interrupted);
        let index = (0..state.slots.len()).find(|index| state.call_name(*index) == id);
        let index = index.filter(|_| is_interrupted).ok_or(AgentErrorKind::NotInterrupted)?;
        state.apply(driver.write(driver.resolved(&state, index, how), Durability::Synced).await?);
        driver.close(Some(&state)).await;
        Ok(())
    }

    async fn open(config: &'a Config, run: &'a RunId, is_new: bool) -> Step<(Self, State)> {
        let (mut state, mut journal) = (State::default(), None);
        if let Some(journals) = &config.journals {
            let (opened, entries) = journals.open(run, &config.name).await?;
            entries.into_iter().for_each(|entry| state.apply(entry));
            journal = Some(opened);
        }
        match &state.opening {
            Some(_) if is_new => return Err(AgentErrorKind::Exists),
            Some(opening) if opening.agent != config.name => {
                return Err(AgentErrorKind::OtherAgent(opening.agent.clone()));
            }
            None if !is_new && journal.is_none() => return Err(AgentErrorKind::NoStore),
            None if !is_new => {
                // A worker may have died between taking the run and journalling its prompt.
                if let Some(journal) = &journal {
                    journal.close(None).await;
                }
                return Err(AgentErrorKind::NotFound);
            }
            _ => {}
        }
        let began = (config.clock.now(), state.prompt.progress.metrics.elapsed);
        Ok((Self { config, run, journal, listener: Listener::default(), began }, state))
    }

    async fn begin(&mut self, state: &mut State, input: &Input) -> Step {
        if let Some(text) = input.prompt.clone() {
            if state.next == Next::Calls {
                return Err(AgentErrorKind::Unfinished);
            }
            let opening = input.is_new.then(|| Opening {
                agent: self.config.name.clone(),
                system: self.config.system.clone(),
                nonce: Digest::random(),
            });
            self.began.1 = Duration::ZERO;
            self.note(state, Entry::Prompted { opening, text }).await?;
        }
        self.listener.tell(|| Event::Started(self.run.clone()));
        Ok(())
    }

    async fn work_under_lease(&self, state: &mut State) -> Step<RunStatus> {
        let Some(journal) = &self.journal else { return self.work(state).await };
        let status = match select(pin!(self.work(state)), pin!(journal.keep_alive())).await {
            Either::Left((status, _)) => status?,
            Either::Right((never, _)) => match never {},
        };
        self.close(matches!(status, RunStatus::Pending(_)).then_some(state)).await;
        Ok(status)
    }

    async fn work(&self, state: &mut State) -> Step<RunStatus> {
        loop {
            let entry = match &state.next {
                Next::Rest(status) => return Ok(status.clone()),
                Next::Calls => {
                    self.issue_calls(state).await?;
                    match state.next {
                        Next::Calls => return Ok(RunStatus::Pending(state.pending())),
                        _ => continue,
                    }
                }
                Next::Review => self.review(state).await,
                Next::Ask | Next::Reflect => match self.reason_to_stop(state) {
                    Some(reason) => Entry::Ended(RunStatus::Stopped { reason }),
                    None if state.next == Next::Reflect && self.config.reflexion => {
                        self.reflect(state).await
                    }
                    None => self.ask(state).await?,
                },
            };
            self.note(state, entry).await?;
        }
    }

    fn reason_to_stop(&self, state: &mut State) -> Option<String> {
        let progress = &mut state.prompt.progress;
        progress.metrics.elapsed = self.elapsed();
        self.config.stops.iter().find_map(|stop| stop.check(progress))
    }

    async fn ask(&self, state: &State) -> Step<Entry> {
        let Config { model, output, reviewers, specs, .. } = self.config;
        let iteration = state.prompt.progress.metrics.iterations + 1;
        self.listener.tell(|| Event::Thinking { iteration });

        let system = self.system(state);
        let is_answering = state.prompt.is_rewriting || specs.is_empty();
        let request = Request {
            system: system.as_deref(),
            messages: &state.messages,
            tools: specs,
            forbid_calls: state.prompt.is_rewriting,
            output_schema: output.as_ref().filter(|_| is_answering).map(|it| it.schema.as_value()),
        };
        let is_live = self.listener.is_present() && reviewers.is_empty() && output.is_none();
        let mut on_text = |text: &str| self.listener.tell(|| Event::Text(text.into()));
        let span = self.chat_span();
        let asking =
            if is_live { model.stream(request, &mut on_text) } else { model.complete(request) };
        let reply = asking.instrument(span.clone()).await?;
        if let Some(usage) = reply.usage {
            span.record("gen_ai.usage.input_tokens", usage.input_tokens);
            span.record("gen_ai.usage.output_tokens", usage.output_tokens);
        }
        Ok(Entry::Replied(reply))
    }

    fn system<'s>(&self, state: &'s State) -> Option<std::borrow::Cow<'s, str>> {
        let own = state.opening.as_ref().and_then(|opening| opening.system.as_deref());
        match (own, &self.config.output) {
            (own, None) => own.map(Into::into),
            (None, Some(output)) => Some(output.instruction().into()),
            (Some(own), Some(output)) => Some(format!("{own}\n\n{}", output.instruction()).into()),
        }
    }

    fn chat_span(&self) -> tracing::Span {
        info_span!(
            "chat",
            gen_ai.operation.name = "chat",
            gen_ai.provider.name = self.config.model.provider(),
            gen_ai.request.model = self.config.model.name(),
            gen_ai.usage.input_tokens = Empty,
            gen_ai.usage.output_tokens = Empty,
        )
    }

    /// Journals an entry, and then lets it take effect.
    async fn note(&self, state: &mut State, entry: Entry) -> Step {
        state.apply(self.write(entry, Durability::Written).await?);
        Ok(())
    }

    async fn write(&self, entry: Entry, durability: Durability) -> Step<Timed> {
        let entry = Timed { elapsed: self.elapsed(), entry };
        if let Some(journal) = &self.journal {
            journal.append(&entry, durability).await?;
        }
        Ok(entry)
    }

    async fn close(&self, unfinished: Option<&State>) {
        if let Some(journal) = &self.journal {
            journal.close(unfinished.map(State::pending)).await;
        }
    }

    fn elapsed(&self) -> Duration {
        let (since, before) = self.began;
        before
            + Duration::try_from(self.config.clock.now().duration_since(since)).unwrap_or_default()
    }
}
