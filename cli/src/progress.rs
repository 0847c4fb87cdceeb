//! A progress bar on stderr for work that takes more than a moment.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use ptrace_analyzer::analysis::Progress;

/// Work that ends sooner shows nothing.
const PATIENCE: Duration = Duration::from_millis(700);
const STEPS: u64 = 1000;

/// Runs `work` and then clears its bar. Only a terminal gets one.
pub fn with_bar<T>(doing: &'static str, work: impl FnOnce(&dyn Progress) -> T) -> T {
    let bar = ProgressBar::with_draw_target(Some(STEPS), ProgressDrawTarget::hidden()).with_message(doing);
    if let Ok(style) = ProgressStyle::with_template("{msg} [{bar:30}] {percent}%, {eta} left") {
        bar.set_style(style.progress_chars("=> "));
    }
    let (finished, is_finished) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        // The bar appears on time even while the work reports nothing, as when it opens 10,000 files.
        let shown = bar.clone();
        scope.spawn(move || {
            if is_finished.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                shown.set_draw_target(ProgressDrawTarget::stderr());
                shown.tick();
                let _ = is_finished.recv();
                shown.finish_and_clear();
            }
        });
        let _finished = finished;
        work(&|fraction: f64| bar.set_position((fraction * STEPS as f64) as u64))
    })
}
