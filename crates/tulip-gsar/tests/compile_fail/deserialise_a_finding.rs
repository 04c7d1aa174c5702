use serde::Deserialize;
use tulip_gsar::Finding;

fn main() {
    let _ = Finding::deserialize(serde_json::Value::Null);
}
