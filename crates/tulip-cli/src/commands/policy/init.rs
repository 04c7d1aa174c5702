//! `tulip policy init`: a first policy for an MCP server.

use serde_json::{Value, json};
use tulip::core::{Tool, ToolSpec};

use crate::escape::escape;
use crate::failure::{Result, Status};
use crate::upstream::Server;
use crate::{Context, runtime};

const PREAMBLE: &str = r#"# Every call is held for a person. To let some through, change a rule's verdict to "allow", and
# narrow it with a condition such as  when = "args.amount <= 100".  The strictest matching rule
# wins, so a rule that holds must not cover what another allows.
#
# What is said of each tool below comes from the server, and nothing has checked it.

# For tools that the server adds later.
default = "hold"
"#;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    server: Server,
}

impl Args {
    pub(crate) fn run(self, cx: &mut Context) -> Result<Status> {
        let (name, tools) = runtime::block_on(async {
            let client = self.server.connect().await?;
            let tools = client.tools().await;
            client.close().await;
            Ok((client.name(), tools?))
        })?;
        let mut policy =
            comment(&format!("A policy for the MCP server {name}.")) + "#\n" + PREAMBLE;
        policy.extend(tools.iter().map(|tool| rule(tool.spec())));
        match cx.out.is_json() {
            true => cx.out.json(&json!({"policy": policy}))?,
            false => cx.out.verbatim(policy.as_bytes())?,
        }
        Ok(Status::Fine)
    }
}

fn rule(tool: &ToolSpec) -> String {
    let name = &tool.name;
    let mut text = format!("\n{}", comment(&format!("{name}: {}", tool.description)));
    text += &comment(&format!("Arguments: {}.", arguments(&tool.parameters)));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:".contains(c);
    if name.is_empty() || !name.chars().all(is_plain) {
        return text + &comment("Its name could pass for a pattern, so it is left to the default.");
    }
    let hint =
        tool.origin.as_ref().and_then(|it| it.definition.pointer("/annotations/readOnlyHint"));
    if hint == Some(&Value::Bool(true)) {
        text += "# The server says that it only reads. If so, this keeps it from ever being in doubt:\n";
        text += &format!("# [actions.\"{name}\"]\n# read_only = true\n");
    }
    text + &format!("[[rule]]\nname = \"{name}\"\naction = \"{name}\"\nverdict = \"hold\"\n")
}

fn arguments(schema: &Value) -> String {
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    let each = schema["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
        let optional = if required.iter().any(|it| it == name) { "" } else { "optional " };
        format!("{name} ({optional}{})", schema["type"].as_str().unwrap_or("value"))
    });
    Some(Vec::from_iter(each).join(", ")).filter(|all| !all.is_empty()).unwrap_or("none".into())
}

/// Wrapped lines that stay a comment, whatever the text holds.
fn comment(text: &str) -> String {
    let (mut lines, mut line) = (String::new(), String::from("#"));
    for word in text.split_whitespace().map(escape) {
        if line.len() > 1 && line.len() + word.len() >= 100 {
            lines += &(std::mem::replace(&mut line, "#".into()) + "\n");
        }
        line += &format!(" {word}");
    }
    lines + &line + "\n"
}
