//! Turns addresses into source lines, and keeps the result in the trace so that it outlives the program.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use addr2line::Loader;
use object::{Object, ObjectSection, ObjectSymbol, ReadCache, SymbolKind};
use ptrace_format::folder::NAMES_FILE;
use ptrace_format::inside::Origin;
use ptrace_format::notes::Module;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::inside::Addresses;
use crate::files::input;
use crate::limits;
use crate::model::SourceLine;
use crate::read::symbols::{self, demangled};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Name {
    /// The calling function, demangled.
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    /// From the start of the function's symbol, where there is no source line.
    pub offset: Option<u64>,
    /// Where a function without a symbol starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub function_start: Option<u64>,
    /// The user's functions that this one was inlined into, innermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inlined_into: Vec<Name>,
}

impl Name {
    pub fn is_users(&self) -> bool {
        let function = self.function.as_deref().unwrap_or_default();
        self.source.as_ref().is_some_and(|source| !is_library(&source.file, function))
    }
}

/// Names are kept by return address, which lies just after the instruction that is meant.
pub fn after(instruction: u64) -> u64 {
    instruction.saturating_add(1)
}

/// By module and return address.
pub type Names = BTreeMap<Module, BTreeMap<u64, Name>>;

/// The short form of each source file's path.
pub fn short_paths(names: &Names) -> FxHashMap<&str, &str> {
    let all =
        names.values().flat_map(BTreeMap::values).flat_map(|name| name.inlined_into.iter().chain([name]));
    symbols::short_paths(all.filter_map(|name| Some(name.source.as_ref()?.file.as_str())))
}

/// Names for as many of the `wanted` return addresses and `sampled` instructions as the trace or the
/// modules' files can give.
pub fn resolve<'a>(folder: &Path, mut wanted: Addresses<'a>, sampled: &Addresses<'a>) -> Names {
    for (module, addresses) in sampled.iter().filter(|(module, _)| Origin::of(&module.path) != Origin::Tracer)
    {
        wanted.entry(module).or_default().extend(addresses.iter().copied().map(after));
    }
    let path = folder.join(NAMES_FILE);
    let kept: Option<Vec<_>> =
        input::read_part(&path, limits::NAMES).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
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
    let cache = ReadCache::new(input::open_regular(path).ok()?);
    let elf = object::File::parse(&cache).ok()?;
    let build_id = Module::build_id_text(elf.build_id().ok().flatten());
    if build_id != module.build_id {
        return None;
    }
    let separate = build_id
        .split_at_checked(2)
        .map(|(head, tail)| format!("/usr/lib/debug/.build-id/{head}/{tail}.debug"));
    // The lines of the C library and the runtimes are of no use, and unpacking them takes long.
    let with_lines =
        separate.iter().map(Path::new).chain([path]).filter(|_| Origin::of(&module.path) == Origin::Program);
    let debug_info = with_lines.into_iter().find_map(|path| Loader::new(path).ok());
    let separate = separate.and_then(|path| File::open(path).ok()).map(ReadCache::new);
    let separate = separate.as_ref().and_then(|cache| object::File::parse(cache).ok());
    let starts = elf
        .section_by_name(".eh_frame_hdr")
        .and_then(|table| function_starts(table.address(), table.data().ok()?));
    let mut symbols: Vec<_> = elf
        .symbols()
        .chain(separate.iter().flat_map(|separate| separate.symbols()))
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
            let function = demangled(symbol.name().ok()?);
            Some(Name { function: Some(function), offset: Some(offset + 1), ..Name::default() })
        };
        let by_unwind_table = || {
            let starts = starts.as_deref().unwrap_or_default();
            let function_start = starts[..starts.partition_point(|&start| start <= call)].last().copied();
            Name { function_start, ..Name::default() }
        };
        debug_info
            .as_ref()
            .and_then(|info| by_debug_info(info, call))
            .or_else(by_symbol)
            .unwrap_or_else(by_unwind_table)
    };
    Some(addresses.iter().map(|&address| (address, name(address))).collect())
}

/// Even a stripped module lists where its functions start, for unwinding.
fn function_starts(address: u64, table: &[u8]) -> Option<Vec<u64>> {
    /// Version 1 with 32-bit offsets, as every linker writes it.
    const USUAL_HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
    let offsets = table.strip_prefix(&USUAL_HEADER)?.get(8..)?.as_chunks().0.iter().step_by(2);
    Some(offsets.map(|&offset| address.wrapping_add_signed(i32::from_le_bytes(offset).into())).collect())
}

/// Of the functions inlined at an address, the innermost that is the user's own.
fn by_debug_info(info: &Loader, address: u64) -> Option<Name> {
    let (mut frames, mut chain) = (info.find_frames(address).ok()?, Vec::<Name>::new());
    while let Ok(Some(frame)) = frames.next() {
        let function = frame.function.and_then(|function| Some(demangled(&function.raw_name().ok()?)));
        if let Some((file, line)) = frame.location.and_then(|location| location.file.zip(location.line)) {
            chain.push(Name {
                function,
                source: Some(SourceLine { file: file.to_owned(), line }),
                ..Name::default()
            });
        }
    }
    let outermost = chain.last()?.clone();
    let mut users = chain.into_iter().filter(Name::is_users);
    let innermost = users.next().unwrap_or(outermost);
    Some(Name { inlined_into: users.collect(), ..innermost })
}

fn is_library(file: &str, function: &str) -> bool {
    let function = function.trim_start_matches('<');
    ["/rustc/", "/registry/src/", "/usr/include/"].iter().any(|part| file.contains(part))
        || ["mpi::", "MPI::", "boost::mpi::"].iter().any(|start| function.starts_with(start))
}
