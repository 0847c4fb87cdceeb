//! Gives names to the instructions that samples and spans refer to.

use std::collections::BTreeMap;

use ptrace_format::inside::{Code as Address, Origin};
use ptrace_format::notes::Module;
use rustc_hash::FxHashMap;

use super::inside::{Addresses, Outline};
use super::names::{self, Name, Names};
use super::sites::{ending, short_paths};
use crate::model::{Code, CodeFunction, CodeId, Line, Place, PlaceId, SpanId, SpanKind, SpanName};

#[derive(Default)]
pub struct Places {
    pub code: Code,
    ids: BTreeMap<Module, FxHashMap<u64, PlaceId>>,
}

impl Places {
    /// Code in no module, and samples that were lost.
    const UNKNOWN: PlaceId = PlaceId(0);

    pub fn new(addresses: &Addresses, names: &Names) -> Self {
        let (mut places, mut functions, short_paths) =
            (Self::default(), FxHashMap::default(), short_paths(names));
        let mut intern = |function: CodeFunction, all: &mut Vec<CodeFunction>| {
            *functions.entry(function).or_insert_with_key(|function: &CodeFunction| {
                all.push(function.clone());
                CodeId(all.len() as u32 - 1)
            })
        };
        let unknown = CodeFunction { name: "(unknown code)".into(), ..CodeFunction::default() };
        let function = intern(unknown, &mut places.code.functions);
        places.code.places.push(Place(vec![Line { function, label: "unknown".into(), is_users: false }]));

        for (&module, addresses) in addresses {
            let (file, origin) = (ending(&module.path, 1), Origin::of(&module.path));
            let ids = places.ids.entry(module.clone()).or_default();
            for &address in addresses {
                let nameless = Name::default();
                let name = names
                    .get(module)
                    .and_then(|names| names.get(&names::after(address)))
                    .unwrap_or(&nameless);
                let line = |name: &Name| {
                    let function =
                        CodeFunction { name: function_name(name, file, origin), module: file.into(), origin };
                    Line {
                        function: intern(function, &mut places.code.functions),
                        label: match &name.source {
                            Some(source) => format!("{}:{}", short_paths[source.file.as_str()], source.line),
                            None => format!("{file}+{address:#x}"),
                        },
                        is_users: name.is_users(),
                    }
                };
                let place = Place(name.inlined_into.iter().rev().chain([name]).map(line).collect());
                ids.insert(address, PlaceId(places.code.places.len() as u32));
                places.code.places.push(place);
            }
        }
        places
    }

    pub fn at(&self, module: Option<&Module>, address: u64) -> PlaceId {
        module.and_then(|module| self.ids.get(module)?.get(&address).copied()).unwrap_or(Self::UNKNOWN)
    }

    /// The run's numbers for a rank's span names. `known` holds those of the ranks before.
    pub fn span_ids(&self, outline: &Outline, known: &mut FxHashMap<SpanName, SpanId>) -> Vec<SpanId> {
        let id = |(kind, text, code): &(SpanKind, String, Vec<Address>)| {
            let name = match kind {
                _ if !code.is_empty() => self.describe(outline, code),
                SpanKind::Kernel => kernel_name(text),
                _ => text.clone(),
            };
            let next = SpanId(known.len() as u32);
            *known.entry(SpanName { name, kind: *kind }).or_insert(next)
        };
        outline.span_names.iter().map(id).collect()
    }

    /// `solve (src/solve.c:88)`, for the first of a chain of calls that lies in the user's code.
    fn describe(&self, outline: &Outline, calls: &[Address]) -> String {
        let place =
            |call: &Address| self.code.places.get(self.at(outline.module(*call), call.address).index());
        let function = |line: &Line| &self.code.functions[line.function.index()];
        let lines = || calls.iter().filter_map(|call| place(call)?.0.last());
        let is_programs =
            |line: &&Line| function(line).origin == Origin::Program && !function(line).name.contains("tbb::");
        let line =
            lines().find(|line| line.is_users).or_else(|| lines().find(is_programs)).or(lines().next());
        line.map_or(String::new(), |line| {
            let name = &function(line).name;
            format!("{} ({})", name.split_once("._omp_fn").map_or(&name[..], |(outer, _)| outer), line.label)
        })
    }
}

fn function_name(name: &Name, file: &str, origin: Origin) -> String {
    let function = name.function.as_deref().map(without_parameters);
    match (origin, function) {
        (Origin::Tracer, _) => "ptrace-run".into(),
        (Origin::Mpi, function) => {
            let public =
                function.map(|name| name.trim_start_matches('P')).filter(|name| name.starts_with("MPI_"));
            public.unwrap_or("MPI").into()
        }
        // Every file has closures of these names.
        (_, Some(function)) if function.starts_with("{closure") || function == "operator()" => {
            format!("{function} in {}", name.source.as_ref().map_or(file, |source| ending(&source.file, 1)))
        }
        (_, Some(function)) => match function.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
            Some((module, procedure)) => format!("{module}::{procedure}"),
            None => function.into(),
        },
        (_, None) => name.function_start.map_or(file.into(), |start| format!("{file}+{start:#x}")),
    }
}

/// Drops the last list of parameters and what follows it. Those of enclosing functions stay.
fn without_parameters(function: &str) -> &str {
    let Some(end) = function.rfind(')').filter(|&end| !function[end..].contains([':', '>', '}'])) else {
        return function;
    };
    let mut depth = 0;
    let start = function[..=end].rfind(|letter| {
        depth += i32::from(letter == ')') - i32::from(letter == '(');
        depth == 0
    });
    start.filter(|&start| start > 0).map_or(function, |start| &function[..start])
}

/// SYCL names a kernel after a type.
fn kernel_name(name: &str) -> String {
    let demangled = addr2line::demangle_auto(name.into(), None);
    demangled.strip_prefix("typeinfo name for ").unwrap_or(&demangled).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_loses_only_its_own_parameters() {
        for (full, short) in [
            ("Grid::swap(int, void (*)()) const", "Grid::swap"),
            ("run(int)::{lambda(int)#1}::operator()(int) const", "run(int)::{lambda(int)#1}::operator()"),
            ("(anonymous namespace)::step", "(anonymous namespace)::step"),
            ("core::ptr::drop_in_place<(u8, u8)>", "core::ptr::drop_in_place<(u8, u8)>"),
            ("solve(double*) [clone ._omp_fn.0]", "solve"),
        ] {
            assert_eq!(without_parameters(full), short);
        }
    }

    #[test]
    fn a_sycl_kernel_goes_by_its_type() {
        assert_eq!(kernel_name("_ZTSZ4mainE5Triad"), "main::Triad");
        assert_eq!(kernel_name("saxpy"), "saxpy");
    }
}
