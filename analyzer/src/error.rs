//! Everything that can go wrong, each worded for the user.

use std::io;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: io::Error },
    /// A file or folder is not what it should be. `problem` names the cause and what to do.
    #[error("{}: {problem}", path.display())]
    BadInput { path: PathBuf, problem: String },
    /// The input is fine, but what was asked of it cannot be done.
    #[error("{0}")]
    BadRequest(String),
}

impl Error {
    /// For `map_err`: names the file that an I/O error is about.
    pub fn io(path: &Path) -> impl FnOnce(io::Error) -> Self + '_ {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }

    pub fn bad_input(path: &Path, problem: impl Into<String>) -> Self {
        Self::BadInput { path: path.to_owned(), problem: problem.into() }
    }
}
