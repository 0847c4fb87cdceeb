//! The worker's side of drawing: reads the index and prepares all that a view shows.

use std::ops::Range;
use std::sync::Arc;

use egui::{Color32, ColorImage, TextureHandle, TextureOptions};
use ptrace_analyzer::Result;
use ptrace_analyzer::index::{
    Analyzed, Classes, LaneId, LaneKind, Links, Merged, PathStep, ShareRow, Span, Stop, Timeline, Timing,
    UsageBin, even_groups,
};
use ptrace_analyzer::model::{Nanos, Rank};
use rayon::prelude::*;

use super::coloring::{ColorBy, Coloring};
use super::options::Options;
use super::raster;
use super::rows::Rows;
use super::viewport::{self, Interval};

/// Rows that are lower than this many pixels share a strip.
pub const LEAST_STRIP_PIXELS: f64 = 2.0;
/// Calls are outlined and named in rows at least this high, and when at least this wide, in points.
const LEAST_NAMED_HEIGHT: f32 = 12.0;
const LEAST_OUTLINED_WIDTH: f32 = 5.0;
/// With more calls near a lane's view, finding the few wide ones is not worth the reading.
const MOST_CALLS_SEARCHED: u64 = 20_000;
/// Points between arrows, and between the steps of the critical path or of a track.
const ARROW_PITCH: f32 = 28.0;
const PATH_PITCH: f32 = 6.0;
const TRACK_PITCH: f32 = 3.0;
/// Arrows from a visible row are found with their receivers, up to this many rows out of view.
const ROWS_BEYOND: usize = 32;
const MINIMAP_SIZE: [usize; 2] = [1024, 24];

#[derive(Clone)]
pub struct Request {
    pub span: Span,
    pub visible: Interval,
    /// In pixels.
    pub size: [usize; 2],
    pub pixels_per_point: f32,
    pub rows: Arc<Rows>,
    pub coloring: Arc<Coloring>,
    pub options: Options,
    pub dark: bool,
}

pub enum Drawing {
    Lanes(Arc<Picture>),
    Tracks(Tracks),
    Minimap(TextureHandle),
}

pub struct Picture {
    pub request: Request,
    pub texture: TextureHandle,
    /// The calls wide enough for an outline, with their rows.
    pub calls: Vec<(usize, Timing)>,
    pub links: Links,
    pub path: Vec<PathStep>,
}

/// Values over all ranks, in equal parts of `span`.
pub struct Tracks {
    pub span: Span,
    pub computing: Vec<f32>,
    pub usage: Vec<UsageBin>,
}

/// Rows of pixels that show the same lanes.
struct Strip {
    rows: Range<usize>,
    /// May reach beyond the picture.
    pixels: Range<isize>,
}

