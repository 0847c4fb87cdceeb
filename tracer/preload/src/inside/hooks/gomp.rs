//! GCC's OpenMP runtime, which has no interface for tools.

use ptrace_format::inside::SpanKind::{Barrier, Parallel, Task, Work};

use super::{Hooked, outlined};
use crate::inside::strand::Ending;
use crate::process::{State, is};

pub fn parallel(call: Hooked) -> usize {
    let function = call.word(0);
    let Some(stand_in) = outlined::stand_in_for(function, Work) else { return call.forward() };
    let _span =
        Ending::of(Parallel, |strand| (!strand.is_working()).then(|| strand.begin_at(Parallel, function))?);
    call.replace(0, stand_in);
    call.forward()
}

/// Threads run tasks while they wait in barriers, which would otherwise pass for idleness.
pub fn task(call: Hooked) -> usize {
    if let Some(stand_in) = is(State::Recording).then(|| outlined::stand_in_for(call.word(0), Task)).flatten()
    {
        call.replace(0, stand_in);
    }
    call.forward()
}

pub fn barrier(call: Hooked) -> usize {
    let _span =
        Ending::of(Barrier, |strand| strand.is_working().then(|| strand.begin_named(Barrier, b"barrier"))?);
    call.forward()
}
