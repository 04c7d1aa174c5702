//! Replies that llama.cpp build 9222 really sent, in files named `API-CASE.STATUS.json` or `.sse`.

use std::path::Path;

use tulip_core::model::{Finish, ModelErrorKind};

use super::mock::{Answer, Vendor, calls};

const PARIS: (&str, &str) = ("get_weather", r#"{"city": "Paris"}"#);
const OSLO: (&str, &str) = ("get_weather", r#"{"city": "Oslo"}"#);
const CUT: (&str, &str) = ("get_weather", r#"{""#);
const WEATHER: &str = "The current weather in Paris is 18 degrees Celsius and sunny.";
const LONG: &str = "The capital of France is Paris. Paris is a vibrant, cosmopolitan city known for \
    its rich history, stunning architecture, and world-class museums. It is often";

/// The name, whether it is complete, the text, the calls, and the input, cached and output tokens.
type Capture =
    (&'static str, bool, &'static str, &'static [(&'static str, &'static str)], [u64; 3]);

#[rustfmt::skip]
const REPLIES: &[Capture] = &[
    ("an-output-config", true, "The capital of France is Paris.", &[], [27, 17, 8]),
    ("an-tool", true, "", &[("get_weather", r#"{"city":"Paris"}"#)], [142, 141, 31]),
    ("an-tool-cut", false, "", &[("get_weather", "{}")], [142, 141, 18]),
    ("an-tool-result", true, WEATHER, &[], [192, 159, 15]),
    ("an-tool-stream", true, "", &[PARIS], [142, 141, 31]),
    ("oa-json-schema", true, "{\n  \"city\": \"Paris\"\n}", &[], [28, 14, 11]),
    ("oa-max-completion-tokens", false, "1. One\n", &[], [24, 14, 4]),
    ("oa-orphan-result", false, "I'm sorry", &[], [36, 9, 3]),
    ("oa-schema-and-tools", true, PARIS.1, &[], [142, 141, 7]),
    ("oa-text", false, LONG, &[], [29, 9, 32]),
    ("oa-tool", true, "", &[PARIS], [142, 141, 31]),
    ("oa-tool-cut", false, "", &[CUT], [142, 129, 18]),
    ("oa-tool-cut-stream", false, "", &[CUT], [142, 141, 18]),
    ("oa-tool-named", true, "Hello.", &[], [138, 129, 3]),
    ("oa-tool-parallel-stream", true, "", &[PARIS, OSLO], [145, 135, 50]),
    ("oa-tool-required", true, "", &[PARIS], [142, 141, 31]),
    ("oa-tool-result", true, WEATHER, &[], [192, 135, 15]),
    ("oa-tool-stream", true, "", &[PARIS], [142, 141, 31]),
    ("rs-tool", true, "", &[PARIS], [142, 0, 31]),
    ("rs-tool-cut", false, "", &[CUT], [142, 141, 18]),
    ("rs-tool-result", true, WEATHER, &[], [192, 159, 15]),
    ("rs-tool-stream", true, "", &[PARIS], [142, 141, 31]),
];

#[tokio::test]
async fn every_captured_reply_is_read_rightly() {
    let (mut replies, mut overflows) = (0, 0);
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/captures").read_dir().unwrap() {
        let file = file.unwrap();
        let (name, body) = (file.file_name(), std::fs::read_to_string(file.path()).unwrap());
        let (name, ending) = name.to_str().unwrap().split_once('.').unwrap();
        let vendor = match &name[..2] {
            "an" => Vendor::Anthropic,
            "rs" => Vendor::OpenAi,
            _ => Vendor::Compatible,
        };
        if ending == "400.json" {
            let error = vendor.reads(Answer::json(400, body)).await.unwrap_err();
            assert_eq!((error.kind, error.status), (ModelErrorKind::ContextOverflow, Some(400)));
            overflows += 1;
            continue;
        }
        let answer =
            if ending == "200.sse" { Answer::stream(body) } else { Answer::json(200, body) };
        let reply = vendor.reads(answer).await.unwrap();
        let &(_, complete, text, expected, tokens) = REPLIES.iter().find(|r| r.0 == name).unwrap();
        let finish = if complete { Finish::Complete } else { Finish::Truncated };
        let usage = reply.usage.map(|u| [u.input_tokens, u.cache_read_tokens, u.output_tokens]);
        assert_eq!(
            (&reply.finish, &*reply.message.text, &*calls(&reply), usage),
            (&finish, text, expected, Some(tokens)),
            "{name}"
        );
        replies += 1;
    }
    assert_eq!((replies, overflows), (REPLIES.len(), 3));
}
