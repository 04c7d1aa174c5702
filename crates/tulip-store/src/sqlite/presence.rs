//! Shows other processes that a handle is still open.
//!
//! A handle keeps a lock on an empty file beside the database. The system lifts a lock only when its
//! process ends, so a file that is unlocked or missing belongs to a handle that is gone.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tulip_core::store::Holder;

use super::schema::private;

#[derive(Debug)]
pub(super) struct Presence {
    /// With links resolved, as SQLite does for its own files.
    database: PathBuf,
    /// Taken on first use, so a handle that runs nothing makes no file.
    lock: OnceLock<Option<(Holder, File)>>,
}

impl Presence {
    pub(super) fn beside(database: &Path) -> io::Result<Self> {
        Ok(Self { database: database.canonicalize()?, lock: OnceLock::new() })
    }

    /// `None` if no lock can be had, and then leases simply run their course.
    pub(super) fn holder(&self) -> Option<Holder> {
        self.lock.get_or_init(|| self.take_lock().ok()).as_ref().map(|(holder, _)| *holder)
    }

    pub(super) fn is_gone(&self, holder: Holder) -> bool {
        match File::open(self.file_of(holder)) {
            Ok(file) => file.try_lock_shared().is_ok(),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    fn take_lock(&self) -> io::Result<(Holder, File)> {
        drop(self.sweep());
        loop {
            let holder = Holder::random();
            let file = private().open(self.file_of(holder))?;
            file.lock()?;
            // Another process may have swept it away before it was locked.
            if self.file_of(holder).try_exists()? {
                return Ok((holder, file));
            }
        }
    }

    /// Removes the files that dead processes left.
    fn sweep(&self) -> io::Result<()> {
        for entry in fs::read_dir(self.database.parent().unwrap_or(&self.database))? {
            let path = entry?.path();
            let digits = path.extension().and_then(|it| it.to_str()?.strip_prefix(EXTENSION));
            let holder = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
            if holder.is_some_and(|holder| self.file_of(Holder(holder)) == path)
                && let Ok(file) = File::open(&path)
                && file.try_lock_shared().is_ok()
            {
                drop(fs::remove_file(path));
            }
        }
        Ok(())
    }

    fn file_of(&self, Holder(number): Holder) -> PathBuf {
        self.database.with_added_extension(format!("{EXTENSION}{number:016x}"))
    }
}

const EXTENSION: &str = "lock-";

impl Drop for Presence {
    fn drop(&mut self) {
        if let Some(Some((holder, _))) = self.lock.get() {
            drop(fs::remove_file(self.file_of(*holder)));
        }
    }
}
