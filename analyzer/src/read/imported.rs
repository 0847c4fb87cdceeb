//! What the readers of other tools' traces share: functions known only by name, sites and counters.

use std::sync::LazyLock;

use ptrace_format::functions;
use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use crate::model::{
    Function, FunctionId, Nanos, RequestId, Role, Run, SendMode, Site, SiteId, SourceLine, SpanId, SpanKind,
    SpanName,
};

/// A later time is taken for damage. It is 52 days, which leaves room to add up the times of many ranks.
pub const LATEST: Nanos = Nanos(1 << 52);

/// Stands in for `MPI_Finalize` where a record just ends, so that waiting for the last rank is counted.
pub const END_OF_TRACE: &str = "end of trace";
pub const TRACER_FLUSH: &str = "tracer flush";

/// A function and what its calls do.
#[derive(Clone, Debug)]
pub struct Meaning {
    pub function: Function,
    pub shape: Shape,
}

impl Meaning {
    pub fn plain(name: &str, role: Role) -> Self {
        Self { function: Function { name: name.into(), role }, shape: Shape::Plain }
    }

    /// The MPI function with this C or Fortran name.
    pub fn of(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<FxHashMap<String, functions::Function>> =
            LazyLock::new(|| functions::all().map(|each| (each.name.to_lowercase(), each)).collect());
        let name = name.trim_end_matches(['_', '(', ')']).to_lowercase();
        let known = BY_NAME.get(&name).or_else(|| BY_NAME.get(name.strip_suffix("_c")?))?;
        let (role, shape) = known.meaning();
        Some(Self { shape, ..Self::plain(known.name, role) })
    }

    pub fn send_mode(&self) -> SendMode {
        match self.shape {
            Shape::Send(mode, _) => mode,
            _ => SendMode::Standard,
        }
    }
}

/// Adds functions, sites and span names to a run, each once.
#[derive(Default)]
pub struct Names {
    functions: FxHashMap<String, FunctionId>,
    sites: FxHashMap<(FunctionId, String), SiteId>,
    spans: FxHashMap<String, SpanId>,
}

impl Names {
    /// Other tools often know only the calling function, or nothing; the label says as much as is known.
    pub fn site(
        &mut self,
        run: &mut Run,
        function: &Function,
        caller: Option<&str>,
        source: Option<SourceLine>,
    ) -> SiteId {
        let label = match (&source, caller) {
            (Some(SourceLine { file, line }), _) => {
                format!("{}:{line}", file.rsplit('/').next().unwrap_or(file))
            }
            (None, Some(caller)) => {
                format!("{}/{}", super::native::without_parameters(caller), function.name)
            }
            (None, None) => format!("?/{}", function.name),
        };
        let function = *self.functions.entry(function.name.clone()).or_insert_with(|| {
            run.functions.push(function.clone());
            FunctionId(u16::try_from(run.functions.len() - 1).unwrap_or(u16::MAX))
        });
        *self.sites.entry((function, label.clone())).or_insert_with(|| {
            run.sites.push(Site { function, label, caller: caller.map(Into::into), source });
            SiteId(run.sites.len() as u32 - 1)
        })
    }

    pub fn span(&mut self, run: &mut Run, name: &str) -> SpanId {
        *self.spans.entry(name.into()).or_insert_with(|| {
            run.span_names.push(SpanName { name: name.into(), kind: SpanKind::Region });
            SpanId(run.span_names.len() as u32 - 1)
        })
    }
}

/// Hands out small request ids.
#[derive(Default)]
pub struct RequestIds {
    unused: Vec<RequestId>,
    count: u32,
}

impl RequestIds {
    #[inline]
    pub fn take(&mut self) -> RequestId {
        self.unused.pop().unwrap_or_else(|| {
            self.count += 1;
            RequestId(self.count - 1)
        })
    }

    #[inline]
    pub fn give_back(&mut self, id: RequestId) {
        self.unused.push(id);
    }

    /// An id for a request that ends in the call that starts it.
    #[inline]
    pub fn borrow(&mut self) -> RequestId {
        let id = self.take();
        self.give_back(id);
        id
    }
}

/// A counter's readings, thinned out evenly as they come.
#[derive(Default)]
pub struct Readings {
    kept: Vec<(Nanos, f64)>,
    last: Option<(Nanos, f64)>,
    seen: u64,
    halvings: u32,
}

impl Readings {
    const MOST: usize = 4096;

    pub fn push(&mut self, time: Nanos, value: f64) {
        if self.seen.trailing_zeros() >= self.halvings {
            self.kept.push((time, value));
        }
        if self.kept.len() > Self::MOST {
            self.kept = self.kept.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
        (self.last, self.seen) = (Some((time, value)), self.seen + 1);
    }

    /// For a counter that gives what was added since its last reading.
    pub fn push_increase(&mut self, time: Nanos, increase: f64) {
        self.push(time, self.last.map_or(0.0, |(_, total)| total) + increase);
    }

    pub fn finish(mut self) -> Vec<(Nanos, f64)> {
        let last = self.last.filter(|last| self.kept.last() != Some(last));
        self.kept.extend(last);
        self.kept
    }
}
