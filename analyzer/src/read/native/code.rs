//! Gives names to the instructions that samples and spans refer to.

use std::collections::BTreeMap;

use ptrace_format::inside::{Code as Address, Origin};
use ptrace_format::notes::Module;
use rustc_hash::FxHashMap;

use super::inside::{Addresses, Outline};
use super::names::{self, Name, Names, short_paths};
use crate::limits::Exceeded;
use crate::model::{Code, CodeFunction, CodeId, Line, Place, PlaceId, Run, SpanId, SpanKind};
use crate::read::catalog::Catalog;
use crate::read::symbols::{demangled, path_ending, without_parameters};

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
            let (file, origin) = (path_ending(&module.path, 1), Origin::of(&module.path));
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

    /// The run's numbers for a rank's span names.
    pub fn span_ids(
        &self,
        outline: &Outline,
        catalog: &mut Catalog,
        run: &mut Run,
    ) -> Result<Vec<SpanId>, Exceeded> {
        let id = |(kind, text, code): &(SpanKind, String, Vec<Address>)| {
            let name = match kind {
                _ if !code.is_empty() => self.describe(outline, code),
                SpanKind::Kernel => kernel_name(text),
                _ => text.clone(),
            };
            catalog.span(run, &name, *kind)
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
            format!(
                "{function} in {}",
                name.source.as_ref().map_or(file, |source| path_ending(&source.file, 1))
            )
        }
        (_, Some(function)) => match function.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
            Some((module, procedure)) => format!("{module}::{procedure}"),
            None => function.into(),
        },
        (_, None) => name.function_start.map_or(file.into(), |start| format!("{file}+{start:#x}")),
    }
}

/// SYCL names a kernel after a type.
fn kernel_name(name: &str) -> String {
    let demangled = demangled(name);
    demangled.strip_prefix("typeinfo name for ").unwrap_or(&demangled).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sycl_kernel_goes_by_its_type() {
        assert_eq!(kernel_name("_ZTSZ4mainE5Triad"), "main::Triad");
        assert_eq!(kernel_name("saxpy"), "saxpy");
    }
}
