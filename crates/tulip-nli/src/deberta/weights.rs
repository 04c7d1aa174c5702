//! Tensors, read from a safetensors file as they are needed.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use half::slice::HalfFloatSliceExt;
use half::{bf16, f16};
use parking_lot::Mutex;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};

use crate::NliError;

/// An open weights file. Half of it is word embeddings, of which a pair uses a few rows, so those
/// stay on disk.
pub(super) struct Weights {
    path: PathBuf,
    file: Mutex<File>,
    tensors: Metadata,
    data_start: u64,
}

impl Weights {
    pub(super) fn open(path: &Path) -> Result<Self, NliError> {
        let open = || -> Result<Self, Box<dyn std::error::Error>> {
            let mut file = File::open(path)?;
            let (size, mut header) = (file.metadata()?.len(), [0; 8]);
            file.read_exact(&mut header)?;
            let header = u64::from_le_bytes(header);
            if header > size.min(1 << 24) {
                return Err("it is not a safetensors file; a Git LFS pointer, perhaps".into());
            }
            let mut json = vec![0; header as usize];
            file.read_exact(&mut json)?;
            let tensors: Metadata = serde_json::from_slice(&json)?;
            let whole = (8 + header).saturating_add(tensors.data_len() as u64);
            if size != whole {
                return Err(format!("it has {size} bytes of {whole}; fetch it again").into());
            }
            Ok(Self { path: path.into(), file: Mutex::new(file), tensors, data_start: 8 + header })
        };
        open().map_err(|error| NliError::file(path, error))
    }

    /// The whole of a tensor, which must have this shape.
    pub(super) fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>, NliError> {
        match self.tensors.info(name) {
            Some(info) if info.shape == shape => self.read(info, 0, shape.iter().product()),
            _ => Err(NliError::file(&self.path, format!("it has no {name} of shape {shape:?}"))),
        }
    }

    /// One row of a matrix, which must be this wide.
    pub(super) fn row(&self, name: &str, row: usize, width: usize) -> Result<Vec<f32>, NliError> {
        match self.tensors.info(name).map(|info| (info, info.shape.as_slice())) {
            Some((info, &[rows, columns])) if row < rows && columns == width => {
                self.read(info, row * width, width)
            }
            _ => Err(NliError::file(&self.path, format!("{name} has no row {row} of {width}"))),
        }
    }

    fn read(&self, info: &TensorInfo, skip: usize, count: usize) -> Result<Vec<f32>, NliError> {
        let width = info.dtype.bitsize() / 8;
        let mut bytes = vec![0; count * width];
        let start = self.data_start + (info.data_offsets.0 + skip * width) as u64;
        let mut file = self.file.lock();
        let read = file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut bytes));
        drop(file);
        read.map_err(|error| NliError::file(&self.path, error))?;

        let halves = bytes.as_chunks().0.iter().copied();
        match info.dtype {
            Dtype::F32 => Ok(bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()),
            Dtype::BF16 => Ok(halves.map(|half| bf16::from_le_bytes(half).to_f32()).collect()),
            Dtype::F16 => {
                let mut floats = vec![0.0; count];
                let halves: Vec<_> = halves.map(f16::from_le_bytes).collect();
                halves.convert_to_f32_slice(&mut floats);
                Ok(floats)
            }
            other => {
                Err(NliError::file(&self.path, format!("its weights are {other}, not floats")))
            }
        }
    }
}
