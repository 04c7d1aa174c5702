//! Tools written in Rust, served over MCP.

use super::*;

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Bill {
    bill: u32,
}

fn pay_tool() -> impl tulip::core::Tool {
    effect_tool("pay", "Pays a bill.", async |Bill { bill }, _| {
        assert_ne!(bill, 13, "an unlucky bill");
        Ok(format!("paid {bill}"))
    })
}

#[tokio::test(start_paused = true)]
async fn a_gated_tool_is_listed_and_called_and_its_panic_is_a_doubt() {
    let server = McpServer::builder("bank").tool(gate_tool(pay_tool(), &gate(Verdict::Allow)));
    let mut client = Client::start(server.build().unwrap(), Era::Initialize).await;
    client.request("tools/list", json!({}));
    let listed = client.result().await["tools"][0].take();
    assert_eq!(listed["inputSchema"]["required"], json!(["bill"]));
    assert_eq!(listed["annotations"], json!({"readOnlyHint": false}));
    client.pay(1);
    let done = json!({"content": [{"type": "text", "text": "paid 1"}], "isError": false});
    assert_eq!(client.result().await, done);
    client.pay(13);
    assert!(client.error_text().await.starts_with("This call is in doubt as c-"));
}

#[tokio::test(start_paused = true)]
async fn an_effect_with_no_gate_or_a_name_used_twice_is_refused() {
    let error = McpServer::builder("bank").tool(pay_tool()).build().unwrap_err();
    assert!(error.to_string().contains("no gate"), "{error}");
    let (_server, upstream) = Server::start("bank", Era::Discover, vec![pay(), pay()]).await;
    assert!(upstream.tools().await.unwrap_err().to_string().contains("two of them"));
}

#[tokio::test(start_paused = true)]
async fn a_renamed_tool_calls_the_server_by_its_own_name() {
    let (mut server, upstream) = Server::start("bank", Era::Discover, vec![pay()]).await;
    let proxy = McpServer::proxy(&upstream, |tool| tool.renamed("bank_pay").ungated());
    let mut client = Client::start(proxy.build().unwrap(), Era::Initialize).await;
    client.request("tools/call", json!({"name": "bank_pay", "arguments": {"bill": 1}}));
    assert_eq!(server.answer(paid()).await["name"], "pay");
    assert_eq!(client.result().await, paid());
}
