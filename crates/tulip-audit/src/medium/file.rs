//! A trail in a file, which processes on one machine share under a file lock.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use tulip_core::{AuditEvent, Clock, Digest, Durability};

use super::tail::Tail;
use super::{Medium, Source};
use crate::format::{Line, REPAIRED};
use crate::recent::seek_near;
use crate::scribe::{Entry, Scribe};
use crate::{Anchor, TrailError};

pub(crate) struct FileMedium {
    path: PathBuf,
    file: File,
    /// How long the file was when this writer last left it whole.
    length: u64,
    /// The record of a repair that has been made and not yet written.
    repair: Option<Entry>,
    /// After a failed sync the system may have dropped the data, and still pass the next sync.
    sync_failed: bool,
}

impl FileMedium {
    pub(crate) fn open(path: &Path) -> Result<Self, TrailError> {
        let open = || {
            let path = std::path::absolute(path)?;
            let file = open_private(&path)?;
            sync_folder(&path)?;
            Ok(Self { path, file, length: 0, repair: None, sync_failed: false })
        };
        open().map_err(|cause| TrailError::Open { path: path.into(), cause })
    }

    /// The file's length, unless it can no longer be trusted with records.
    fn measure(&self) -> Result<u64, TrailError> {
        if self.sync_failed {
            return Err(
                io::Error::other("an earlier sync failed; check the disk and reopen").into()
            );
        }
        let metadata = self.file.metadata()?;
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::nlink(&metadata) == 0 {
            return Err(TrailError::Damaged("its file was deleted or replaced while it was open"));
        }
        Ok(metadata.len())
    }

    /// Writes at the end that `scribe` knows. The file must be locked.
    fn write(
        &mut self,
        scribe: &mut Scribe,
        clock: &dyn Clock,
        entries: &[Entry],
    ) -> Result<Vec<Anchor>, TrailError> {
        let mut out = Vec::new();
        let mut next = scribe.clone();
        let mut ends = Vec::with_capacity(entries.len());
        next.write(clock, self.repair.iter().chain(entries), &mut out, |end| ends.push(end));
        if let Err(error) = self.file.write_all(&out) {
            // If this fails too, the next writer repairs the tail.
            drop(self.file.set_len(self.length));
            return Err(error.into());
        }
        self.length += out.len() as u64;
        *scribe = next;
        Ok(ends.split_off(usize::from(self.repair.take().is_some())))
    }

    /// Finds the end that another writer left, and sets aside whatever a crash left unfinished.
    fn catch_up(&mut self, scribe: &mut Scribe) -> Result<(), TrailError> {
        let length = self.measure()?;
        if length == self.length {
            return Ok(());
        }
        let tail = Tail::find(&self.file, length)?;
        match &tail {
            Some(Tail { header, last, .. }) => {
                let last =
                    Line::parse(last).or(Err(TrailError::Damaged("it ends in a bad record")))?;
                scribe.resume(header, &last)?;
            }
            None if scribe.end().is_some() => {
                return Err(TrailError::Damaged("it was emptied while it was open"));
            }
            None => {}
        }
        let whole = tail.as_ref().map_or(0, |tail| tail.whole);
        self.set_aside(whole)?;
        if tail.is_some_and(|tail| tail.lacks_newline) {
            self.file.write_all(b"\n")?;
        }
        self.length = self.file.metadata()?.len();
        Ok(())
    }

    /// Moves everything from `start` on to a file beside the trail.
    fn set_aside(&mut self, start: u64) -> Result<(), TrailError> {
        let mut torn = Vec::new();
        self.file.seek(SeekFrom::Start(start))?;
        self.file.read_to_end(&mut torn)?;
        if torn.trim_ascii().is_empty() {
            // Blank space may stay, but the next record must start a line.
            if torn.last().is_some_and(|last| *last != b'\n') {
                self.file.write_all(b"\n")?;
            }
            return Ok(());
        }
        let path = self.path.with_added_extension("torn");
        let mut aside = open_private(&path)?;
        aside.write_all(&torn)?;
        aside.write_all(b"\n")?;
        aside.sync_data()?;
        sync_folder(&path)?;
        let data = json!({ "bytes": torn.len(), "sha256": Digest::of(&torn) });
        self.repair = Some(Entry::Event(AuditEvent::already_redacted(REPAIRED, &data)?));
        Ok(self.file.set_len(start)?)
    }
}

impl Medium for FileMedium {
    fn append(
        &mut self,
        scribe: &mut Scribe,
        clock: &dyn Clock,
        entries: &[Entry],
        durability: Durability,
    ) -> Result<Vec<Anchor>, TrailError> {
        self.file.lock()?;
        let ends = self.catch_up(scribe).and_then(|()| self.write(scribe, clock, entries));
        // Other processes write while this one syncs.
        self.file.unlock()?;
        let ends = ends?;
        if durability == Durability::Synced {
            self.file.sync_data().inspect_err(|_| self.sync_failed = true)?;
        }
        Ok(ends)
    }

    fn append_at_once(
        &mut self,
        scribe: &mut Scribe,
        clock: &dyn Clock,
        entry: &Entry,
    ) -> Option<Anchor> {
        self.file.try_lock().ok()?;
        let is_at_end = self.measure().is_ok_and(|length| length == self.length);
        let ends = is_at_end.then(|| self.write(scribe, clock, std::slice::from_ref(entry)));
        // If this fails, so does the next append, which reports it.
        drop(self.file.unlock());
        ends?.ok()?.pop()
    }

    fn runs_anywhere(&self) -> bool {
        true
    }

    fn source(&self) -> Source {
        let path = self.path.clone();
        Box::new(move |seq| Ok(Box::new(read_file_near(&path, seq)?)))
    }
}

/// Reads a trail as far as it goes now, never into a batch that is still being written.
pub(crate) fn read_file(path: &Path) -> Result<impl BufRead + Send + use<>, TrailError> {
    read_file_near(path, 0)
}

pub(crate) fn read_file_near(
    path: &Path,
    seq: u64,
) -> Result<impl BufRead + Send + use<>, TrailError> {
    let open = || {
        let file = File::open(path)?;
        let mut length = u64::MAX;
        if file.metadata()?.is_file() {
            file.lock_shared()?;
            length = file.metadata()?.len();
            file.unlock()?;
            if seq > 1 {
                length -= seek_near(&file, length, seq)?;
            }
        }
        Ok(BufReader::with_capacity(1 << 17, file.take(length)))
    };
    open().map_err(|cause| TrailError::Open { path: path.into(), cause })
}

fn open_private(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).append(true).create(true).open(path)
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a new file's name as durable as its contents.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(folder_of(path))?.sync_all() } else { Ok(()) }
}
