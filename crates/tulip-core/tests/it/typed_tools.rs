//! The schemas of typed tools refuse whatever their types would silently drop.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tulip_core::tool::read_tool;
use tulip_core::{Arguments, Tool};

fn tool<A: Serialize + DeserializeOwned + JsonSchema + Send + 'static>() -> impl Tool {
    read_tool("tool", "", async |_: A| Ok(()))
}

fn accepts(tool: &impl Tool, arguments: Value) -> bool {
    tool.validate(arguments.try_into().unwrap()).is_ok()
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Order {
    #[serde(default)]
    urgent: bool,
    lines: Option<Vec<Line>>,
    #[serde(flatten)]
    payment: Payment,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Line {
    count: Option<u32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by")]
enum Payment {
    Card { last4: Option<String> },
    Cash,
}

#[test]
fn defaults_are_filled_in_and_unknown_fields_are_refused_at_any_depth() {
    let tool = tool::<Order>();
    let given = Arguments::parse(r#"{"by": "Card", "lines": [{}]}"#).unwrap();
    let filled = json!({"by": "Card", "last4": null, "urgent": false, "lines": [{"count": null}]});
    assert_eq!(tool.validate(given).unwrap().as_value(), &filled);

    assert!(!accepts(&tool, json!({"by": "Cash", "urgnet": true})));
    assert!(!accepts(&tool, json!({"by": "Card", "last_4": "1234"})));
    assert!(!accepts(&tool, json!({"by": "Cash", "lines": [{"cuont": 2}]})));
    assert!(!accepts(&tool, json!({"by": "Cash", "lines": [[2]]})));
}

#[test]
fn a_map_takes_any_field_and_an_empty_struct_takes_none() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Nothing {}

    assert!(accepts(&tool::<serde_json::Map<String, Value>>(), json!({"a": {"b": 1}})));
    assert!(accepts(&tool::<Nothing>(), json!({})));
    assert!(!accepts(&tool::<Nothing>(), json!({"a": 1})));
}

#[test]
fn arguments_that_a_gate_could_not_judge_are_a_fault_of_the_tool() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Hidden {
        #[serde(skip_serializing, default)]
        _amount: u32,
    }

    assert!(tool::<Hidden>().spec().fault.as_ref().unwrap().contains("skip_serializing"));
    assert!(tool::<String>().spec().fault.as_ref().unwrap().contains("named fields"));
    assert!(!accepts(&tool::<Hidden>(), json!({"_amount": 5})));
}
