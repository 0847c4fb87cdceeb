//! A hidden folder in which an export is written, so that a failed one leaves nothing behind.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{ensure_no_file, unwritable};
use crate::{Error, Result};

pub struct Draft<'a> {
    folder: &'a Path,
    names: &'a [&'a str],
    hidden: TempDir,
}

impl<'a> Draft<'a> {
    /// For an export that adds `names` to `folder`, none of which may be there already.
    pub fn new(folder: &'a Path, names: &'a [&'a str]) -> Result<Self> {
        ensure_no_file(folder)?;
        if let Some(taken) =
            names.iter().map(|name| folder.join(name)).find(|path| path.symlink_metadata().is_ok())
        {
            return Err(Error::bad_input(&taken, "exists already; choose another folder or remove it first"));
        }
        let hidden =
            fs::create_dir_all(folder).and_then(|()| TempDir::with_prefix_in(".unfinished-export-", folder));
        Ok(Self { folder, names, hidden: hidden.map_err(|cause| unwritable(folder)(cause.kind()))? })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.hidden.path().join(name)
    }

    pub fn publish(self) -> Result<()> {
        let publish = |name: &&str| fs::rename(self.path(name), self.folder.join(name));
        self.names.iter().try_for_each(publish).map_err(unwritable(self.folder))
    }
}
