//! `tulip policy check`.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tulip::admission::{LoadError, Problem};
use tulip::core::ToolSpec;
use tulip::core::tool::ToolKind;

use crate::Context;
use crate::failure::{About, Failure, Result, Status};
use crate::input::{Input, Json};
use crate::output::{counted, note};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The policy file
    policy: Input,
    /// Also check it against these tools: JSON as MCP, OpenAI or Anthropic list them
    #[arg(long, value_name = "FILE")]
    tools: Option<Input>,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let tools = self
            .tools
            .as_ref()
            .map(|it| read_tools(&it.short_text(16 << 20)?).about(it))
            .transpose()?;
        let checked = super::read(&self.policy)?.and_then(|policy| {
            let warnings = tools.map(|tools| policy.check_tools(&tools)).transpose()?;
            Ok((policy, warnings.unwrap_or_default()))
        });
        let (policy, warnings) = match checked {
            Ok(checked) => checked,
            Err(error) => return Err(report(cx, &error)?),
        };
        let (rules, limits) = (policy.rule_count(), policy.limit_count());
        let (tests, digest) = (policy.tests_passed(), policy.digest());
        if rules == 0 {
            note("warning: the policy has no rules, so every action gets the default verdict");
        }
        if cx.out.is_json() {
            cx.out.json(&json!({
                "ok": true, "rules": rules, "limits": limits, "tests": tests, "digest": digest,
                "warnings": warnings,
            }))?;
        } else {
            warnings.iter().for_each(|warning| note(format!("warning: {warning}")));
            let counts = [counted(rules, "rule"), counted(limits, "limit"), counted(tests, "test")];
            cx.out.line(format!("The policy is sound: {} passed.", counts.join(", ")))?;
            cx.out.line(format!("Digest: {digest}"))?;
        }
        Ok(Status::Fine)
    }
}

fn report(cx: &mut Context, error: &LoadError) -> Result<Failure> {
    let problems: &[Problem] = &error.problems;
    if cx.out.is_json() {
        cx.out.json(&json!({"ok": false, "problems": problems}))?;
    }
    Ok(if error.tests_failed { Failure::refused(error) } else { Failure::input(error) })
}

/// A tool, or something that wraps one or several.
#[derive(Deserialize)]
#[serde(expecting = "a tool, with a name and a schema")]
struct Listed<'a> {
    name: Option<String>,
    #[serde(alias = "inputSchema", alias = "input_schema")]
    parameters: Option<Value>,
    #[serde(borrow, alias = "function", alias = "result")]
    tools: Option<&'a RawValue>,
}

fn read_tools(text: &str) -> Result<Vec<ToolSpec>> {
    /// Each wrapper is read again for what it holds. The deepest in use has three.
    const MAX_WRAPPERS: usize = 8;

    let (mut rows, mut tools) = (Json::rows(text)?, Vec::new());
    for _ in 0..=MAX_WRAPPERS {
        for row in std::mem::take(&mut rows) {
            match row.object("a tool")? {
                Listed { tools: Some(inner), .. } => rows.extend(row.part(inner).items()?),
                Listed { name: Some(name), parameters, .. } => {
                    // OpenAI lets a tool that takes nothing leave its schema out.
                    let nothing = || json!({"properties": {}, "additionalProperties": false});
                    let schema = parameters.unwrap_or_else(nothing);
                    tools.push(ToolSpec::new(name, "", schema, ToolKind::Effect));
                }
                _ => return Err(row.fault("a tool needs a `name`")),
            }
        }
    }
    match rows.first() {
        Some(row) => Err(row.fault("it is nested too deeply to be a list of tools")),
        None if tools.is_empty() => Err(Failure::input("there is no tool in it")),
        None => Ok(tools),
    }
}
