//! Model strings, and the script files behind `mock:`.

use pollster::block_on;
use tulip_core::model::{Message, ModelErrorKind, Reply, Request, ToolCall};
use tulip_core::{Model, ModelError};
use tulip_models::{model, model_at};

const SCRIPT: &str = r#"{"calls": [{"name": "refund", "arguments": {"order": 9007199254740993}}]}
{"text": "Done: 5 €."}
"#;

/// Each reply comes from a model that has just been loaded, as after a restart.
fn play(script: impl AsRef<[u8]>, turns: usize) -> Result<Vec<Reply>, ModelError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, script).unwrap();
    let mut messages = vec![Message::user("Refund it")];
    let mut turn = |_| {
        let model = model(&format!("mock:{}", file.path().display()))?;
        let reply =
            block_on(model.complete(Request { messages: &messages, ..Request::default() }))?;
        messages.push(Message::Assistant(reply.message.clone()));
        Ok(reply)
    };
    (0..turns).map(&mut turn).collect()
}

#[track_caller]
pub(crate) fn assert_misconfigured<T>(result: Result<T, ModelError>, cause: &str) {
    let error = result.err().expect(cause);
    assert_eq!(error.kind, ModelErrorKind::Configuration);
    assert!(error.message.contains(cause), "{error}");
}

#[test]
fn a_script_goes_on_where_the_conversation_stopped() {
    let call = ToolCall::new("call_1_1", "refund", r#"{"order":9007199254740993}"#);
    assert_eq!(play(SCRIPT, 2).unwrap(), [Reply::calls([call]), Reply::text("Done: 5 €.")]);
    assert_misconfigured(play(SCRIPT, 3), "no reply number 3");
}

#[test]
fn a_script_reads_the_same_however_it_was_saved() {
    let saved =
        format!("\u{feff}\r\n{}", SCRIPT.replace('\n', " \r\n\r\n").replace(", ", ",\r\n\t"));
    let listed = format!("[{}]", SCRIPT.trim().replace('\n', ",\n"));
    for saved in [saved, listed] {
        assert_eq!(play(saved, 2).unwrap(), play(SCRIPT, 2).unwrap());
    }
}

#[test]
fn a_faulty_script_is_refused_with_its_cause() {
    assert_misconfigured(play("\n", 1), "no replies");
    assert_misconfigured(
        play("{\"text\": \"a\"}\n{\"Text\": \"b\"}", 1),
        "reply 2: unknown field `Text`",
    );
    assert_misconfigured(play(r#"{"calls": [{"name": "a", "args": {}}]}"#, 1), "field `args`");
    assert_misconfigured(play(r#"["Hello."]"#, 1), "expected a map");
    assert_misconfigured(play(r#"{"calls": [["refund"]]}"#, 1), "expected a map");
    assert_misconfigured(play("[".repeat(100_000), 1), "recursion limit");
    assert_misconfigured(play(b"\xff\xfe{\0", 1), "UTF-8");
    assert_misconfigured(play(vec![b' '; (16 << 20) + 1], 1), "larger than 16 MiB");
    assert_misconfigured(model("mock:no-such-script.jsonl"), "no-such-script.jsonl");
}

#[test]
fn a_string_that_names_no_model_is_refused_with_the_forms_that_do() {
    for spec in ["", "gpt", "openai:", "anthropic: ", "llama3:8b"] {
        assert_misconfigured(model(spec), "openai:MODEL, anthropic:MODEL");
    }
    assert_misconfigured(model_at("mock:script", "http://127.0.0.1:1"), "takes no base URL");
}

#[test]
#[cfg(feature = "compatible")]
fn only_the_first_colon_ends_the_provider() {
    let model = model_at(" Ollama:Llama3:8b\n", "http://127.0.0.1:1/v1").unwrap();
    assert_eq!((model.provider(), model.name()), ("ollama", "Llama3:8b"));
}

#[test]
#[cfg(not(feature = "compatible"))]
fn a_provider_that_was_not_built_names_its_feature() {
    assert_misconfigured(model("ollama:any"), "enable the `compatible` feature");
}
