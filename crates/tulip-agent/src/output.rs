//! Answers that must be of a type.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use tulip_core::{Arguments, InvalidArguments, InvalidSchema, Schema};

pub(crate) struct Output {
    pub(crate) schema: Schema,
    parses: fn(&Arguments) -> Result<(), InvalidArguments>,
}

impl Output {
    pub(crate) fn of<T: JsonSchema + DeserializeOwned>() -> Result<Self, InvalidSchema> {
        Ok(Self { schema: Schema::of::<T>()?, parses: |answer| answer.to::<T>().map(drop) })
    }

    /// What the system prompt says of it. Some servers call no tool once they are given a schema to
    /// enforce, so while tools are on offer the model is only told.
    pub(crate) fn instruction(&self) -> String {
        let schema = self.schema.as_value();
        format!("Give your final answer as one JSON object, and nothing else, that fits: {schema}")
    }

    /// The answer in a form that is sure to parse as the type, or what is wrong with it.
    pub(crate) fn check(&self, draft: &str) -> Result<String, InvalidArguments> {
        let answer = Arguments::parse(draft)?;
        self.schema.check(answer.as_value())?;
        (self.parses)(&answer)?;
        Ok(answer.as_value().to_string())
    }
}