impl Request {
    /// Asked on every frame, so rows and colors, which grow with the run, go by identity.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let small = |request: &Self| {
            let &Self { span, visible, size, pixels_per_point, options, dark, rows: _, coloring: _ } =
                request;
            (span, visible, size, pixels_per_point, options, dark)
        };
        small(self) == small(other)
            && Arc::ptr_eq(&self.rows, &other.rows)
            && Arc::ptr_eq(&self.coloring, &other.coloring)
    }

    fn row_pixels(&self) -> f64 {
        self.size[1] as f64 / self.visible.length
    }

    fn row_height(&self) -> f32 {
        self.row_pixels() as f32 / self.pixels_per_point
    }

    /// How often `pitch` points fit into the width.
    fn columns(&self, pitch: f32) -> usize {
        (self.size[0] as f32 / self.pixels_per_point / pitch).ceil() as usize
    }

    pub fn shares_rows(&self) -> bool {
        self.row_pixels() < LEAST_STRIP_PIXELS
    }

    pub fn shows_all_rows(&self) -> bool {
        viewport::visible(self.visible).len() == self.rows.lanes.len()
    }

    fn strip_count(&self) -> usize {
        if self.shares_rows() { (self.size[1] as f64 / LEAST_STRIP_PIXELS) as usize } else { usize::MAX }
    }

    /// The rows of each strip.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let rows = viewport::visible(self.visible);
        even_groups(rows.len(), self.strip_count())
            .map(move |group| rows.start + group.start..rows.start + group.end)
    }

    fn strip(&self, rows: Range<usize>) -> Strip {
        let gap = f64::from(viewport::row_gap(self.row_height()) * self.pixels_per_point) / 2.0;
        let edge = |row: usize, inset: f64| {
            ((row as f64 - self.visible.start) * self.row_pixels() + inset + 0.5).floor() as isize
        };
        Strip { pixels: edge(rows.start, gap)..edge(rows.end, -gap), rows }
    }

    fn paint(&self, strip: &Strip, shares: &ShareRow) -> Vec<Color32> {
        raster::strip(shares, &self.coloring.colors, self.coloring.background, strip.pixels.len())
    }

    fn assemble(&self, strips: impl Iterator<Item = (Vec<Color32>, Strip)>) -> ColorImage {
        let [width, height] = self.size;
        let mut pixels = vec![self.coloring.background; width * height];
        for (painted, strip) in strips {
            for (y, line) in strip.pixels.zip(painted.chunks_exact(width)) {
                if (0..height as isize).contains(&y) {
                    pixels[y as usize * width..][..width].copy_from_slice(line);
                }
            }
        }
        ColorImage::new(self.size, pixels)
    }

    /// The lanes' pixels, and their mean shares.
    pub fn render(&self, timeline: &Timeline, stop: Stop) -> Result<(ColorImage, ShareRow)> {
        let (classes, width) = (&self.coloring.classes, self.size[0]);
        let strips: Vec<_> = self.groups().map(|rows| self.strip(rows)).collect();
        let weight = 1.0 / viewport::visible(self.visible).len() as f32;
        let painted = strips.into_par_iter().map(|strip| {
            let lanes = &self.rows.lanes[strip.rows.clone()];
            if self.options.stragglers && lanes.len() > 1 {
                let Merged { mean, worst } =
                    timeline.merged_shares(lanes, self.span, width, classes, stop)?;
                return Ok((self.paint(&strip, &worst), strip, mean));
            }
            let mean = timeline.mean_shares(lanes, self.span, width, classes, stop)?;
            Ok((self.paint(&strip, &mean), strip, mean))
        });
        let painted: Vec<_> = painted.collect::<Result<_>>()?;
        let mut mean = ShareRow::empty(classes.count(), width);
        painted.iter().for_each(|(_, strip, shares)| mean.add(shares, strip.rows.len() as f32 * weight));
        Ok((self.assemble(painted.into_iter().map(|(pixels, strip, _)| (pixels, strip))), mean))
    }

    /// The whole run from the index's stored picture, where there is one and it shows the same.
    fn preview(&self, timeline: &Timeline) -> Result<Option<ColorImage>> {
        if !(self.span == timeline.window()
            && self.shows_all_rows()
            && self.rows.is_plain
            && self.coloring.is_plain)
        {
            return Ok(None);
        }
        Ok(timeline.preview(self.span, self.strip_count(), self.size[0])?.map(|rows| {
            let strips = rows.into_iter().map(|(rows, Merged { mean, worst })| {
                (self.strip(rows), if self.options.stragglers { worst } else { mean })
            });
            self.assemble(strips.map(|(strip, shares)| (self.paint(&strip, &shares), strip)))
        }))
    }

    fn wide_calls(&self, timeline: &Timeline) -> Result<Vec<(usize, Timing)>> {
        let mut calls = Vec::new();
        let least = Nanos(self.span.length().0 / self.columns(LEAST_OUTLINED_WIDTH) as i64);
        for row in viewport::visible(self.visible).filter(|_| self.row_height() >= LEAST_NAMED_HEIGHT) {
            let lane = self.rows.lanes[row];
            if timeline.calls_near(lane, self.span) <= MOST_CALLS_SEARCHED {
                timeline.each_timing(lane, self.span, |_, call| {
                    if call.duration() > least {
                        calls.push((row, call));
                    }
                })?;
            }
        }
        Ok(calls)
    }

    fn links(&self, timeline: &Timeline, stop: Stop) -> Result<Links> {
        if self.shares_rows() || !(self.options.messages || self.options.collectives) {
            return Ok(Links::default());
        }
        let rows = viewport::visible(self.visible);
        let near = rows.start.saturating_sub(ROWS_BEYOND)..rows.end + ROWS_BEYOND;
        let is_thread = |lane| matches!(timeline.lane(lane).kind, LaneKind::Thread(_));
        // Folded threads' messages are drawn on their ranks' rows.
        let lanes = (0..timeline.lanes().len() as u32).map(LaneId);
        let mut lanes: Vec<_> =
            lanes.filter(|&lane| near.contains(&self.rows.of(lane)) && is_thread(lane)).collect();
        lanes.sort_by_key(|&lane| self.rows.of(lane));
        timeline.links(&lanes, self.span, self.columns(ARROW_PITCH), stop)
    }
}

