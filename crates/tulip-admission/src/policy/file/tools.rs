//! Checks a policy file against the tools that it is to govern.

use tulip_core::ToolSpec;

use super::schema::{Fit, fit};
use super::{LoadError, Origin, Part, Problem, nearest};
use crate::policy::expression::Step;
use crate::policy::glob;
use crate::{Action, ControlPolicy};

impl ControlPolicy {
    /// Checks a policy from a file against all the tools that it governs.
    ///
    /// It is an error for a rule, a limit or a `once` key to read an argument that none of its
    /// tools has, or to use one as another type. On success it gives warnings: each name or label
    /// that matches no tool. Only labels that the policy itself gives are known here.
    pub fn check_tools<'a>(
        &self,
        tools: impl IntoIterator<Item = &'a ToolSpec>,
    ) -> Result<Vec<Problem>, LoadError> {
        let Some(origin) = &self.0.origin else { return Ok(Vec::new()) };
        let tools = Vec::from_iter(tools.into_iter().map(|tool| (tool, self.call_of(tool))));
        let names = || tools.iter().map(|(tool, _)| tool.name.as_str());
        let (mut errors, mut warnings) = (Vec::new(), Vec::new());
        for part in &origin.parts {
            let own = tools.iter().filter(|(_, call)| part.selector.is_about(call));
            let own = Vec::from_iter(own.map(|(tool, _)| *tool));
            errors.extend(origin.misreadings(part, &own, true));

            let before = warnings.len();
            let asked = part.expressions.iter().flat_map(|(_, reads)| &reads.tools);
            for pattern in part.selector.actions.iter().flatten().chain(asked) {
                if !names().any(|name| glob::fits(pattern, name)) {
                    let message = format!("`{pattern}` in {} matches no tool", part.title);
                    let problem = origin.source.problem(Some(part.at), message);
                    warnings.push(problem.suggesting(nearest(pattern, names())));
                }
            }
            if own.is_empty() && warnings.len() == before {
                let message = format!("{} matches no tool", part.title);
                warnings.push(origin.source.problem(Some(part.at), message));
            }
        }
        if errors.is_empty() { Ok(warnings) } else { Err(LoadError::new(errors)) }
    }

    /// How the policy misreads one tool, when its other tools are not known.
    pub(crate) fn misreads(&self, tool: &ToolSpec) -> Option<String> {
        let (origin, call) = (self.0.origin.as_ref()?, self.call_of(tool));
        let parts = origin.parts.iter().filter(|part| part.selector.is_about(&call));
        let problems = Vec::from_iter(parts.flat_map(|part| {
            let is_alone = part.selector.actions.as_ref().is_some_and(|all| *all == [&*tool.name]);
            origin.misreadings(part, &[tool], is_alone)
        }));
        (!problems.is_empty()).then(|| LoadError::new(problems).to_string())
    }

    /// A call of the tool, with the labels that the policy gives it.
    fn call_of(&self, tool: &ToolSpec) -> Action {
        self.classify(Action::new(&tool.name))
    }
}

impl Origin {
    /// A secret may lie at any depth, or be a fact, so only a name that is nowhere in the schemas
    /// and is near an argument's counts. That argument would be shown and recorded.
    fn misspelt_secrets(&self, part: &Part, tools: &[&ToolSpec], are_all: bool) -> Vec<Problem> {
        let plain = |text: &str| text.to_lowercase().replace(['_', '-'], "");
        let misspelt = part.secrets.iter().filter(|_| are_all).filter_map(|secret| {
            let key = format!("\"{}\":", plain(secret));
            if tools.iter().any(|tool| plain(&tool.parameters.to_string()).contains(&key)) {
                return None;
            }
            let known = tools.iter().filter_map(|it| it.parameters.get("properties")?.as_object());
            let known = known.flatten().map(|(name, _)| name.as_str());
            let is_shown = |name: &&str| part.secrets.iter().all(|it| plain(it) != plain(name));
            let meant = nearest(secret, known.filter(is_shown))?;
            let message = format!("{} hides `{secret}`, which is no argument", part.title);
            Some(self.source.problem(Some(part.at), message).suggesting(Some(meant)))
        });
        misspelt.collect()
    }

    /// What the part reads that none of `tools` can give. Unless they `are_all` of its tools,
    /// another may have the argument, so only an unguarded misspelling or wrong type counts.
    fn misreadings(&self, part: &Part, tools: &[&ToolSpec], are_all: bool) -> Vec<Problem> {
        let mut problems = self.misspelt_secrets(part, tools, are_all);
        let expressions = part.expressions.iter().filter(|(_, reads)| are_all || !reads.is_guarded);
        for (span, reads) in expressions {
            for (path, wanted) in &reads.args {
                let wanted = wanted.filter(|_| !reads.asks_type);
                let fits = Vec::from_iter(tools.iter().map(|it| fit(&it.parameters, path, wanted)));
                // The tool in which the path leads furthest is the one that was meant.
                let best = tools.iter().zip(fits).max_by_key(|(_, fit)| match fit {
                    Fit::Absent(place, _) => *place,
                    Fit::Other(_) => usize::MAX - 1,
                    Fit::Fits => usize::MAX,
                });
                let (end, fault, known) = match (best, wanted) {
                    (Some((tool, Fit::Other(kind))), Some(wanted)) => (
                        path.len(),
                        format!(" as {wanted}, but in `{}` it is {kind}", tool.name),
                        None,
                    ),
                    (Some((tool, Fit::Absent(place, known))), _) if tools.len() == 1 => {
                        (place + 1, format!(", which `{}` does not have", tool.name), Some(known))
                    }
                    (Some((_, Fit::Absent(place, known))), _) => {
                        (place + 1, ", which none of its tools has".into(), Some(known))
                    }
                    _ => continue,
                };
                let (mut written, mut field) = (String::from("args"), "args");
                for step in path.iter().take(end) {
                    match step {
                        Step::Field(name) => (written, field) = (format!("{written}.{name}"), name),
                        Step::Item => written.push_str("[…]"),
                    }
                }
                let meant = known.clone().and_then(|known| nearest(field, known));
                let message = format!("{} reads `{written}`{fault}", part.title);
                let problem = self.source.problem(Some(self.source.find(span, field)), message);
                let is_sure = are_all || known.is_none() || meant.is_some();
                let problem = problem.suggesting(meant);
                if is_sure && !problems.contains(&problem) {
                    problems.push(problem);
                }
            }
        }
        problems
    }
}
