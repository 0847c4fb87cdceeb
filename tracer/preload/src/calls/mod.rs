//! The bodies: how each kind of function is recorded.

mod collective;
mod completion;
mod life;
mod message;
mod one_sided;
mod payload;
mod simple;

use std::sync::LazyLock;
use std::time::Instant;

use ptrace_format::functions::{self, Function};
use ptrace_format::shape::{Role, Shape, Style};

use self::payload::Payload;
use crate::exports::Export;
use crate::frame::{Frame, Place};
use crate::mpi::Abi;
use crate::record::{Call, Lane, Site};

/// Records a call, makes it, and gives its error code.
type Body = fn(Call) -> i32;

/// How to record one function.
#[derive(Clone, Copy)]
pub struct Recipe {
    pub body: Body,
    pub places: Places,
    pub payload: Payload,
    /// Whether its record is whole without its arguments.
    pub is_plain: bool,
}

/// Where a function's arguments are, by their meaning.
#[derive(Clone, Copy)]
pub struct Places {
    /// The communicator or window that the call acts on.
    pub comm: Place,
    /// The communicator or window that it makes.
    pub created: Place,
    pub buffer: Place,
    pub count: Place,
    pub datatype: Place,
    pub receive_count: Place,
    pub receive_type: Place,
    pub peer: Place,
    pub tag: Place,
    pub source: Place,
    pub source_tag: Place,
    pub request: Place,
    pub message: Place,
    pub status: Place,
    pub flag: Place,
    pub index: Place,
    pub outcount: Place,
    pub op: Place,
}

impl Places {
    fn of(function: &Function) -> Self {
        let place = |names| Place::of(function, names);
        let makes_window = function.position(&["comm"]).and(function.position(&["win"]));
        Self {
            comm: place(&["comm", "comm_old", "win", "intercomm"]),
            created: Place::maybe(function.new_communicator().or(makes_window)),
            buffer: place(&["sendbuf"]),
            count: place(&["count", "incount", "sendcount", "sendcounts", "target_count"]),
            datatype: place(&["datatype", "sendtype", "sendtypes", "target_datatype"]),
            receive_count: place(&["recvcount", "recvcounts"]),
            receive_type: place(&["recvtype", "recvtypes", "datatype"]),
            peer: place(&["dest", "root", "target_rank", "rank"]),
            tag: place(&["sendtag", "tag"]),
            source: place(&["source"]),
            source_tag: place(&["recvtag", "tag"]),
            request: place(&["request", "array_of_requests"]),
            message: place(&["message"]),
            status: place(&["status", "array_of_statuses"]),
            flag: place(&["flag"]),
            index: place(&["index", "array_of_indices"]),
            outcount: place(&["outcount"]),
            op: place(&["op"]),
        }
    }
}

pub fn recipe(function: &Function) -> Recipe {
    let (role, shape) = function.meaning();
    let (family, _) = function.family();
    let places = Places::of(function);
    let body: Body = match shape {
        Shape::Plain => match family.as_str() {
            "init" | "init_thread" => life::init::<false>,
            "session_init" => life::init::<true>,
            "finalize" => life::finalize::<false>,
            "session_finalize" => life::finalize::<true>,
            "comm_free" | "comm_disconnect" => collective::free::<false>,
            "type_free" => simple::free_type,
            "cancel" => completion::cancel,
            "parrived" => simple::poll,
            _ => simple::plain,
        },
        Shape::Control => life::control,
        Shape::Send(_, Style::Partitioned) => message::partitioned_send,
        Shape::Send(..) => message::transfer::<true, false, false>,
        Shape::Receive(Style::Partitioned) => message::transfer::<false, true, true>,
        Shape::SendReceive(_) => message::transfer::<true, true, true>,
        Shape::Probe | Shape::MatchedProbe if places.flag.exists() => message::poll,
        Shape::Receive(_) | Shape::Probe | Shape::MatchedProbe => message::transfer::<false, true, false>,
        Shape::MatchedReceive(_) => message::matched_receive,
        Shape::Start => completion::start,
        Shape::Ready => message::ready(&family),
        Shape::Complete => completion::body(&family),
        Shape::FreeRequest => completion::free,
        Shape::Collective(..) => collective::body(&family, &places),
        Shape::Post | Shape::StartAccess => one_sided::open_epoch,
        Shape::AwaitAccesses if places.flag.exists() => one_sided::test,
        Shape::CompleteAccess | Shape::AwaitAccesses | Shape::Lock | Shape::Unlock => one_sided::synchronize,
        Shape::Access if family.ends_with("get") => one_sided::access::<false>,
        Shape::Access => one_sided::access::<true>,
        Shape::File { .. } => simple::file,
    };
    let is_plain = shape == Shape::Plain && matches!(role, Role::Management | Role::Io | Role::OneSided);
    Recipe { body, places, payload: Payload::of(&family), is_plain }
}

pub fn is_init(function: u16) -> bool {
    static ROLES: LazyLock<Vec<Role>> =
        LazyLock::new(|| functions::all().map(|function| function.meaning().0).collect());
    ROLES.get(usize::from(function)) == Some(&Role::Init)
}

/// What recording adds to a call and to a failed poll, in nanoseconds: the best of a few short loops
/// over a function that does nothing.
pub fn measure_cost(abi: &Abi) -> (f32, f32) {
    const CALLS: u32 = 256;
    let (lane, export, mut zero) = (Lane::discarding(abi), Export::idle(), 0usize);
    let mut words = [&raw mut zero as usize; Frame::WORDS];
    let frame = Frame(words.as_mut_ptr());
    let cost = |name: &str| {
        let mut site = Site::unnumbered(&functions::all().find(|function| function.name == name)?);
        let time_loop = |_| {
            let start = Instant::now();
            for _ in 0..CALLS {
                (site.recipe.body)(Call { lane, site: &raw mut site, frame, export: &export });
            }
            start.elapsed().as_nanos() as f32 / CALLS as f32
        };
        (0..4).map(time_loop).reduce(f32::min)
    };
    (cost("MPI_Request_free").unwrap_or(0.0), cost("MPI_Test").unwrap_or(0.0))
}
