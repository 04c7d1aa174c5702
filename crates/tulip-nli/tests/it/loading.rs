use std::fs;

use pollster::block_on;
use tulip_core::Entailment;
use tulip_nli::{NliError, NliModel, Precision};

use crate::{fixture, tiny};

/// Loads the tiny model with one of its files changed.
fn load_with(file: &str, change: impl Fn(Vec<u8>) -> Vec<u8>) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        let bytes = fs::read(fixture("tiny").join(name)).unwrap();
        fs::write(folder.path().join(name), if name == file { change(bytes) } else { bytes })
            .unwrap();
    }
    let model = block_on(NliModel::builder().folder(folder.path()).load());
    model.map(|model| model.id().to_owned()).map_err(|error| error.to_string())
}

fn with_config(from: &str, to: &str) -> Result<String, String> {
    load_with("config.json", |bytes| String::from_utf8(bytes).unwrap().replace(from, to).into())
}

#[test]
fn a_folder_is_known_by_its_weights_and_precision_wherever_it_is() {
    let id = tiny(Precision::Int8).id().to_owned();
    assert_eq!(with_config("\n", "\r\n"), Ok(id.clone()));
    let with_mark = load_with("config.json", |bytes| ["\u{feff}".as_bytes(), &bytes].concat());
    assert_eq!(with_mark, Ok(id.clone()));
    assert_ne!(tiny(Precision::Float32).id(), id);
}

#[test]
fn another_kind_of_model_is_refused_with_the_cause() {
    let cases = [
        ("deberta-v2", "bert", r#"model_type is "bert""#),
        ("CONTRADICTION", "spam", "not entailment, neutral and contradiction"),
        (r#""num_attention_heads": 2"#, r#""num_attention_heads": 0"#, "do not fit together"),
        (r#""intermediate_size": 64"#, r#""intermediate_size": 65"#, "of shape [65, 32]"),
        (
            r#""num_hidden_layers": 2"#,
            r#""num_hidden_layers": 3"#,
            "has no deberta.encoder.layer.2",
        ),
    ];
    for (from, to, cause) in cases {
        let error = with_config(from, to).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_damaged_or_missing_file_is_named() {
    let cut = load_with("model.safetensors", |bytes| bytes[..bytes.len() - 9].to_vec());
    assert!(cut.unwrap_err().contains("fetch it again"));
    let pointer = load_with("model.safetensors", |_| b"version https://git-lfs".to_vec());
    assert!(pointer.unwrap_err().contains("Git LFS pointer"));
    assert!(load_with("tokenizer.json", |_| b"{".to_vec()).unwrap_err().contains("tokenizer.json"));
    let missing = block_on(NliModel::builder().folder(fixture("none")).load()).unwrap_err();
    assert!(missing.to_string().contains("config.json"), "{missing}");
}

#[test]
fn a_name_that_is_not_a_models_is_refused_before_any_request() {
    for name in ["", "base", "a/b/c", "../b", "a/b@../c", "a/b@", "a/b?x"] {
        let error = block_on(NliModel::builder().hub(name).load()).unwrap_err();
        assert!(matches!(error, NliError::Name(_)), "{name}: {error}");
    }
}
