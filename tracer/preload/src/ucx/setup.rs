//! Wraps the creation of UCX's contexts, workers and endpoints, and notes what each endpoint is made of.

use std::ffi::{CStr, c_char, c_void};
use std::mem::transmute_copy;
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex};

use ptrace_format::transport::{ENDPOINTS_NOTED_UNUSED, Route, Transfer, TransportNote};
use rustc_hash::FxHashMap;

use super::{note, sends};
use crate::loader::Symbol;
use crate::process::{State, guarded, is, lock};

/// `ucs_status_t` is one byte wide.
type Status = i8;
const OK: Status = 0;
const UNSUPPORTED: Status = -22;
/// The bit of `field_mask` for the first field, in both structures below.
const FIRST_FIELD: u64 = 1;

/// The start of `ucp_ep_params_t`.
#[repr(C)]
struct EndpointParameters {
    field_mask: u64,
    address: usize,
}

/// `ucp_worker_address_attr_t`.
#[repr(C)]
struct AddressAttributes {
    field_mask: u64,
    worker_uid: u64,
}

static INIT: Symbol = Symbol::new(c"ucp_init_version");
static WORKER_CREATE: Symbol = Symbol::new(c"ucp_worker_create");
static EP_CREATE: Symbol = Symbol::new(c"ucp_ep_create");
static VERSION: Symbol = Symbol::new(c"ucp_get_version_string");
static GET_ADDRESS: Symbol = Symbol::new(c"ucp_worker_get_address");
static RELEASE_ADDRESS: Symbol = Symbol::new(c"ucp_worker_release_address");
static QUERY_ADDRESS: Symbol = Symbol::new(c"ucp_worker_address_query");
static PRINT_INFO: Symbol = Symbol::new(c"ucp_ep_print_info");

struct Endpoint {
    number: u32,
    /// Its note, until that is written.
    unnoted: Option<TransportNote>,
    transfers: Vec<Transfer>,
}

/// By handle. One that is freed and given out again replaces its old entry.
#[derive(Default)]
struct Known {
    contexts: FxHashMap<usize, u32>,
    /// The number, and whether this UCX tells uids.
    workers: FxHashMap<usize, (u32, bool)>,
    endpoints: FxHashMap<usize, Endpoint>,
    routes: FxHashMap<Route, u32>,
    context_count: u32,
    worker_count: u32,
    endpoint_count: u32,
}

static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);

fn next(count: &mut u32) -> u32 {
    std::mem::replace(count, *count + 1)
}

/// `F` must be the function's own type.
unsafe fn real<F>(symbol: &Symbol) -> Option<F> {
    symbol.find().map(|address| unsafe { transmute_copy::<*const c_void, F>(&address) })
}

