//! Measures the timeline on a trace: `cargo run --release --example timeline_speed TRACE`.
//!
//! It zooms from the whole run down to nanoseconds with the wheel, and drags at each level, at 60 frames
//! a second in a view of 1920 by 1080. A frame's time is all that the UI thread does but hand the
//! triangles to the GPU. Prints one `name value` line for each figure.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use egui::{
    Context, Event, Modifiers, MouseWheelUnit, PointerButton, Pos2, RawInput, Rect, TouchPhase, pos2, vec2,
};
use ptrace_analyzer::index::Analyzed;
use ptrace_view::timeline::TimelineView;

const FRAME: Duration = Duration::from_micros(16_667);
const POINTER: Pos2 = pos2(900.0, 200.0);
const FRAMES_PER_GESTURE: usize = 12;

struct Window {
    ctx: Context,
    view: TimelineView,
    opened: Instant,
    last_move: Instant,
    frame_ms: Vec<f64>,
    sharp_ms: Vec<f64>,
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

impl Window {
    /// Returns whether the view has moved.
    fn draw(&mut self, events: Vec<Event>) -> bool {
        let (started, before) = (Instant::now(), self.view.visible_span());
        let input = RawInput {
            screen_rect: Some(Rect::from_min_max(Pos2::ZERO, pos2(1920.0, 1080.0))),
            time: Some(self.opened.elapsed().as_secs_f64()),
            events,
            ..RawInput::default()
        };
        let mut output = self.ctx.run_ui(input, |ui| self.view.ui(ui));
        std::hint::black_box(self.ctx.tessellate(std::mem::take(&mut output.shapes), 1.0));
        output.drop_without_applying_deltas();
        let has_moved = self.view.visible_span() != before;
        if has_moved {
            self.last_move = started;
            self.frame_ms.push(milliseconds_since(started));
        }
        has_moved
    }

    fn gesture(&mut self, frames: impl Iterator<Item = Event>) {
        let (mut frames, started) = (frames.peekable(), Instant::now());
        // The wheel's motion is smoothed, and outlasts its events.
        while self.draw(frames.next().into_iter().collect()) || frames.peek().is_some() {
            sleep(FRAME.saturating_sub(self.last_move.elapsed()).max(Duration::from_millis(1)));
        }
        self.finish();
        if self.last_move >= started {
            self.sharp_ms.push(milliseconds_since(self.last_move));
        }
    }

    fn finish(&mut self) {
        while !self.view.is_finished() {
            // The real window is woken by its workers.
            sleep(Duration::from_millis(3));
            self.draw(Vec::new());
        }
    }
}

fn percentile(values: &mut [f64], share: f64) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(((values.len() as f64 * share).ceil() as usize).saturating_sub(1)).copied().unwrap_or(f64::NAN)
}

fn main() -> Result<(), Box<dyn Error>> {
    let trace = PathBuf::from(std::env::args_os().nth(1).ok_or("usage: timeline_speed TRACE")?);
    ptrace_analyzer::index::summarize(&trace, &|_| {})?;

    let (ctx, opened) = (Context::default(), Instant::now());
    ptrace_view::theme::install(&ctx);
    let view = TimelineView::new(&ctx, Arc::new(Analyzed::open(&trace, &|_| {})?));
    let mut window =
        Window { ctx, view, opened, last_move: opened, frame_ms: Vec::new(), sharp_ms: Vec::new() };
    window.finish();
    println!("first_picture_ms {:.1}", milliseconds_since(opened));

    let modifiers = Modifiers::NONE;
    let button =
        |pos, pressed| Event::PointerButton { pos, button: PointerButton::Primary, pressed, modifiers };
    let wheel = Event::MouseWheel {
        unit: MouseWheelUnit::Point,
        delta: vec2(0.0, 6.0),
        phase: TouchPhase::Move,
        modifiers,
        source: egui::MouseWheelSource::Unknown,
    };
    let mut length = None;
    while length.replace(window.view.visible_span().length()) != length {
        window.gesture(
            [Event::PointerMoved(POINTER)].into_iter().chain(vec![wheel.clone(); FRAMES_PER_GESTURE]),
        );
        let along = |frame: usize| POINTER + vec2(10.0 * frame as f32, 0.0);
        let moves = (1..=FRAMES_PER_GESTURE).map(|frame| Event::PointerMoved(along(frame)));
        window.gesture(
            [button(POINTER, true)]
                .into_iter()
                .chain(moves)
                .chain([button(along(FRAMES_PER_GESTURE), false)]),
        );
    }

    println!("frames {}", window.frame_ms.len());
    println!("frame_median_ms {:.2}", percentile(&mut window.frame_ms, 0.5));
    println!("frame_p99_ms {:.2}", percentile(&mut window.frame_ms, 0.99));
    println!("sharp_median_ms {:.1}", percentile(&mut window.sharp_ms, 0.5));
    println!("sharp_max_ms {:.1}", percentile(&mut window.sharp_ms, 1.0));
    let status = std::fs::read_to_string("/proc/self/status")?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    println!("peak_memory_mb {:.0}", peak.ok_or("the kernel gives no VmHWM")?.parse::<f64>()? * 1024.0 / 1e6);
    Ok(())
}
