//! What the user has chosen to see.

use super::coloring::ColorBy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Options {
    pub color_by: ColorBy,
    pub messages: bool,
    pub collectives: bool,
    pub critical_path: bool,
    /// Where ranks share a row: the worst of them instead of their mean.
    pub stragglers: bool,
    pub by_host: bool,
    pub computing_track: bool,
    pub cpu_track: bool,
    pub memory_track: bool,
    /// No minimap, tracks or search.
    pub compact: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            color_by: ColorBy::Part,
            messages: true,
            collectives: true,
            critical_path: false,
            stragglers: false,
            by_host: true,
            computing_track: true,
            cpu_track: true,
            memory_track: true,
            compact: false,
        }
    }
}

impl Options {
    pub fn has_tracks(&self) -> bool {
        !self.compact && (self.computing_track || self.cpu_track || self.memory_track)
    }
}
