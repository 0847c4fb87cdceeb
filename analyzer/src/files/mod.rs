//! Files, handled with care. [`input`] reads what others may have made. Results appear only once they are
//! whole, and destroy nobody's data: [`output`] writes a file, and [`draft`] several that belong together.

pub mod draft;
pub mod input;
pub mod output;
pub mod user;

use std::path::Path;

use crate::{Error, Result};

/// For `map_err`: names what the user asked for, not the draft.
pub fn unwritable<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> Error + '_ {
    move |cause| Error::bad_input(path, format!("cannot be written: {cause}"))
}

fn ensure_no_file(folder: &Path) -> Result<()> {
    if folder.exists() && !folder.is_dir() {
        return Err(Error::bad_input(folder, "is a file, but the export is a folder; choose another name"));
    }
    Ok(())
}
