//! `tulip gsar score`, `tulip causal` and `tulip completions`.

use serde_json::json;

use crate::command::{Shell, column};

#[test]
fn each_partition_is_scored_with_the_options_or_else_its_own_settings() {
    let claims = |count| vec![json!({"text": "a", "type": "tool_match"}); count];
    let partition = json!({"grounded": claims(3), "contradicted": claims(2)});
    let text = format!("{partition}\n{}\n", json!({"partition": partition, "rho": 1}));
    let scored = |flags| {
        let rows = Shell::new().feed(&format!("gsar score - --json {flags}"), &text).rows();
        [column(&rows, "score"), column(&rows, "decision")]
    };
    assert_eq!(scored(""), [json!([0.75, 0.6]), json!(["regenerate", "replan"])]);
    assert_eq!(
        scored("--rho 0.5 --proceed 0.75"),
        [json!([0.75, 0.75]), json!(["proceed", "proceed"])]
    );
}

#[test]
fn a_bad_partition_or_setting_is_named_and_never_scored() {
    for (flags, text, problem) in [
        ("", "{}\n{\"Grounded\": []}", "line 2: unknown field `Grounded`"),
        ("", "[[]]", "line 1: a partition must be a JSON object"),
        ("", "\n", "there is no partition in it"),
        ("--rho -1", "{}", "rho must be a number from 0 to 1"),
        ("--regenerate 0.9", "{}", "must be below the proceed one"),
    ] {
        let ran = Shell::new().feed(&format!("gsar score - {flags}"), text);
        assert_eq!(ran.stdout, "");
        ran.fails(2, problem);
    }
}

#[test]
fn events_are_summarised_from_a_list_or_from_lines_and_drawn() {
    let [slow, pool] = [("Slow", "Pool"), ("Pool", "Index")]
        .map(|(label, cause)| json!({"label": label, "causes": [cause]}));
    let (shell, list) = (Shell::new(), json!([slow, pool]));
    for text in
        [format!("{list:#}"), format!("{slow}\r\n\r\n{pool}"), json!({"events": list}).to_string()]
    {
        let summary = json!({
            "root_causes": ["Index"], "intermediates": ["Pool"], "symptoms": ["Slow"],
            "isolated": [], "undeclared": ["Index"], "conflicts": 0,
        });
        assert_eq!(shell.feed("causal - --json", &text).rows(), [summary]);
    }
    for (flags, start) in [
        ("", "Root causes    Index\n"),
        ("--format mermaid", "flowchart"),
        ("--format dot", "digraph"),
    ] {
        assert!(
            shell.feed(&format!("causal - {flags}"), &list.to_string()).fine().starts_with(start)
        );
    }
    shell
        .feed("causal -", "{\"label\": \"a\"}\n{\"label\": \"b\", \"cause\": []}")
        .fails(2, "line 2: unknown field `cause`");
}

#[test]
fn completions_cover_the_subcommands_in_each_shell() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(Shell::new().run(&format!("completions {shell}")).fine().contains("not-done"));
    }
}
