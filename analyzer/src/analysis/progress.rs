//! How far a long job has come, and whether it is still wanted.

use crate::{Error, Result};

/// Hears how far a long job has come. Any `Fn(f64)` is one.
pub trait Progress: Sync {
    /// `fraction` rises from 0 to 1.
    fn advance(&self, fraction: f64);

    /// Once this is true, the job stops soon, with an error.
    fn cancelled(&self) -> bool {
        false
    }
}

impl<F: Fn(f64) + Sync> Progress for F {
    fn advance(&self, fraction: f64) {
        self(fraction);
    }
}

/// A part of a job, with the range of the whole job's progress that it covers.
#[derive(Clone, Copy)]
pub struct Phase<'a> {
    progress: &'a dyn Progress,
    from: f64,
    to: f64,
}

impl<'a> Phase<'a> {
    pub fn whole(progress: &'a dyn Progress) -> Self {
        Self { progress, from: 0.0, to: 1.0 }
    }

    pub fn part(self, from: f64, to: f64) -> Self {
        Self { from: self.at(from), to: self.at(to), ..self }
    }

    fn at(self, fraction: f64) -> f64 {
        self.from + fraction.min(1.0) * (self.to - self.from)
    }

    /// Fails if the job was cancelled.
    pub fn goes_on(self) -> Result<()> {
        if self.progress.cancelled() {
            return Err(Error::BadRequest("the analysis was cancelled".into()));
        }
        Ok(())
    }

    pub fn reach(self, fraction: f64) -> Result<()> {
        self.goes_on().map(|()| self.advance(fraction))
    }
}

impl Progress for Phase<'_> {
    fn advance(&self, fraction: f64) {
        self.progress.advance(self.at(fraction));
    }

    fn cancelled(&self) -> bool {
        self.progress.cancelled()
    }
}