/// Remembers what it has sent, so that scrolling rows does not redo the tracks.
pub struct Artist {
    ctx: egui::Context,
    analyzed: Arc<Analyzed>,
    tracks_for: Option<(Span, usize)>,
    minimap_is_dark: Option<bool>,
}

impl Artist {
    pub fn new(ctx: &egui::Context, analyzed: Arc<Analyzed>) -> Self {
        Self { ctx: ctx.clone(), analyzed, tracks_for: None, minimap_is_dark: None }
    }

    pub fn draw(&mut self, request: Request, send: &dyn Fn(Drawing), stop: Stop) -> Result<()> {
        let timeline = &self.analyzed.timeline;
        let send_lanes = |image: ColorImage, calls, links, path| {
            let texture = self.ctx.load_texture("lanes", image, TextureOptions::NEAREST);
            send(Drawing::Lanes(Arc::new(Picture { request: request.clone(), texture, calls, links, path })));
        };
        if let Some(image) = request.preview(timeline)? {
            send_lanes(image, Vec::new(), Links::default(), Vec::new());
        }
        let (image, mean) = request.render(timeline, stop)?;
        let path = match request.options.critical_path {
            true => timeline.critical_path(request.span, request.columns(PATH_PITCH))?,
            false => Vec::new(),
        };
        send_lanes(image, request.wide_calls(timeline)?, request.links(timeline, stop)?, path);

        let is_of_all_ranks = request.shows_all_rows() && request.rows.lanes.len() == timeline.rank_count();
        let all_ranks = is_of_all_ranks.then_some(&mean);
        if self.minimap_is_dark != Some(request.dark) {
            let is_same = request.span == timeline.window() && request.coloring.is_plain;
            send(Drawing::Minimap(self.minimap(all_ranks.filter(|_| is_same), request.dark, stop)?));
            self.minimap_is_dark = Some(request.dark);
        }
        let tracks_for = Some((request.span, request.size[0]));
        if request.options.has_tracks() && self.tracks_for != tracks_for {
            send(Drawing::Tracks(self.tracks(&request, all_ranks, stop)?));
            self.tracks_for = tracks_for;
        }
        Ok(())
    }

    fn mean_parts(&self, span: Span, bins: usize, stop: Stop) -> Result<ShareRow> {
        let timeline = &self.analyzed.timeline;
        timeline.mean_shares(&timeline.main_lanes(), span, bins, &timeline.parts(), stop)
    }

    fn minimap(&self, known: Option<&ShareRow>, dark: bool, stop: Stop) -> Result<TextureHandle> {
        let (timeline, [width, height]) = (&self.analyzed.timeline, MINIMAP_SIZE);
        let shares = match known {
            Some(shares) => shares.clone(),
            None => match timeline.preview(timeline.window(), 1, width)?.and_then(|mut rows| rows.pop()) {
                Some((_, merged)) => merged.mean,
                None => self.mean_parts(timeline.window(), width, stop)?,
            },
        };
        let Coloring { colors, background, .. } = Coloring::new(&self.analyzed, ColorBy::Part, None, dark);
        let pixels = raster::strip(&shares, &colors, background, height);
        Ok(self.ctx.load_texture(
            "minimap",
            ColorImage::new([pixels.len() / height, height], pixels),
            TextureOptions::LINEAR,
        ))
    }

    fn tracks(&self, request: &Request, known: Option<&ShareRow>, stop: Stop) -> Result<Tracks> {
        let (timeline, span) = (&self.analyzed.timeline, request.span);
        let ranks: Vec<Rank> = self.analyzed.run.rank_ids().collect();
        let counted = |mean: &ShareRow| {
            mean.class(Classes::COMPUTE).iter().map(|share| share * ranks.len() as f32).collect()
        };
        let computing = match known {
            Some(mean) => counted(mean),
            None => counted(&self.mean_parts(span, request.size[0], stop)?),
        };
        Ok(Tracks { span, computing, usage: timeline.usage(&ranks, span, request.columns(TRACK_PITCH))? })
    }
}
