//! What is particular to the Responses API.

use serde_json::{Value, json};
use tulip_core::model::{Finish, ModelErrorKind};
use tulip_models::OpenAi;

use super::mock::{Answer, Chat, KEY, Server, Vendor};

fn message(phase: &str, part: Value) -> Value {
    json!({"type": "message", "role": "assistant", "phase": phase, "content": [part]})
}

#[tokio::test]
async fn items_go_back_byte_for_byte_and_results_match_on_call_id() {
    let items = [
        r#"{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "gA\/b\u003d"}"#,
        r#"{"type": "novel_item", "n": 1.10}"#,
        r#"{"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "refund", "arguments": "{\u0022order\": 7}"}"#,
    ]
    .join(",");
    let unusable = r#"{"type": "reasoning", "id": "rs_stored_nowhere"}"#;
    let trailing = r#"{"type": "reasoning", "id": "rs_leads_nowhere", "encrypted_content": "x"}"#;
    let body = format!(r#"{{"status": "completed", "output": [{unusable},{items},{trailing}]}}"#);
    let server = Server::giving([Answer::json(200, body)]).await;
    let model = OpenAi::builder("m").base_url(&server.url).api_key(KEY).reasoning_effort("high");
    let (model, mut chat) = (model.build().unwrap(), Chat::new(false));
    assert_eq!(chat.ask(&model).await.unwrap().usage, None);
    chat.ask(&model).await.unwrap();

    let sent = server.last();
    assert!(sent.text.contains(&items) && !sent.text.contains("nowhere"), "{}", sent.text);
    let output = json!({"type": "function_call_output", "call_id": "c1", "output": "result 1"});
    assert_eq!(
        (&sent.body["input"][4], &sent.body["reasoning"]),
        (&output, &json!({"effort": "high"}))
    );
}

#[tokio::test]
async fn a_reply_is_complete_only_if_every_status_says_so() {
    let call = |status| json!([{"type": "function_call", "name": "refund", "arguments": "{}", "status": status}]);
    let stopped =
        |reason| json!({"status": "incomplete", "incomplete_details": {"reason": reason}});
    let refusal = json!([message("final_answer", json!({"type": "refusal", "refusal": "No."}))]);
    for (event, response, finish) in [
        ("completed", json!({"output": call("completed")}), Ok(Finish::Complete)),
        ("completed", json!({"output": call("incomplete")}), Ok(Finish::Truncated)),
        ("completed", json!({"output": refusal}), Ok(Finish::Refused("No.".into()))),
        ("completed", json!({"status": "cancelled"}), Ok(Finish::Other("cancelled".into()))),
        ("completed", json!({"status": "in_progress"}), Err(ModelErrorKind::InvalidResponse)),
        ("incomplete", json!({"status": "completed"}), Ok(Finish::Truncated)),
        ("incomplete", stopped("content_filter"), Ok(Finish::Refused("content_filter".into()))),
        ("incomplete", stopped("novel"), Ok(Finish::Other("novel".into()))),
        ("failed", json!({}), Err(ModelErrorKind::Server)),
    ] {
        let last = json!({"type": format!("response.{event}"), "response": response});
        let reply = Vendor::OpenAi.reads(Answer::events([json!({"type": "novel"}), last])).await;
        assert_eq!(
            reply.map(|reply| reply.finish).map_err(|error| error.kind),
            finish,
            "{response}"
        );
    }
}

#[tokio::test]
async fn commentary_is_no_part_of_the_answer_that_follows_it() {
    let [talk, answer] = [("commentary", "Checking."), ("final_answer", "{}")]
        .map(|(phase, text)| message(phase, json!({"type": "output_text", "text": text})));
    for (output, text) in [(json!([talk]), "Checking."), (json!([talk, answer]), "{}")] {
        let body = json!({"status": "completed", "output": output});
        assert_eq!(Vendor::OpenAi.reads(Answer::json(200, body)).await.unwrap().message.text, text);
    }
}
