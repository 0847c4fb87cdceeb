//! Saves what is open as HTML or CSV, and the window as PNG. The work is done on workers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::{ColorImage, Context};
use image::ImageEncoder;
use ptrace_analyzer::files::output;
use ptrace_analyzer::index::Analyzed;
use ptrace_analyzer::present::{csv, html, report, scaling as show, tables};
use ptrace_analyzer::scaling::Scaling;
use ptrace_analyzer::summary::Summary;
use ptrace_analyzer::{Error, Result};

use crate::task::Task;

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";

pub enum Subject {
    /// With the summary of the time range, if one is shown.
    Run(Arc<Analyzed>, Option<Arc<Summary>>),
    Study(Arc<Scaling>),
}

impl Subject {
    pub fn save_html(&self, path: &Path) -> Result<()> {
        let page = match self {
            Self::Run(analyzed, part) => {
                report::render(analyzed, part.as_deref().unwrap_or(&analyzed.summary))
            }
            Self::Study(scaling) => show::html(scaling),
        };
        html::save(&page?, path)
    }

    pub fn save_csv(&self, folder: &Path) -> Result<()> {
        let tables = match self {
            Self::Run(analyzed, part) => tables::all(part.as_deref().unwrap_or(&analyzed.summary)),
            Self::Study(scaling) => show::tables::all(scaling),
        };
        csv::export(&tables, folder).map(drop)
    }
}

/// A picture that is taken once the window has settled.
pub struct Snapshot {
    path: PathBuf,
    settled_frames: u8,
}

impl Snapshot {
    /// egui sizes some things by the frame before, and a dialog must have left the screen.
    const FRAMES_TO_SETTLE: u8 = 2;

    pub fn new(path: PathBuf) -> Self {
        Self { path, settled_frames: 0 }
    }

    /// Call after each frame. Gives the task that saves the picture when its time has come.
    pub fn advance(&mut self, ctx: &Context, is_finished: bool) -> Option<Task<PathBuf>> {
        self.settled_frames = if is_finished { self.settled_frames + 1 } else { 0 };
        if is_finished {
            ctx.request_repaint();
        }
        if self.settled_frames < Self::FRAMES_TO_SETTLE {
            return None;
        }
        let (sender, receiver) = crossbeam_channel::bounded(1);
        ctx.request_screenshot(move |picture| drop(sender.send(picture)));
        let path = self.path.clone();
        Some(Task::spawn(ctx, move |_| {
            let picture =
                receiver.recv().map_err(|_| Error::BadRequest("the window gave no picture".into()))?;
            save_png(&picture, &path).map(|()| path)
        }))
    }
}

fn save_png(picture: &ColorImage, path: &Path) -> Result<()> {
    output::ensure_replaceable(path, PNG_SIGNATURE)?;
    let pixels: Vec<u8> =
        picture.pixels().iter().flat_map(|pixel| [pixel.r(), pixel.g(), pixel.b()]).collect();
    let [width, height] = picture.resolution().map(|length| length as u32);
    output::replace(path, |file| {
        let encoder = image::codecs::png::PngEncoder::new(file);
        encoder
            .write_image(&pixels, width, height, image::ExtendedColorType::Rgb8)
            .map_err(std::io::Error::other)
    })
}
