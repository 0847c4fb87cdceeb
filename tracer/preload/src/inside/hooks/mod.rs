//! Stands between the program and the runtimes of OpenMP, oneTBB and OpenCL.
//!
//! Each hook is exported under a hidden symbol version. Only code that was linked against the real
//! runtime asks for that version, so neither `dlsym` nor a weak symbol finds a runtime that is absent.
//! oneTBB has no versions; the loader gives such references the first one, but not `dlsym`.

mod binding;
mod gomp;
mod ompt;
mod opencl;
mod outlined;
mod queues;
mod tbb;

use std::ffi::{CStr, c_void};

use self::opencl::{Bytes, Command};
use crate::arch;
use crate::frame::{Frame, Place};

/// An intercepted call, and where it was meant to go.
#[derive(Clone, Copy)]
pub struct Hooked {
    frame: Frame,
    real: *const c_void,
}

impl Hooked {
    fn word(self, position: usize) -> usize {
        self.frame.word(Place::at(position))
    }

    fn replace(self, position: usize, word: usize) {
        self.frame.replace(Place::at(position), word);
    }

    fn forward(self) -> usize {
        self.frame.forward(self.real)
    }
}

#[derive(Clone, Copy)]
enum Body {
    Parallel,
    Task,
    Barrier,
    TbbAlgorithm,
    TbbWait,
    Plain(fn(Hooked) -> usize),
    DeviceWait,
    Enqueue(Command),
}

macro_rules! hooks {
    ($($version:literal $name:literal => $body:expr,)*) => {
        const HOOKS: &[(&CStr, Body)] = &[$((crate::loader::c_name(concat!($name, "\0")), $body)),*];
        $(
            #[cfg(hooks)]
            std::arch::global_asm!(
                concat!(".text; .globl hook_", $name, "; .type hook_", $name, ", %function"),
                concat!("hook_", $name, ": ", arch::hook_jump!()),
                concat!(".symver hook_", $name, ", ", $name, "@", $version),
                const index_of($name),
                sym arch::trampoline::<Hooks>,
            );
        )*
    };
}

const fn index_of(name: &str) -> usize {
    let mut index = 0;
    while !HOOKS[index].0.to_bytes().eq_ignore_ascii_case(name.as_bytes()) {
        index += 1;
    }
    index
}

/// The positions are those of the arguments: of the event, of the size, and of the flag that blocks.
const fn copy(name: &'static str, event: usize, bytes: Bytes, blocking: Option<usize>) -> Body {
    Body::Enqueue(Command::copy(name, event, bytes, blocking))
}

