//! Fetching a model from huggingface.co into the shared cache.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFRepository, RepoTypeModel};

use crate::builder::OnDownload;
use crate::model::{CONFIG, TOKENIZER, WEIGHTS};
use crate::{Download, NliError};

/// The folder that holds the model, and its name with the commit: `OWNER/NAME@COMMIT`.
pub(crate) fn fetch(model: &str, report: &OnDownload) -> Result<(PathBuf, String), NliError> {
    let (name, revision) = model.split_once('@').unwrap_or((model, "main"));
    // Both become parts of a path and of a URL.
    let plain = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let (owner, repository) = name.split_once('/').unwrap_or_default();
    if ![owner, repository, revision].into_iter().all(plain) {
        return Err(NliError::Name(model.to_owned()));
    }
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let runtime = runtime.map_err(NliError::failed)?;
    let client = HFClient::new();
    let get = |revision: &str, file: &'static str| {
        let repository = client.as_ref().map(|client| client.model(owner, repository));
        (repository.map_err(|error| explain(error)))
            .and_then(|repository| runtime.block_on(get(&repository, revision, file, report)))
            .map_err(|reason| NliError::Download { model: name.to_owned(), file, reason })
    };

    // The first file fixes the commit, so a branch that moves cannot mix two versions.
    let mut folder = get(revision, CONFIG)?;
    folder.pop();
    let commit = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
    get(&commit, TOKENIZER)?;
    get(&commit, WEIGHTS)?;
    Ok((folder, format!("{name}@{commit}")))
}

async fn get(
    repository: &HFRepository<RepoTypeModel>,
    revision: &str,
    file: &'static str,
    report: &OnDownload,
) -> Result<PathBuf, String> {
    let request = || repository.download_file().filename(file).revision(revision);
    if let Ok(cached) = request().local_files_only(true).send().await {
        return Ok(cached);
    }
    let setting = |name| env::var(name).unwrap_or_default().to_ascii_lowercase();
    if ["1", "on", "yes", "true"].contains(&setting("HF_HUB_OFFLINE").as_str()) {
        return Err("it is not in the cache, and HF_HUB_OFFLINE is set".to_owned());
    }
    let patience = setting("HF_HUB_DOWNLOAD_TIMEOUT").parse().unwrap_or(60);
    let meter = Arc::new(Meter { file, received: AtomicU64::new(0), report: Arc::clone(report) });
    let mut download = pin!(request().progress(Arc::clone(&meter)).send());
    // The client has no time-out of its own. A slow download may go on, and a stalled one may not.
    loop {
        let before = meter.received.load(Relaxed);
        match tokio::time::timeout(Duration::from_secs(patience), &mut download).await {
            Ok(result) => return result.map_err(|error| explain(&error)),
            Err(_) if meter.received.load(Relaxed) == before => {
                return Err(format!("nothing arrived for {patience} s"));
            }
            Err(_) => {}
        }
    }
}

/// The innermost cause, which is the one that says what to mend.
fn explain(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), explain)
}

struct Meter {
    file: &'static str,
    received: AtomicU64,
    report: OnDownload,
}

impl ProgressHandler for Meter {
    fn on_progress(&self, event: &ProgressEvent) {
        let progress = match event {
            ProgressEvent::Download(DownloadEvent::Progress { files }) => {
                files.first().map(|file| (file.bytes_completed, file.total_bytes))
            }
            ProgressEvent::Download(DownloadEvent::AggregateProgress {
                bytes_completed,
                total_bytes,
                ..
            }) => Some((*bytes_completed, *total_bytes)),
            _ => None,
        };
        if let Some((received, size)) = progress {
            let received = self.received.fetch_max(received, Relaxed).max(received);
            (self.report)(Download { file: self.file, received, size });
        }
    }
}
