//! What a click or a key asks the window to do. Views return these instead of reaching into each other.

use std::path::PathBuf;

use ptrace_analyzer::summary::Instance;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Switch(View),
    /// Go to this place on the timeline.
    Show(Instance),
    /// Search the timeline for a function or site.
    Find(String),
    ClearRange,
    /// Ask for a path.
    Choose(Purpose),
    Use(Purpose, PathBuf),
    OpenExample(&'static str),
    /// Analyze the open study again.
    ReadStudy {
        is_weak: bool,
    },
    Close,
    ToggleTheme,
    ToggleShortcuts,
    Quit,
}

/// What a path is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Open,
    /// One run of the study that is open, which stays open.
    OpenPoint,
    Compare,
    Export(Format),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Html,
    Csv,
    Png,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum View {
    #[default]
    Overview,
    Timeline,
    Bottlenecks,
    Profile,
    Compute,
    Communication,
    Compare,
    Scaling,
}

impl View {
    pub const ALL: [Self; 8] = [
        Self::Overview,
        Self::Timeline,
        Self::Bottlenecks,
        Self::Profile,
        Self::Compute,
        Self::Communication,
        Self::Compare,
        Self::Scaling,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Overview => "Overview",
            Self::Timeline => "Timeline",
            Self::Bottlenecks => "Bottlenecks",
            Self::Profile => "Profile",
            Self::Compute => "Compute",
            Self::Communication => "Communication",
            Self::Compare => "Compare",
            Self::Scaling => "Scaling",
        }
    }
}
