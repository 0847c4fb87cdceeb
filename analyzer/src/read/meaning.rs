//! What a function means, in a trace that knows it only by name.

use std::sync::LazyLock;

use ptrace_format::functions;
use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use crate::model::{Function, Role, SendMode};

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
