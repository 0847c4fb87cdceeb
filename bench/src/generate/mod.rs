//! Writes the traces of runs that are too wide or too long to make here.

mod patterns;
mod recorder;

use std::fs;
use std::path::Path;

use ptrace_format::folder::{LAUNCH_FILE, Launch};

pub use self::patterns::Pattern;
use self::recorder::Recorder;

impl Pattern {
    /// The run makes about `calls` calls on all ranks together.
    pub fn write(self, folder: &Path, ranks: u32, calls: u64) {
        fs::create_dir(folder).unwrap();
        let launch = Launch { command: vec!["generated".into()], date: 1_800_000_000, key: String::new() };
        fs::write(folder.join(LAUNCH_FILE), serde_json::to_vec(&launch).unwrap()).unwrap();
        for rank in 0..ranks {
            self.play(Recorder::new(folder, rank, ranks), calls);
        }
    }
}
