use tulip_admission::Permit;

fn cloned(permit: Permit) -> Permit {
    permit.clone()
}

fn deserialised() -> Permit {
    Permit::deserialize(serde_json::Value::Null).unwrap()
}

#[allow(unused_imports)]
use serde::Deserialize;

fn main() {}
