//! Call sites: one function called from one address.

use std::ffi::CString;
use std::sync::{LazyLock, Mutex};

use ptrace_format::functions::{self, Function};
use ptrace_format::inside::Origin;
use ptrace_format::items::Fields;
use ptrace_format::notes::{self, Note};
use ptrace_format::shape::Role;
use rustc_hash::FxHashMap;

use super::fold::PollSite;
use crate::calls::{self, Recipe};
use crate::hash::place_among;
use crate::loader::Module;
use crate::mpi::communicators::Facts;
use crate::process::{guarded_unless_interrupting, lock, storage};

/// One thread's state for a site.
#[derive(Clone)]
pub struct Site {
    pub number: u32,
    pub recipe: Recipe,
    pub fields: Fields,
    /// The communicator of the last call, valid while `comm_epoch` is current.
    pub comm: Facts,
    pub comm_handle: usize,
    pub comm_epoch: u64,
    pub polls: PollSite,
    pub role: Role,
    pub is_in_mpi_library: bool,
}

/// The return address, with the function in its unused high bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Key(usize);

impl Key {
    #[inline(always)]
    fn new(address: usize, function: u16) -> Self {
        Self(address ^ usize::from(function) << 52)
    }
}

#[derive(Default)]
struct Registry {
    sites: FxHashMap<Key, Site>,
    /// By name and build id, so that a path is resolved only once: that is slow on a shared file system.
    modules: FxHashMap<(CString, Option<Vec<u8>>), u32>,
}

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);
static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| functions::all().collect());

impl Site {
    /// A site that the trace does not know.
    pub fn unnumbered(function: &Function) -> Self {
        Self {
            number: 0,
            recipe: calls::recipe(function),
            fields: Fields::default(),
            comm: Facts::default(),
            comm_handle: 0,
            comm_epoch: 0,
            polls: PollSite::default(),
            role: function.meaning().0,
            is_in_mpi_library: false,
        }
    }

    /// Fresh state for a site, which gets its number and note when the first thread reaches it.
    fn define(address: usize, function: u16) -> Self {
        let key = Key::new(address, function);
        let function = &FUNCTIONS[usize::from(function)];
        // Before taking our lock: a library's constructor may call MPI while it holds the loader's.
        let module = Module::containing(address);
        let Registry { sites, modules } = &mut *lock(&REGISTRY);
        let (number, next_module) = (sites.len() as u32, modules.len() as u32);
        let define = || {
            let (role, shape) = function.meaning();
            let module_number = module.as_ref().map(|module| {
                let identity = (module.name.clone(), module.build_id().map(Vec::from));
                *modules.entry(identity).or_insert_with(|| {
                    storage::note(&Note::Module(module.describe()));
                    next_module
                })
            });
            let address = (address - module.as_ref().map_or(0, |module| module.base)) as u64;
            storage::note(&Note::Site(notes::Site {
                function: function.name.into(),
                role,
                shape,
                module: module_number,
                address,
            }));
            let is_in_mpi_library = module.as_ref().is_some_and(|module| module.origin() == Origin::Mpi);
            Self { number, is_in_mpi_library, ..Self::unnumbered(function) }
        };
        sites.entry(key).or_insert_with(define).clone()
    }
}

const RECENT: usize = 1024;

/// The sites that one thread has reached. They are never freed, so pointers to them stay valid.
pub struct Sites {
    recent: [(Key, *mut Site); RECENT],
    all: FxHashMap<Key, *mut Site>,
}

impl Sites {
    pub fn new() -> Self {
        Self { recent: [(Key::default(), std::ptr::null_mut()); RECENT], all: FxHashMap::default() }
    }

    #[inline(always)]
    pub fn get(&mut self, address: usize, function: u16) -> Option<*mut Site> {
        let key = Key::new(address, function);
        let place = place_among(key.0, RECENT);
        let (recent_key, site) = self.recent[place];
        if recent_key == key { Some(site) } else { self.find(address, function, place) }
    }

    #[cold]
    fn find(&mut self, address: usize, function: u16, place: usize) -> Option<*mut Site> {
        let key = Key::new(address, function);
        let define = || Box::into_raw(Box::new(Site::define(address, function)));
        let site = guarded_unless_interrupting(|| Some(*self.all.entry(key).or_insert_with(define)))?;
        self.recent[place] = (key, site);
        Some(site)
    }
}
