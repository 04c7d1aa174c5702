//! Choosing and loading a model.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use futures_channel::oneshot;

#[cfg(feature = "hub")]
use crate::hub::fetch;
use crate::{NliError, NliModel};

/// The model that the embedded judge's default cuts were fitted to, at a fixed revision.
///
/// Its weights are under the MIT licence. It was trained partly on ANLI, whose data is licensed for
/// non-commercial use only.
pub const DEFAULT_MODEL: &str =
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli@6f5cf0a2b59cabb106aca4c287eed12e357e90eb";

/// The arithmetic of the encoder's large matrices.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Precision {
    /// Eight-bit integers: faster, in a quarter of the memory.
    #[default]
    Int8,
    /// Single-precision floats, which give PyTorch's logits.
    Float32,
}

/// How far the download of one file has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Download {
    /// The file's name.
    pub file: &'static str,
    /// The bytes received.
    pub received: u64,
    /// The file's size in bytes.
    pub size: u64,
}

pub(crate) type OnDownload = Arc<dyn Fn(Download) + Send + Sync>;

/// Says which [`NliModel`] to load. The default is [`DEFAULT_MODEL`] in [`Precision::Int8`].
#[derive(Clone)]
#[must_use]
pub struct NliModelBuilder {
    origin: Origin,
    precision: Precision,
    on_download: OnDownload,
}

#[derive(Debug, Clone)]
enum Origin {
    Hub(String),
    Folder(PathBuf),
}

impl NliModelBuilder {
    pub(crate) fn new() -> Self {
        let origin = Origin::Hub(DEFAULT_MODEL.to_owned());
        Self { origin, precision: Precision::default(), on_download: Arc::new(|_| ()) }
    }

    /// A model on huggingface.co, as `OWNER/NAME` or `OWNER/NAME@REVISION`.
    ///
    /// It is kept in the cache that Hugging Face's own tools use, and once there is loaded with no
    /// network. `HF_HOME`, `HF_HUB_CACHE`, `HF_ENDPOINT`, `HF_HUB_OFFLINE` and
    /// `HF_HUB_DOWNLOAD_TIMEOUT` are honoured.
    pub fn hub(self, model: impl Into<String>) -> Self {
        Self { origin: Origin::Hub(model.into()), ..self }
    }

    /// A folder that holds `config.json`, `tokenizer.json` and `model.safetensors`.
    pub fn folder(self, path: impl Into<PathBuf>) -> Self {
        Self { origin: Origin::Folder(path.into()), ..self }
    }

    /// Sets the arithmetic.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Reports the progress of any download.
    pub fn on_download(self, report: impl Fn(Download) + Send + Sync + 'static) -> Self {
        Self { on_download: Arc::new(report), ..self }
    }

    /// Fetches and loads the model on a thread of its own, so any executor will do.
    pub async fn load(self) -> Result<NliModel, NliError> {
        let (sender, loaded) = oneshot::channel();
        let thread = std::thread::Builder::new().name("tulip-nli-load".into());
        thread.spawn(move || drop(sender.send(self.read()))).map_err(NliError::failed)?;
        loaded.await.map_err(|_| NliError::failed("loading panicked"))?
    }

    fn read(self) -> Result<NliModel, NliError> {
        match self.origin {
            Origin::Folder(folder) => NliModel::read(&folder, None, self.precision),
            Origin::Hub(model) => {
                let (folder, pinned) = fetch(&model, &self.on_download)?;
                NliModel::read(&folder, Some(pinned), self.precision)
            }
        }
    }
}

#[cfg(not(feature = "hub"))]
fn fetch(model: &str, _: &OnDownload) -> Result<(PathBuf, String), NliError> {
    let reason = "tulip-nli was built without its `hub` feature; name a folder".to_owned();
    Err(NliError::Download { model: model.to_owned(), file: crate::model::CONFIG, reason })
}

impl fmt::Debug for NliModelBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NliModelBuilder")
            .field("origin", &self.origin)
            .field("precision", &self.precision)
            .finish_non_exhaustive()
    }
}
