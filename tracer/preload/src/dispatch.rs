//! Decides whether an intercepted call is the program's own, and hands it to its site's body.

use std::mem;

use ptrace_format::shape::Role;
use ptrace_format::storage::SLOT_CAPACITY;

use crate::clock;
use crate::exports::{Binding, EXPORTS, Export};
use crate::frame::Frame;
use crate::process::{State, is};
use crate::record::{Call, Lane, Phase, Site, forget_types};

/// Where every stub arrives.
#[inline(always)]
pub unsafe fn dispatch(frame: Frame, export: u32) -> usize {
    let export = unsafe { EXPORTS.get_unchecked(export as usize) };
    match Lane::current().filter(|_| is(State::Recording)) {
        Some(lane) if lane.phase() == Phase::Idle && export.binding == Binding::C => {
            outermost(lane, frame, export)
        }
        Some(lane) => route(lane, frame, export),
        None => before_recording(frame, export),
    }
}

#[inline(never)]
fn route(lane: &'static Lane, frame: Frame, export: &'static Export) -> usize {
    match (lane.phase(), export.binding) {
        (Phase::Tracer, _) | (Phase::Idle | Phase::Mpi, Binding::Profiling) => pass_through(frame, export),
        (Phase::Idle, _) => outermost(lane, frame, export),
        // The stack grows down, so a call that is not below the outermost one is not inside it.
        _ if frame.0 as usize >= lane.thread().outer_frame => after_long_jump(lane, frame, export),
        (Phase::Binding, Binding::C | Binding::Profiling) => from_binding(lane, frame, export),
        (Phase::Binding | Phase::Mpi, _) => nested(lane, frame, export),
    }
}

#[cold]
fn before_recording(frame: Frame, export: &'static Export) -> usize {
    let adopt = || (export.binding != Binding::Profiling && export.real.exists()).then(Lane::adopt).flatten();
    let lane = (!is(State::Stopped)).then(|| Lane::current().or_else(adopt)).flatten();
    // Until Init there is no file to flush to, so half a slot is kept for Init itself.
    let fits = |lane: &&Lane| {
        let is_init = || crate::calls::is_init(export.function);
        is(State::Recording) || lane.thread().stream.room() > SLOT_CAPACITY / 2 || is_init()
    };
    match lane.filter(fits) {
        Some(lane) => route(lane, frame, export),
        None => pass_through(frame, export),
    }
}

fn pass_through(frame: Frame, export: &Export) -> usize {
    if export.frees_type {
        forget_types();
    }
    frame.forward(export.real.address())
}

#[inline(always)]
fn outermost(lane: &'static Lane, frame: Frame, export: &'static Export) -> usize {
    lane.set_phase(Phase::Tracer);
    let thread = lane.thread();
    let Some(site) = thread.sites.get(frame.return_address(), export.function) else {
        lane.set_phase(Phase::Idle);
        return pass_through(frame, export);
    };
    (thread.outer_site, thread.outer_frame) = (site, frame.0 as usize);
    record(Call { lane, site, frame, export }, Phase::Idle)
}

/// A call from a callback is the program's. One that MPI makes to itself, for I/O or start-up, is not.
#[cold]
fn nested(lane: &'static Lane, frame: Frame, export: &'static Export) -> usize {
    let phase = lane.phase();
    lane.set_phase(Phase::Tracer);
    let thread = lane.thread();
    let outer_role = unsafe { (*thread.outer_site).role };
    let calls_itself = matches!(outer_role, Role::Io | Role::Init);
    let is_internal = |site: &*mut Site| calls_itself && unsafe { (**site).is_in_mpi_library };
    let Some(site) =
        thread.sites.get(frame.return_address(), export.function).filter(|site| !is_internal(site))
    else {
        lane.set_phase(phase);
        return pass_through(frame, export);
    };
    let fortran = thread.fortran.take();
    thread.nested += 1;
    let result = record(Call { lane, site, frame, export }, phase);
    let thread = lane.thread();
    (thread.nested, thread.fortran) = (thread.nested.saturating_sub(1), fortran);
    result
}

#[cold]
fn after_long_jump(lane: &'static Lane, frame: Frame, export: &'static Export) -> usize {
    lane.set_phase(Phase::Tracer);
    let thread = lane.thread();
    for _ in 0..=mem::take(&mut thread.nested) {
        thread.abandon_call();
    }
    thread.fortran = None;
    lane.set_phase(Phase::Idle);
    route(lane, frame, export)
}

/// Of the calls that a Fortran binding makes, only the one to its own function is the program's.
#[inline(always)]
fn from_binding(lane: &'static Lane, frame: Frame, export: &'static Export) -> usize {
    match lane.thread().fortran.take_if(|(_, function)| *function == export.function) {
        Some((site, _)) => {
            lane.set_phase(Phase::Tracer);
            record(Call { lane, site, frame, export }, Phase::Binding)
        }
        None => pass_through(frame, export),
    }
}

/// Runs the call's body, and leaves the lane in the phase `after`.
#[inline(always)]
fn record(call: Call, after: Phase) -> usize {
    /// Ends the record if an error handler throws a C++ exception through the call.
    struct Unwinding(&'static Lane, Phase);
    impl Drop for Unwinding {
        fn drop(&mut self) {
            self.0.thread().abandon_call();
            self.0.set_phase(self.1);
        }
    }
    let lane = call.lane;
    let guard = Unwinding(lane, after);
    let result = match call.export.binding {
        Binding::Fortran => fortran(call),
        _ => unsafe { ((*call.site).recipe.body)(call) as u32 as usize },
    };
    mem::forget(guard);
    lane.set_phase(after);
    result
}

/// Arguments are decoded once, in C form, when the binding calls the C function. Some bindings of
/// functions without arguments of interest never do, and are recorded here.
fn fortran(mut call: Call) -> usize {
    let start = call.state().site.recipe.is_plain.then(clock::now);
    call.lane.thread().fortran = Some((call.site, call.export.function));
    call.lane.set_phase(Phase::Binding);
    let result = pass_through(call.frame, call.export);
    call.lane.set_phase(Phase::Tracer);
    if call.lane.thread().fortran.take().is_some() {
        let end = clock::now();
        let mut record = call.enter_at(start.unwrap_or(end));
        if start.is_none() {
            record.put(ptrace_format::items::Item::Failed);
        }
        record.leave(end);
    }
    result
}
