//! What every provider does alike, against a mock that keeps its vendor's rules.

use proptest::collection::vec;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};
use tulip_core::Model;
use tulip_core::model::{
    AssistantMessage, Finish, Message, ModelErrorKind, Request, ToolCall, ToolResult,
};

use super::mock::replies::USAGE;
use super::mock::{
    Answer, Chat, Say, Server, VENDORS, Vendor, build, calls, every_way, rules, tool,
};

/// A float would round this order's number to its neighbour's.
const BIG: &str = r#"{"order":9007199254740993}"#;
const SMALL: &str = r#"{"order":7}"#;

fn two_calls() -> Say {
    Say::text("Refunding 5 € 🌷.").call("a", "refund", BIG).call("b", "status", SMALL)
}

fn result(id: &str, content: &str, is_error: bool) -> Message {
    Message::Tool(ToolResult { call_id: id.into(), content: content.into(), is_error })
}

fn said(text: &str, calls: Vec<ToolCall>) -> Message {
    Message::Assistant(AssistantMessage { text: text.into(), calls, raw: None })
}

#[tokio::test]
async fn parallel_calls_and_their_signed_reasoning_survive_a_journal_and_a_new_client() {
    for (vendor, stream) in every_way() {
        let script = [two_calls(), Say::text("").call("c", "status", BIG), Say::text("Done.")];
        let (server, mut chat) = (vendor.strict(script).await, Chat::new(stream));
        let first = chat.ask(&vendor.at(&server)).await.unwrap();
        assert_eq!(calls(&first), [("refund", BIG), ("status", SMALL)]);
        assert_eq!(first.message.text, "Refunding 5 € 🌷.");
        assert_eq!((first.finish, first.usage), (Finish::Complete, Some(USAGE)));

        chat.ask(&vendor.at(&server)).await.unwrap();
        assert_eq!(chat.ask(&vendor.at(&server)).await.unwrap().message.text, "Done.");
        assert_eq!(chat.heard, if stream { "Refunding 5 € 🌷.Done." } else { "" });
        let sent = server.last().text;
        assert!(["own_a", "own_b", "own_c", "9007199254740993"].iter().all(|it| sent.contains(it)));
        let flagged =
            if vendor == Vendor::Anthropic { r#""is_error":true"# } else { "Error: result 2" };
        assert_eq!(sent.matches(flagged).count(), 1);
    }
}

#[tokio::test]
async fn a_stream_reads_the_same_wherever_it_is_split_and_however_its_lines_end() {
    let mut seeded = TestRunner::deterministic();
    for vendor in VENDORS {
        let whole = vendor.reads(two_calls().alone(vendor, false)).await.unwrap();
        let plain = two_calls().alone(vendor, true);
        let padded = format!("\u{feff}{}", plain.body.replace("\n\n", "\n\n: PROCESSING\n\n"));
        for body in [plain.body.clone(), padded.replace('\n', "\r\n"), padded.replace('\n', "\r")] {
            let random =
                (0..8).map(|_| vec(1..90_usize, 1..40).new_tree(&mut seeded).unwrap().current());
            for pieces in random.chain([vec![1], vec![usize::MAX]]) {
                let answer = Answer { body: body.clone(), pieces: pieces.clone(), ..plain.clone() };
                let mut chat = Chat::new(true);
                let reply = chat.ask(&vendor.at(&Server::giving([answer]).await)).await.unwrap();
                assert_eq!(reply.message.calls, whole.message.calls, "{vendor:?} {pieces:?}");
                assert_eq!((&chat.heard, &reply.message.text), (&whole.message.text, &chat.heard));
                assert_eq!((&reply.finish, reply.usage), (&whole.finish, whole.usage));
            }
        }
    }
}

#[tokio::test]
async fn a_call_cut_off_at_any_byte_is_truncated_and_its_history_can_be_sent() {
    let arguments = r#"{"order":-1.5e3,"a":[true,"\u00e9"]}"#;
    for (vendor, stream) in every_way() {
        let cuts =
            (0..=arguments.len()).map(|end| Say::text("").call("a", "refund", &arguments[..end]));
        let server = vendor.strict(cuts.map(Say::cut_off).chain([Say::text("Sorry.")])).await;
        let (model, mut chat) = (vendor.at(&server), Chat::new(stream));
        for _ in 0..=arguments.len() {
            let reply = chat.ask(&model).await.unwrap();
            assert_eq!((reply.finish, reply.message.calls.len()), (Finish::Truncated, 1));
        }
        assert_eq!(chat.ask(&model).await.unwrap().finish, Finish::Complete);
    }
}

#[tokio::test]
async fn arguments_that_stop_short_are_truncated_though_the_server_says_complete() {
    let arguments = r#"{"order":-1.5e3,"a":[true,"\u00e9"]}"#;
    for vendor in VENDORS {
        for cut in (1..arguments.len()).map(|end| &arguments[..end]) {
            let say = two_calls().call("c", "refund", cut);
            let reply = vendor.reads(say.alone(vendor, true)).await.unwrap();
            assert_eq!(
                (&reply.finish, calls(&reply)[2].1),
                (&Finish::Truncated, cut),
                "{vendor:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_reply_that_used_every_token_is_truncated_though_it_looks_whole() {
    for (vendor, stream) in every_way() {
        for (limit, finish) in [(20, Finish::Truncated), (21, Finish::Complete)] {
            let server = vendor.strict([Say::text("").call("a", "refund", "{}")]).await;
            let model = build!(vendor, server.url, .max_output_tokens(limit)).unwrap();
            assert_eq!(Chat::new(stream).ask(&model).await.unwrap().finish, finish);
        }
    }
}

#[tokio::test]
async fn a_reply_that_was_only_reasoning_leaves_a_history_that_can_be_sent() {
    for (vendor, stream) in every_way() {
        let server =
            vendor.strict([Say::text("").cut_off(), two_calls(), Say::text("Done.")]).await;
        let (model, mut chat) = (vendor.at(&server), Chat::new(stream));
        assert_eq!(chat.ask(&model).await.unwrap().finish, Finish::Truncated);
        chat.messages.push(Message::user("Go on."));
        chat.ask(&model).await.unwrap();
        chat.messages.push(Message::user("Now answer."));
        assert_eq!(chat.ask(&model).await.unwrap().message.text, "Done.");
    }
}

#[tokio::test]
async fn repeated_ids_are_kept_in_the_reply_and_made_unique_on_the_wire() {
    for (vendor, stream) in every_way() {
        let twice = Say::text("").call("a", "refund", BIG).call("a", "refund", SMALL);
        let server = vendor.strict([twice.clone(), twice, Say::text("Done.")]).await;
        let (model, mut chat) = (vendor.at(&server), Chat::new(stream));
        let both = [BIG, SMALL].map(|arguments| ToolCall::new("own_a", "refund", arguments));
        assert_eq!(chat.ask(&model).await.unwrap().message.calls, both);
        assert_eq!(chat.ask(&model).await.unwrap().message.calls, both);
        assert_eq!(chat.ask(&model).await.unwrap().message.text, "Done.");
    }
}

#[tokio::test]
async fn a_conversation_moves_between_providers_without_their_private_blocks() {
    for (from, to) in VENDORS.iter().flat_map(|from| VENDORS.map(|to| (*from, to))) {
        let mut chat = Chat::new(false);
        chat.ask(&from.at(&from.strict([two_calls()]).await)).await.unwrap();
        let server = to.strict([Say::text("Done.")]).await;
        chat.ask(&to.at(&server)).await.unwrap();
        let sent = server.last().text;
        assert!(sent.contains("Refunding") && sent.contains("9007199254740993"));
        assert_eq!(sent.contains("+/=="), from == to, "{from:?} to {to:?}");
    }
}

#[tokio::test]
async fn an_untidy_history_is_accepted() {
    for vendor in VENDORS {
        let odd = ["functions.refund:0", "", &"x".repeat(90), "call00001"].map(str::to_owned);
        let mut chat = Chat::new(false);
        chat.messages.extend([said("", vec![]), Message::user("Well?"), said(" \n", vec![])]);
        chat.messages
            .push(said(" ", odd.iter().map(|id| ToolCall::new(&**id, "a.b", "[1]")).collect()));
        chat.messages.extend(odd.iter().map(|id| result(id, "", true)));
        chat.messages.extend([Message::user("Try again."), said("No.", vec![]), Message::user("")]);
        let server = vendor.strict([Say::text("Done.")]).await;
        chat.ask(&vendor.at(&server)).await.unwrap();
        assert!(["Well?", "Try again.", "No."].iter().all(|it| server.last().text.contains(it)));
    }
}

#[tokio::test]
async fn a_history_with_unpaired_results_or_clashing_names_is_not_sent() {
    let call = |id| ToolCall::new(id, "refund", "{}");
    let [a, b] = ["a", "b"].map(|id| result(id, "ok", false));
    let (user, both) = (Message::user("Hi"), said("", vec![call("a"), call("b")]));
    for vendor in VENDORS {
        let server = vendor.strict([]).await;
        for (messages, tools, cause) in [
            (vec![], vec![], "empty"),
            (vec![user.clone(), a.clone()], vec![], "follows no call"),
            (vec![user.clone(), both.clone(), a.clone()], vec![], "\"b\" is not followed"),
            (
                vec![user.clone(), both.clone(), b.clone(), a.clone()],
                vec![],
                "\"a\" is not followed",
            ),
            (vec![user.clone()], vec![tool("a.b"), tool("a_b_2e7336dc")], "under one name"),
        ] {
            let request = Request { messages: &messages, tools: &tools, ..Request::default() };
            let error = vendor.at(&server).complete(request).await.unwrap_err();
            assert!(
                error.kind == ModelErrorKind::InvalidRequest && error.message.contains(cause),
                "{error}"
            );
        }
        assert_eq!(server.received().len(), 0);
    }
}

#[tokio::test]
async fn names_that_vendors_refuse_are_mapped_there_and_back() {
    let long = "n".repeat(100);
    let names = ["fs.read", "fs/read", "fs_read", "читать", &long];
    for (vendor, stream) in every_way() {
        let server = Server::start(move |request| {
            rules::check(vendor, request).unwrap();
            let offered = request.body["tools"].as_array().unwrap().iter();
            let offered =
                offered.map(|tool| tool.get("function").unwrap_or(tool)["name"].as_str().unwrap());
            let say = offered
                .chain(["made.up"])
                .fold(Say::text(""), |say, name| say.call("a", name, SMALL));
            say.answer(vendor, &request.body)
        })
        .await;
        let mut chat = Chat::new(stream);
        chat.tools = names.map(tool).into();
        for _ in 0..2 {
            let reply = chat.ask(&vendor.at(&server)).await.unwrap();
            assert!(
                calls(&reply)
                    .iter()
                    .map(|(name, _)| *name)
                    .eq(names.into_iter().chain(["made.up"]))
            );
        }
    }
}

#[tokio::test]
async fn calls_made_when_they_were_forbidden_are_never_complete() {
    for (vendor, stream) in every_way() {
        let server = vendor.strict([two_calls(), Say::text("Done.")]).await;
        let mut chat = Chat::new(stream);
        chat.forbid_calls = true;
        let reply = chat.ask(&vendor.at(&server)).await.unwrap();
        assert!(matches!(reply.finish, Finish::Other(_)), "{reply:?}");
        let sent = server.last().body;
        assert!([json!("none"), json!({"type": "none"})].contains(&sent["tool_choice"]));
        assert_eq!(sent["tools"].as_array().unwrap().len(), 2);

        let bare =
            Request { messages: &chat.messages[..1], forbid_calls: true, ..Request::default() };
        assert_eq!(vendor.at(&server).complete(bare).await.unwrap().finish, Finish::Complete);
    }
}

#[tokio::test]
async fn blank_arguments_are_whole_only_for_a_tool_that_takes_none() {
    for vendor in [Vendor::OpenAi, Vendor::Compatible] {
        let server =
            vendor.strict(["now", "refund"].map(|name| Say::text("").call("a", name, ""))).await;
        let (mut chat, mut now) = (Chat::new(true), tool("now"));
        now.parameters = json!({"type": "object", "properties": {}, "additionalProperties": false});
        chat.tools.push(now);
        for (finish, call) in
            [(Finish::Complete, ("now", "{}")), (Finish::Truncated, ("refund", ""))]
        {
            let reply = chat.ask(&vendor.at(&server)).await.unwrap();
            assert_eq!((&reply.finish, calls(&reply)), (&finish, vec![call]));
        }
    }
}

#[tokio::test]
async fn the_mock_refuses_what_its_vendor_would() {
    for vendor in VENDORS {
        let (server, mut chat) =
            (vendor.strict([two_calls(), Say::text("Done.")]).await, Chat::new(false));
        for _ in 0..2 {
            chat.ask(&vendor.at(&server)).await.unwrap();
        }
        let good = server.last();
        let refusal = |text: String| {
            let body: Value = text.parse().unwrap();
            rules::check(vendor, &super::mock::Received { body, ..good.clone() }).unwrap_err()
        };
        let last_a = good.text.rfind("own_a").unwrap();
        let (calls, results) = good.text.split_at(last_a);
        let swapped =
            results.replace("own_a", "own_x").replace("own_b", "own_a").replace("own_x", "own_b");
        assert_eq!(refusal(format!("{calls}{swapped}")), "orphan or misordered result");
        assert_eq!(refusal(good.text.replacen("own_a", "own_z", 1)), "orphan or misordered result");
        assert_eq!(refusal(good.text.replace("own_b", "own_a")), "bad or repeated id");
        assert_eq!(refusal(good.text.replace("+/==", "+/=")), "altered signature");
        assert_eq!(refusal(good.text.replace("\"status\"", "\"sta.tus\"")), "bad tool name");
        assert_eq!(refusal(good.text.replacen('{', r#"{"temperature":1,"#, 1)), "unknown field");
    }
}
