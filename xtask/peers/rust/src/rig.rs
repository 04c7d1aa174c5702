//! A rig agent whose instant model calls one tool on each turn but the last.

use std::convert::Infallible;

use rig_agent::AgentBuilder;
use rig_agent::completion::{CompletionRequest, CompletionResponse, Usage};
use rig_agent::tool::{Tool, ToolContext};
use rig_core::driver::{Exchange, Model, Opened, Opening, Transport};
use rig_core::message::{AssistantContent, Origin, ToolCall, ToolFunction, ToolName};
use rig_core::test_utils::{MockFrame, MockScript};
use serde_json::{Value, json};

use crate::worker::{REQUEST, Work};

pub(crate) fn turns(turns: usize) -> Work {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    let _entered = runtime.enter();
    let model = Model::new(MockScript::new("bench"), Caller { turns });
    let agent = AgentBuilder::new(model).tool(LookUp).build();
    Box::new(move |count| {
        let run = |_| {
            let result = runtime.block_on(async { agent.prompt("Go.").max_turns(turns).await });
            let result = result.unwrap();
            format!("{result} after {} turns", result.completion_calls.len())
        };
        (0..count).map(run).fold(String::new(), |_, last| last)
    })
}

/// Unlike rig's own mock, it keeps no request.
#[derive(Clone)]
struct Caller {
    turns: usize,
}

impl Transport<MockScript> for Caller {
    fn send(&self, request: CompletionRequest, _: Exchange) -> Opening<MockFrame> {
        let turn = request.chat_history.len() / 2 + 1;
        let content = if turn < self.turns {
            let name = ToolName::new(LookUp::NAME).unwrap();
            let function = ToolFunction::new(name, REQUEST.parse::<Value>().unwrap());
            AssistantContent::ToolCall(ToolCall::from_wire(format!("call_{turn}"), function))
        } else {
            AssistantContent::text("Done.")
        };
        let origin = Origin::new("mock.script", "bench", "mock-model");
        let response = CompletionResponse::new(vec![content], Usage::new(), origin, Value::Null);
        let frame = MockFrame::Response(Box::new(response));
        Opening::ready(Opened::new(futures_util::stream::iter([Ok(frame)])))
    }
}

#[derive(serde::Deserialize)]
#[expect(dead_code, reason = "both sides deserialise every argument")]
struct Refund {
    order: u64,
    customer: String,
    amount: u32,
    currency: String,
}

#[derive(Clone)]
struct LookUp;

impl Tool for LookUp {
    const NAME: &'static str = "look_up";
    type Args = Refund;
    type Output = u64;
    type Error = Infallible;

    fn description(&self) -> String {
        "Finds an order.".into()
    }

    fn parameters(&self) -> Value {
        let (number, text) = (json!({"type": "integer"}), json!({"type": "string"}));
        json!({
            "type": "object",
            "properties": {"order": number, "customer": text, "amount": number, "currency": text},
            "required": ["order", "customer", "amount", "currency"],
        })
    }

    async fn call(&self, _: &mut ToolContext, refund: Refund) -> Result<u64, Infallible> {
        Ok(refund.order)
    }
}
