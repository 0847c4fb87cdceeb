//! The part of a run that is analyzed.

use crate::model::{Fate, Nanos, Rank, RankInfo, Run};
use crate::summary::{Instance, Window};
use crate::{Error, Result};

/// What `--from`, `--to` and `--ranks` ask for. The default is everything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// Seconds from the start of the window.
    pub from_s: Option<f64>,
    pub to_s: Option<f64>,
    pub ranks: Option<Vec<Rank>>,
}

/// The start and end of the whole run's window, on the trace's axis.
pub fn window(run: &Run) -> (Nanos, Nanos) {
    let start = run.ranks.iter().filter_map(|rank| rank.started).min().unwrap_or_default();
    let end = run.ranks.iter().filter(|rank| rank.fate != Fate::Missing).map(end_of).max();
    (start, end.unwrap_or_default().max(start))
}

/// Where a rank's own part of the window ends.
pub(super) fn end_of(rank: &RankInfo) -> Nanos {
    rank.finalized.unwrap_or(rank.last_seen)
}

/// A selection, checked against a run.
#[derive(Clone, Debug)]
pub(crate) struct Scope {
    pub start: Nanos,
    pub end: Nanos,
    /// The range in which calls are counted. It is open where nothing was asked, so that the profile
    /// covers `MPI_Init` and `MPI_Finalize` too.
    pub count_from: Nanos,
    pub count_to: Nanos,
    pub selected: Vec<bool>,
    pub window: Window,
}

impl Scope {
    pub fn new(run: &Run, selection: &Selection) -> Result<Self> {
        let (origin, last) = window(run);
        let whole_s = (last - origin).seconds();
        let (from_s, to_s) = (selection.from_s.unwrap_or(0.0), selection.to_s.unwrap_or(f64::INFINITY));
        if from_s.is_nan() || to_s.is_nan() || from_s.max(0.0) >= to_s {
            return Err(Error::BadRequest("the time range is empty: --from must lie before --to".into()));
        }
        if from_s > 0.0 && from_s >= whole_s {
            return Err(Error::BadRequest(format!(
                "the time range starts at {from_s} s, but the run lasts only {whole_s:.6} s"
            )));
        }
        let at = |seconds: f64| origin + Nanos::from_seconds(seconds.clamp(0.0, whole_s));
        let (start, end) = (at(from_s), if to_s < whole_s { at(to_s) } else { last });
        let (from_s, to_s) = ((start - origin).seconds(), (end - origin).seconds());
        Ok(Self {
            start,
            end,
            count_from: if start > origin { start } else { Nanos(i64::MIN) },
            count_to: if end < last { end } else { Nanos(i64::MAX) },
            selected: selected_ranks(run, selection.ranks.as_deref())?,
            window: Window { origin_ns: origin, from_s, to_s, whole_s },
        })
    }

    pub fn elapsed(&self) -> Nanos {
        self.end - self.start
    }

    #[inline]
    pub fn clip(&self, time: Nanos) -> Nanos {
        Nanos(time.0.max(self.start.0).min(self.end.0))
    }

    /// Whether the messages between two ranks are counted.
    #[inline]
    pub fn has_pair(&self, one: Rank, other: Rank) -> bool {
        self.selected[one.index()] || self.selected[other.index()]
    }

    /// The part of a span that lies in the range in which calls are counted.
    #[inline]
    pub fn counted(&self, from: Nanos, to: Nanos) -> Nanos {
        (to.min(self.count_to) - from.max(self.count_from)).max(Nanos::ZERO)
    }

    pub fn instance(&self, from: Nanos, to: Nanos, rank: Rank, waited_for: Option<Rank>) -> Instance {
        Instance { from_s: self.window.moment(from), to_s: self.window.moment(to), rank, waited_for }
    }

    /// Whether a call that is entered at `time` is counted.
    #[inline]
    pub fn counts(&self, time: Nanos) -> bool {
        self.count_from <= time && time < self.count_to
    }
}

fn selected_ranks(run: &Run, ranks: Option<&[Rank]>) -> Result<Vec<bool>> {
    let count = run.ranks.len();
    let mut selected = vec![ranks.is_none(); count];
    for rank in ranks.unwrap_or_default() {
        *selected.get_mut(rank.index()).ok_or_else(|| {
            Error::BadRequest(format!("there is no rank {rank}: the run has {count}, numbered from 0"))
        })? = true;
    }
    if !selected.contains(&true) {
        return Err(Error::BadRequest("there is no rank to analyze".into()));
    }
    Ok(selected)
}
