//! From a call's arguments to the action that is judged.

use std::future::ready;

use serde::de::DeserializeOwned;
use tulip_core::tool::ToolKind;
use tulip_core::{Arguments, BoxFuture, CallError, ToolContext, redact};

use super::GatedTool;
use crate::Action;

pub(super) type Classifier =
    Box<dyn Fn(Action) -> BoxFuture<'static, Result<Action, CallError>> + Send + Sync>;

/// A call as the gate is to see it.
pub(super) struct Classified {
    pub(super) action: Action,
    /// Why it is no valid action: in words for the model, and with no argument in them.
    pub(super) fault: Option<(String, String)>,
}

impl GatedTool {
    /// Gives every call this label.
    pub fn label(mut self, label: &str) -> Self {
        let label = label.to_owned();
        self.classifiers.push(Box::new(move |action| Box::pin(ready(Ok(action.label(&label))))));
        self
    }

    /// Adds what the application knows to each call's action: its asset, labels, blast radius,
    /// facts, `once` key and secrets. `classifier` may look things up, and is cloned for each call.
    ///
    /// If it fails, the call is denied. It cannot change the action's name or arguments, so what
    /// is judged is what runs.
    pub fn classify<A, F, Fut>(mut self, classifier: F) -> Self
    where
        A: DeserializeOwned,
        F: FnOnce(A, Action) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<Action, CallError>> + Send + 'static,
    {
        self.classifiers.push(Box::new(move |action| match action.args.to() {
            Ok(args) => Box::pin(classifier.clone()(args, action)),
            Err(error) => Box::pin(ready(Err(error.into()))),
        }));
        self
    }

    pub(super) async fn classified(&self, cx: ToolContext<'_>, arguments: Arguments) -> Classified {
        let mut action = Action::new(&self.spec.name).principal(cx.principal);
        (action.args, action.scope) = (arguments.clone(), Some(cx.scope.into()));
        (action.read_only, action.evidence) =
            (self.spec.kind == ToolKind::Read, cx.evidence.cloned());
        for classifier in &self.classifiers {
            match classifier(action.clone()).await {
                Ok(mut classified) => {
                    (classified.name, classified.args) = (action.name, action.args);
                    classified.scope = action.scope;
                    action = classified;
                }
                Err(error) => return faulty(action, format!("It cannot be classified: {error}")),
            }
        }
        let mut action = self.gate.0.policy.classify(action);
        // A policy may vouch for another system's tool, but a pattern such as `get_*` must not take
        // the claim away from one whose author says that it has an effect.
        action.read_only &= self.spec.kind == ToolKind::Read || self.spec.origin.is_some();
        Classified { action, fault: None }
    }

    /// An approver's edit of `original`, treated as if the model had sent it.
    pub(super) async fn edited(
        &self,
        cx: ToolContext<'_>,
        edit: &Arguments,
        original: &Arguments,
    ) -> Classified {
        let mut edited = edit.as_value().clone();
        redact::restore(&mut edited, original.as_value());
        match Arguments::try_from(edited).and_then(|edited| self.tool.validate(edited)) {
            Ok(arguments) => self.classified(cx, arguments).await,
            Err(error) => {
                let action = self.classified(cx, original.clone()).await.action;
                faulty(action.arguments(edit.clone()), format!("It has {error}"))
            }
        }
    }
}

/// With no classification nobody knows which arguments are secret, so all of them are.
fn faulty(action: Action, fault: String) -> Classified {
    let args = action.args.clone();
    let names = args.as_value().as_object().into_iter().flat_map(|args| args.keys());
    let action = names.fold(action, |action, name| action.secret(name));
    let recorded = action.recordable(&fault);
    Classified { action, fault: Some((fault, recorded)) }
}
