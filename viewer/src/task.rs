//! Work that runs beside the window, so that the window never waits for a file or an analysis.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use crossbeam_channel::{Receiver, TryRecvError};
use ptrace_analyzer::analysis::Progress;

/// Painting takes a core from the work where there is no graphics card, so progress is drawn seldom.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(150);

pub type Outcome<T> = Result<T, String>;

/// A value that a worker is making. Dropping the task cancels the work.
pub struct Task<T> {
    receiver: Receiver<Outcome<T>>,
    outcome: Option<Outcome<T>>,
    state: Arc<State>,
}

struct State {
    ctx: egui::Context,
    permille: AtomicU32,
    is_cancelled: AtomicBool,
}

impl Progress for State {
    fn advance(&self, fraction: f64) {
        let permille = (fraction * 1000.0) as u32;
        if self.permille.swap(permille, Relaxed) != permille {
            self.ctx.request_repaint_after(PROGRESS_INTERVAL);
        }
    }

    fn cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}

impl<T: Send + 'static> Task<T> {
    /// The window repaints as `work` advances and when it is done.
    pub fn spawn(
        ctx: &egui::Context,
        work: impl FnOnce(&dyn Progress) -> ptrace_analyzer::Result<T> + Send + 'static,
    ) -> Self {
        let (sender, receiver) = crossbeam_channel::bounded(1);
        let state = Arc::new(State {
            ctx: ctx.clone(),
            permille: AtomicU32::new(0),
            is_cancelled: AtomicBool::new(false),
        });
        let worker = WakeOnDrop(state.clone());
        std::thread::spawn(move || {
            // Dropped in reverse, so that even after a panic the window wakes to a closed channel.
            let (worker, sender) = (worker, sender);
            let _ = sender.send(work(&*worker.0).map_err(|error| error.to_string()));
        });
        Self { receiver, outcome: None, state }
    }

    /// None while the worker runs.
    pub fn outcome(&mut self) -> Option<&mut Outcome<T>> {
        if self.outcome.is_none() {
            self.outcome = match self.receiver.try_recv() {
                Ok(outcome) => Some(outcome),
                Err(TryRecvError::Empty) => None,
                Err(TryRecvError::Disconnected) => Some(Err("an internal error stopped the work".into())),
            };
        }
        self.outcome.as_mut()
    }

    /// Whether [`Task::outcome`] has given the outcome.
    pub fn is_seen(&self) -> bool {
        self.outcome.is_some()
    }

    pub fn fraction(&self) -> f32 {
        self.state.permille.load(Relaxed) as f32 / 1000.0
    }

    /// Empties `slot` and gives the outcome once its task is done.
    pub fn take_finished(slot: &mut Option<Self>) -> Option<Outcome<T>> {
        slot.as_mut()?.outcome()?;
        slot.take()?.outcome.take()
    }

    /// Gives the value, or draws the progress or the error in its place.
    pub fn value_or_status(&mut self, ui: &mut egui::Ui, doing: &str) -> Option<&mut T> {
        let fraction = self.fraction();
        match self.outcome() {
            Some(Ok(value)) => return Some(value),
            Some(Err(error)) => crate::widgets::sentence(ui, ptrace_analyzer::present::palette::BAD, error),
            None => crate::widgets::progress(ui, doing, fraction),
        }
        None
    }
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.state.is_cancelled.store(true, Relaxed);
    }
}

struct WakeOnDrop(Arc<State>);

impl Drop for WakeOnDrop {
    fn drop(&mut self) {
        self.0.ctx.request_repaint();
    }
}
