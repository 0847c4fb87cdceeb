//! Samples of what a rank's threads were running, and readings of the resources that it had used.

pub use ptrace_format::inside::{Origin, Resources};

use super::{CodeId, Nanos, PlaceId, ThreadId};

/// The code that a run's samples lie in.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    /// No two are equal.
    pub functions: Vec<CodeFunction>,
    pub places: Vec<Place>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CodeFunction {
    /// Demangled and without parameters; `app+0x1a20` in a stripped module.
    pub name: String,
    /// The name of the file that holds it.
    pub module: String,
    pub origin: Origin,
}

/// One instruction: the function that it is in, and then those inlined there, each into the one before.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place(pub Vec<Line>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    pub function: CodeId,
    /// `src/solve.c:88`, or `app+0x1a2b` without debug information.
    pub label: String,
    /// It has a source line, and that is not a library's.
    pub is_users: bool,
}

/// One rank's samples, with the stacks that they share.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    /// A frame's caller comes before it. A stack ends where it enters MPI.
    pub frames: Vec<Frame>,
    /// In order of time.
    pub samples: Vec<Sample>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub caller: Caller,
    pub place: PlaceId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    /// The stack begins here.
    Nobody,
    /// The stack could not be followed further.
    Unknown,
    Frame(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    pub time: Nanos,
    /// The CPU time outside the kernel that it stands for.
    pub weight: Nanos,
    /// Indexes [`Samples::frames`].
    pub frame: u32,
    pub thread: ThreadId,
    /// Equal for the logical cores of one physical core of a host.
    pub core: u16,
}