hooks! {
    "GOMP_4.0" "GOMP_parallel" => Body::Parallel,
    "GOMP_4.0" "GOMP_parallel_sections" => Body::Parallel,
    "GOMP_4.0" "GOMP_parallel_loop_static" => Body::Parallel,
    "GOMP_4.0" "GOMP_parallel_loop_dynamic" => Body::Parallel,
    "GOMP_4.0" "GOMP_parallel_loop_guided" => Body::Parallel,
    "GOMP_4.0" "GOMP_parallel_loop_runtime" => Body::Parallel,
    "GOMP_4.5" "GOMP_parallel_loop_nonmonotonic_dynamic" => Body::Parallel,
    "GOMP_4.5" "GOMP_parallel_loop_nonmonotonic_guided" => Body::Parallel,
    "GOMP_5.0" "GOMP_parallel_loop_nonmonotonic_runtime" => Body::Parallel,
    "GOMP_5.0" "GOMP_parallel_loop_maybe_nonmonotonic_runtime" => Body::Parallel,
    "GOMP_5.0" "GOMP_parallel_reductions" => Body::Parallel,
    "GOMP_2.0" "GOMP_task" => Body::Task,
    "GOMP_4.5" "GOMP_taskloop" => Body::Task,
    "GOMP_4.5" "GOMP_taskloop_ull" => Body::Task,
    "GOMP_1.0" "GOMP_barrier" => Body::Barrier,
    "GOMP_1.0" "GOMP_loop_end" => Body::Barrier,
    "GOMP_1.0" "GOMP_sections_end" => Body::Barrier,
    "GOMP_1.0" "GOMP_single_copy_start" => Body::Barrier,
    "GOMP_4.0" "GOMP_barrier_cancel" => Body::Barrier,
    "GOMP_4.0" "GOMP_loop_end_cancel" => Body::Barrier,
    "GOMP_4.0" "GOMP_sections_end_cancel" => Body::Barrier,

    "UNVERSIONED" "_ZN3tbb6detail2r116execute_and_waitERNS0_2d14taskERNS2_18task_group_contextERNS2_12wait_contextES6_"
        => Body::TbbAlgorithm,
    "UNVERSIONED" "_ZN3tbb6detail2r14waitERNS0_2d112wait_contextERNS2_18task_group_contextE" => Body::TbbWait,

    "OPENCL_1.0" "clCreateCommandQueue" => Body::Plain(queues::create),
    "OPENCL_2.0" "clCreateCommandQueueWithProperties" => Body::Plain(queues::create_with_properties),
    "OPENCL_1.0" "clReleaseCommandQueue" => Body::Plain(queues::release),
    "OPENCL_1.0" "clGetCommandQueueInfo" => Body::Plain(queues::describe),
    "OPENCL_1.0" "clGetEventProfilingInfo" => Body::Plain(queues::profile),
    "OPENCL_1.2" "clGetExtensionFunctionAddressForPlatform" => Body::Plain(opencl::extension),
    "OPENCL_1.0" "clFinish" => Body::DeviceWait,
    "OPENCL_1.0" "clWaitForEvents" => Body::DeviceWait,
    "OPENCL_1.0" "clEnqueueNDRangeKernel" => Body::Enqueue(Command::kernel(8)),
    "OPENCL_1.0" "clEnqueueTask" => Body::Enqueue(Command::kernel(4)),
    "OPENCL_1.0" "clEnqueueMapBuffer" => Body::Enqueue(Command::MAP),
    "OPENCL_1.0" "clEnqueueUnmapMemObject" => copy("unmap", 5, Bytes::None, None),
    "OPENCL_1.0" "clEnqueueReadBuffer" => copy("read buffer", 8, Bytes::At(4), Some(2)),
    "OPENCL_1.0" "clEnqueueWriteBuffer" => copy("write buffer", 8, Bytes::At(4), Some(2)),
    "OPENCL_1.0" "clEnqueueCopyBuffer" => copy("copy buffer", 8, Bytes::At(5), None),
    "OPENCL_1.2" "clEnqueueFillBuffer" => copy("fill buffer", 8, Bytes::At(5), None),
    "OPENCL_1.1" "clEnqueueReadBufferRect" => copy("read buffer", 13, Bytes::Box(5), Some(2)),
    "OPENCL_1.1" "clEnqueueWriteBufferRect" => copy("write buffer", 13, Bytes::Box(5), Some(2)),
    "OPENCL_1.1" "clEnqueueCopyBufferRect" => copy("copy buffer", 12, Bytes::Box(5), None),
    "OPENCL_1.0" "clEnqueueReadImage" => copy("read image", 10, Bytes::Pixels(4), Some(2)),
    "OPENCL_1.0" "clEnqueueWriteImage" => copy("write image", 10, Bytes::Pixels(4), Some(2)),
    "OPENCL_1.0" "clEnqueueCopyImage" => copy("copy image", 8, Bytes::Pixels(5), None),
    "OPENCL_2.0" "clEnqueueSVMMemcpy" => Body::Enqueue(Command::MEMORY_COPY),
    "OPENCL_2.0" "clEnqueueSVMMemFill" => Body::Enqueue(Command::MEMORY_FILL),
}

struct Hooks;

impl arch::Target for Hooks {
    unsafe extern "C-unwind" fn dispatch(frame: Frame, hook: u32) -> usize {
        dispatch(frame, hook)
    }
}

fn dispatch(frame: Frame, hook: u32) -> usize {
    let (name, body) = HOOKS[hook as usize];
    // A tail call leaves the return address of another module, but a function passed is the caller's own.
    let caller = match body {
        Body::Parallel | Body::Task => frame.word(Place::at(0)),
        _ => outlined::caller(frame.return_address()),
    };
    let binding = binding::of(caller);
    let call = Hooked { frame, real: binding.real(hook as usize) };
    match body {
        // LLVM's runtime also serves GCC's programs, and tells of them through OMPT.
        Body::Parallel | Body::Task | Body::Barrier if binding.has_ompt => call.forward(),
        Body::Parallel => gomp::parallel(call),
        Body::Task => gomp::task(call),
        Body::Barrier => gomp::barrier(call),
        Body::TbbAlgorithm => tbb::algorithm(call),
        Body::TbbWait => tbb::wait(call),
        Body::Plain(body) => body(call),
        Body::DeviceWait => opencl::wait(call, name.to_bytes()),
        Body::Enqueue(command) => opencl::enqueue(call, command),
    }
}
