//! Writes result files without destroying anything but an earlier result of the same kind.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::{ensure_no_file, unwritable};
use crate::{Error, Result};

/// Refuses a path that holds anything but an empty file or one that starts with `signature`.
pub fn ensure_replaceable(path: &Path, signature: &[u8]) -> Result<()> {
    if path.is_dir() {
        return Err(Error::bad_input(path, "is a folder; give the name of a file"));
    }
    if !path.is_file() {
        return Ok(());
    }
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(signature.len() as u64).read_to_end(&mut start))
        .map_err(Error::io(path))?;
    if start.is_empty() || start == signature {
        return Ok(());
    }
    Err(Error::bad_input(path, "already holds other data; choose another name or remove it first"))
}

/// Puts the file in place only once it is whole. A pipe or a device such as `/dev/stdout` is written to.
pub fn replace(path: &Path, write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> Result<()> {
    let write = |file: &mut File| {
        let mut buffered = BufWriter::new(file);
        write(&mut buffered)?;
        buffered.flush()
    };
    let attempt = || {
        if path.exists() && !path.is_file() {
            return write(&mut File::options().write(true).open(path)?);
        }
        // A link stays a link.
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        fs::metadata(folder)?;
        let mut draft =
            tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        write(draft.as_file_mut())?;
        draft.persist(&target)?;
        Ok(())
    };
    match attempt() {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            Err(Error::bad_input(path, "its folder does not exist; create that first"))
        }
        // The draft's own name, which tempfile adds to its errors, would only confuse.
        outcome => outcome.map_err(|error| unwritable(path)(error.kind())),
    }
}

/// Writes a file for each item into `folder`, and returns the files. `describe` gives an item's file name
/// and signature; if any name is taken by something else, nothing is written.
pub(crate) fn replace_all<Item>(
    folder: &Path,
    items: &[Item],
    describe: impl Fn(&Item) -> (String, String),
    write: impl Fn(&Item, &mut dyn Write) -> io::Result<()>,
) -> Result<Vec<PathBuf>> {
    ensure_no_file(folder)?;
    let vacant = |(name, signature): (String, String)| {
        let path = folder.join(name);
        ensure_replaceable(&path, signature.as_bytes()).map(|()| path)
    };
    let paths: Vec<PathBuf> = items.iter().map(describe).map(vacant).collect::<Result<_>>()?;
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    for (item, path) in items.iter().zip(&paths) {
        replace(path, |file| write(item, file))?;
    }
    Ok(paths)
}
