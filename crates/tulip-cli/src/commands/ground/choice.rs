//! The options that choose a judge.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use tulip::gsar::{Calibration, Cascade, EmbeddedJudge, ExactJudge, Judge, ModelJudge};
use tulip::nli::NliModel;

use crate::failure::{About, Failure, Result};
use crate::output::note;
use crate::progress;

#[derive(clap::Args)]
#[command(next_help_heading = "Judge options")]
pub(super) struct Choice {
    /// `embedded`, `exact`, a model such as `openai:MODEL`, or `cascade:` and a model, which is
    /// asked only what the embedded judge is unsure of
    #[arg(long, default_value = "embedded")]
    judge: String,
    /// Where that model is served
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// The embedded judge's cuts, from `tulip judge calibrate`
    #[arg(long, value_name = "FILE")]
    calibration: Option<PathBuf>,
    #[command(flatten)]
    weights: Weights,
}

#[derive(clap::Args)]
pub(super) struct Weights {
    /// The embedded judge's model: a folder, or `OWNER/NAME[@REVISION]` on huggingface.co
    #[arg(long, value_name = "MODEL", env = "TULIP_NLI_MODEL")]
    nli_model: Option<String>,
}

impl Choice {
    pub(super) fn judge(&self) -> Result<Arc<dyn Judge>> {
        let (kind, rest) = self.judge.split_once(':').unwrap_or((&self.judge, ""));
        let kind = kind.trim().to_ascii_lowercase();
        if self.calibration.is_some() && !["embedded", "cascade"].contains(&&*kind) {
            return Err(Failure::input("--calibration is for the embedded judge or a cascade"));
        }
        match (&*kind, rest, &self.base_url) {
            ("embedded" | "exact", "", Some(_)) => {
                Err(Failure::input("--base-url is for a judge that is a model"))
            }
            ("embedded", "", None) => Ok(Arc::new(self.embedded()?)),
            ("exact", "", None) => Ok(Arc::new(ExactJudge)),
            (_, "", _) => Err(Failure::input(format!(
                "{:?} is not a judge; write embedded, exact, PROVIDER:MODEL or cascade:PROVIDER:MODEL",
                self.judge
            ))),
            ("cascade", model, _) => {
                let fallback = self.model(model)?;
                Ok(Arc::new(Cascade::new(self.embedded()?, fallback)))
            }
            _ => Ok(Arc::new(self.model(&self.judge)?)),
        }
    }

    fn embedded(&self) -> Result<EmbeddedJudge> {
        let Some(path) = &self.calibration else { return self.weights.judge() };
        let calibration = Calibration::load(path).about(path.display())?;
        self.weights.judge()?.calibrated(&calibration).about(path.display())
    }

    fn model(&self, model: &str) -> Result<ModelJudge> {
        let model = match &self.base_url {
            Some(url) => tulip::models::model_at(model, url),
            None => tulip::model(model),
        };
        Ok(ModelJudge::new(model.about("--judge")?))
    }
}

impl Weights {
    pub(super) fn judge(&self) -> Result<EmbeddedJudge> {
        let bar = OnceLock::new();
        let builder = NliModel::builder().on_download(move |download| {
            let bar = bar.get_or_init(|| {
                note("Downloading the embedded judge's model from huggingface.co. It is kept for next time.");
                progress::reading(Some(download.size))
            });
            bar.set_length(download.size);
            bar.set_position(download.received);
        });
        let builder = match &self.nli_model {
            None => builder,
            Some(model) if is_folder(model) => builder.folder(model),
            Some(model) => builder.hub(model),
        };
        Ok(EmbeddedJudge::new(pollster::block_on(builder.load())?))
    }
}

/// A path that is mistyped must not be sent to the hub as a name.
fn is_folder(model: &str) -> bool {
    let path = Path::new(model);
    let starts_here = path.iter().next().is_some_and(|first| Path::new(first).exists());
    starts_here || path.iter().count() != 2
}