/// Runs `describe` after a creation that succeeded, if this process records.
fn noting(status: Option<Status>, describe: impl FnOnce() -> Option<()>) -> Status {
    if status == Some(OK) && !is(State::Stopped) {
        guarded(describe);
    }
    status.unwrap_or(UNSUPPORTED)
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn ucp_init_version(
    major: u32,
    minor: u32,
    parameters: usize,
    config: usize,
    context: *mut usize,
) -> Status {
    // Open MPI may have unloaded UCX and loaded it again elsewhere.
    [
        &INIT,
        &WORKER_CREATE,
        &EP_CREATE,
        &VERSION,
        &GET_ADDRESS,
        &RELEASE_ADDRESS,
        &QUERY_ADDRESS,
        &PRINT_INFO,
    ]
    .into_iter()
    .for_each(Symbol::forget);
    let init = unsafe { real::<extern "C-unwind" fn(u32, u32, usize, usize, *mut usize) -> Status>(&INIT) };
    noting(init.map(|init| init(major, minor, parameters, config, context)), || {
        let version = unsafe { real::<extern "C" fn() -> *const c_char>(&VERSION) };
        let ucx_version =
            version.map(|version| unsafe { CStr::from_ptr(version()) }.to_string_lossy().into_owned());
        let known = &mut *lock(&KNOWN);
        known.contexts.insert(unsafe { *context }, next(&mut known.context_count));
        note(TransportNote::Context { ucx_version });
        Some(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn ucp_worker_create(
    context: usize,
    parameters: usize,
    worker: *mut usize,
) -> Status {
    let create = unsafe { real::<extern "C-unwind" fn(usize, usize, *mut usize) -> Status>(&WORKER_CREATE) };
    noting(create.map(|create| create(context, parameters, worker)), || {
        let worker = unsafe { *worker };
        let uid = own_uid(worker);
        let known = &mut *lock(&KNOWN);
        known.workers.insert(worker, (next(&mut known.worker_count), uid.is_some()));
        note(TransportNote::Worker { context: known.contexts.get(&context).copied(), uid });
        Some(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C-unwind" fn ucp_ep_create(
    worker: usize,
    parameters: *const EndpointParameters,
    endpoint: *mut usize,
) -> Status {
    let create = unsafe {
        real::<extern "C-unwind" fn(usize, *const EndpointParameters, *mut usize) -> Status>(&EP_CREATE)
    };
    noting(create.map(|create| create(worker, parameters, endpoint)), || {
        let (parameters, endpoint) = unsafe { (&*parameters, *endpoint) };
        let (worker, has_uid) = {
            let mut known = lock(&KNOWN);
            known.endpoints.remove(&endpoint);
            sends::forget(endpoint);
            // One that connects to a socket's address has no lanes yet, and no rank at its other end.
            *known.workers.get(&worker).filter(|_| parameters.field_mask & FIRST_FIELD != 0)?
        };
        let peer = has_uid.then(|| uid_in(parameters.address)).flatten();
        let route = route_of(endpoint).unwrap_or_default();
        let known = &mut *lock(&KNOWN);
        let unseen = known.routes.len() as u32;
        let route = *known.routes.entry(route).or_insert_with_key(|route| {
            note(TransportNote::Route(route.clone()));
            unseen
        });
        let number = next(&mut known.endpoint_count);
        let mut unnoted = Some(TransportNote::Endpoint { number, worker, peer, route });
        unnoted.take_if(|_| number < ENDPOINTS_NOTED_UNUSED).into_iter().for_each(note);
        known.endpoints.insert(endpoint, Endpoint { number, unnoted, transfers: Vec::new() });
        Some(())
    })
}

fn uid_in(address: usize) -> Option<u64> {
    let query = unsafe { real::<extern "C" fn(usize, &mut AddressAttributes) -> Status>(&QUERY_ADDRESS) }?;
    let mut attributes = AddressAttributes { field_mask: FIRST_FIELD, worker_uid: 0 };
    (query(address, &mut attributes) == OK).then_some(attributes.worker_uid).filter(|&uid| uid != 0)
}

fn own_uid(worker: usize) -> Option<u64> {
    let get = unsafe { real::<extern "C" fn(usize, &mut usize, &mut usize) -> Status>(&GET_ADDRESS) }?;
    let release = unsafe { real::<extern "C" fn(usize, usize)>(&RELEASE_ADDRESS) }?;
    let (mut address, mut length) = (0, 0);
    (get(worker, &mut address, &mut length) == OK).then_some(())?;
    let uid = uid_in(address);
    release(worker, address);
    uid
}

fn route_of(endpoint: usize) -> Option<Route> {
    let print = unsafe { real::<extern "C" fn(usize, *mut libc::FILE)>(&PRINT_INFO) }?;
    let (mut text, mut length) = (null_mut(), 0);
    unsafe {
        let stream = Some(libc::open_memstream(&mut text, &mut length)).filter(|stream| !stream.is_null())?;
        print(endpoint, stream);
        libc::fclose(stream);
        let route = (!text.is_null()).then(|| Route::parse(&CStr::from_ptr(text).to_string_lossy()));
        libc::free(text.cast());
        route
    }
}

pub fn exports() -> [*const (); 3] {
    [ucp_init_version as _, ucp_worker_create as _, ucp_ep_create as _]
}

pub fn has_worker() -> bool {
    lock(&KNOWN).worker_count > 0
}

/// Open MPI creates most endpoints at the first message to a peer.
pub fn endpoint_wrapper() -> (&'static Symbol, usize) {
    (&EP_CREATE, ucp_ep_create as *const () as usize)
}

pub fn note_use(endpoint: usize, transfer: Transfer) -> Option<()> {
    let mut known = lock(&KNOWN);
    let endpoint = known.endpoints.get_mut(&endpoint).filter(|known| !known.transfers.contains(&transfer))?;
    endpoint.transfers.push(transfer);
    endpoint.unnoted.take().into_iter().for_each(note);
    note(TransportNote::Used { endpoint: endpoint.number, transfer });
    Some(())
}
