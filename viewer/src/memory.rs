//! What the viewer remembers from one start to the next: recent files and the chosen theme.

use std::fs;
use std::path::{Path, PathBuf};

use ptrace_analyzer::files::{output, user};
use serde::{Deserialize, Serialize};

const MOST_RECENT: usize = 8;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    /// Latest first.
    pub recent: Vec<PathBuf>,
    /// None follows the desktop.
    pub is_dark: Option<bool>,
    /// Where this is kept; None keeps nothing.
    #[serde(skip)]
    file: Option<PathBuf>,
}

impl Memory {
    pub fn of_user() -> Self {
        user::state().map(|folder| Self::load(folder.join("viewer.json"))).unwrap_or_default()
    }

    /// An absent or damaged file is an empty memory.
    pub fn load(file: PathBuf) -> Self {
        let saved = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Self { file: Some(file), ..saved.unwrap_or_default() }
    }

    pub fn note_opened(&mut self, path: &Path) {
        self.recent.retain(|recent| recent != path);
        // JSON holds only Unicode.
        self.recent.splice(..0, path.to_str().map(PathBuf::from));
        self.recent.truncate(MOST_RECENT);
        self.save();
    }

    /// On a thread of its own. A home folder that cannot be written to costs only the convenience.
    pub fn save(&self) {
        let memory = self.clone();
        std::thread::spawn(move || {
            let file = memory.file.as_deref()?;
            fs::create_dir_all(file.parent()?).ok()?;
            output::replace(file, |out| Ok(serde_json::to_writer(out, &memory)?)).ok()
        });
    }
}
