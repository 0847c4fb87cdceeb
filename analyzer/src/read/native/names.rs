//! Turns addresses into source lines, and keeps the result in the trace so that it outlives the program.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use addr2line::Loader;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use ptrace_format::folder::NAMES_FILE;
use ptrace_format::notes::Module;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::model::SourceLine;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Name {
    /// The calling function, demangled.
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    /// From the start of the function's symbol, where there is no source line.
    pub offset: Option<u64>,
}

/// By module and return address.
pub type Names = BTreeMap<Module, BTreeMap<u64, Name>>;

/// Names for as many of the `wanted` addresses as the trace or the modules' files can give.
pub fn resolve(folder: &Path, wanted: BTreeMap<&Module, BTreeSet<u64>>) -> Names {
    let path = folder.join(NAMES_FILE);
    let kept: Option<Vec<_>> = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut names: Names = kept.into_iter().flatten().collect();
    let found: Vec<_> = wanted
        .into_par_iter()
        .filter(|(module, addresses)| {
            !names.get(module).is_some_and(|known| addresses.iter().all(|at| known.contains_key(at)))
        })
        .filter_map(|(module, addresses)| Some((module.clone(), look_up(module, &addresses)?)))
        .collect();
    if !found.is_empty() {
        names.extend(found);
        // A read-only trace is merely resolved again the next time.
        let _ = keep(&names, folder, &path);
    }
    names
}

fn keep(names: &Names, folder: &Path, path: &Path) -> std::io::Result<()> {
    let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    fs::write(file.path(), serde_json::to_vec(&names.iter().collect::<Vec<_>>())?)?;
    Ok(file.persist(path).map(drop)?)
}

/// None if the module's file is gone, or has been rebuilt since the run.
fn look_up(module: &Module, addresses: &BTreeSet<u64>) -> Option<BTreeMap<u64, Name>> {
    let path = Path::new(&module.path);
    let cache = ReadCache::new(File::open(Some(path).filter(|path| path.is_file())?).ok()?);
    let elf = object::File::parse(&cache).ok()?;
    let build_id = Module::build_id_text(elf.build_id().ok().flatten());
    if build_id != module.build_id {
        return None;
    }
    let separate = build_id
        .split_at_checked(2)
        .map(|(head, tail)| format!("/usr/lib/debug/.build-id/{head}/{tail}.debug"));
    let debug_info = separate.and_then(|path| Loader::new(path).ok()).or_else(|| Loader::new(path).ok());
    let mut symbols: Vec<_> = elf
        .symbols()
        .chain(elf.dynamic_symbols())
        .filter(|symbol| symbol.kind() == SymbolKind::Text)
        .collect();
    symbols.sort_by_key(|symbol| (symbol.address(), symbol.size()));

    let name = |return_address: u64| {
        // The return address may already belong to the next line.
        let call = return_address.saturating_sub(1);
        let by_symbol = || {
            let symbol = symbols[..symbols.partition_point(|symbol| symbol.address() <= call)].last()?;
            let offset = Some(call - symbol.address()).filter(|&offset| offset < symbol.size())?;
            let function = addr2line::demangle_auto(symbol.name().ok()?.into(), None).into_owned();
            Some(Name { function: Some(function), source: None, offset: Some(offset + 1) })
        };
        debug_info.as_ref().and_then(|info| by_debug_info(info, call)).or_else(by_symbol).unwrap_or_default()
    };
    Some(addresses.iter().map(|&address| (address, name(address))).collect())
}

/// Of the functions inlined at an address, the innermost that is the user's own.
fn by_debug_info(info: &Loader, address: u64) -> Option<Name> {
    let (mut frames, mut outermost) = (info.find_frames(address).ok()?, None);
    while let Ok(Some(frame)) = frames.next() {
        let function = frame.function.and_then(|function| Some(function.demangle().ok()?.into_owned()));
        let Some((file, line)) = frame.location.and_then(|location| location.file.zip(location.line)) else {
            continue;
        };
        let is_users = !is_library(file, function.as_deref().unwrap_or_default());
        outermost =
            Some(Name { function, source: Some(SourceLine { file: file.to_owned(), line }), offset: None });
        if is_users {
            break;
        }
    }
    outermost
}

fn is_library(file: &str, function: &str) -> bool {
    let function = function.trim_start_matches('<');
    ["/rustc/", "/registry/src/", "/usr/include/"].iter().any(|part| file.contains(part))
        || ["mpi::", "MPI::", "boost::mpi::"].iter().any(|start| function.starts_with(start))
}
