//! Merges the ranks' call sites into the run's, and gives each a short label.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use ptrace_format::notes::{self, Module};
use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use super::inside::Addresses;
use super::names::{Name, Names};
use super::rank::RankRecord;
use crate::model::{Function, FunctionId, Role, Run, Site, SiteId};

/// A site as one rank's records number it.
#[derive(Clone, Copy)]
pub struct LocalSite {
    pub id: SiteId,
    pub shape: Shape,
    pub role: Role,
}

fn module_of<'a>(modules: &'a [Module], site: &notes::Site) -> Option<&'a Module> {
    modules.get(site.module? as usize)
}

/// The return addresses of all calls.
pub fn addresses(records: &[Option<RankRecord>]) -> Addresses<'_> {
    let mut wanted = Addresses::new();
    for RankRecord { modules, sites, .. } in records.iter().flatten() {
        for site in sites {
            module_of(modules, site).map(|module| wanted.entry(module).or_default().insert(site.address));
        }
    }
    wanted
}

/// Fills `run.sites` and `run.functions`. Gives each rank's table, and the site of the tracer's flushes.
pub fn merge(
    names: &Names,
    records: &mut [Option<RankRecord>],
    run: &mut Run,
) -> (Vec<Vec<LocalSite>>, SiteId) {
    let defined: Vec<_> = records
        .iter_mut()
        .map(|record| {
            record
                .as_mut()
                .map(|record| (mem::take(&mut record.modules), mem::take(&mut record.sites)))
                .unwrap_or_default()
        })
        .collect();
    let short_paths = short_paths(names);

    let (mut by_address, mut by_label, mut functions) =
        (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
    let mut intern = |function: &str, role: Role, label: String, name: Name| {
        let function = *functions.entry(function.to_owned()).or_insert_with(|| {
            run.functions.push(Function { name: function.to_owned(), role });
            FunctionId((run.functions.len() - 1) as u16)
        });
        *by_label.entry((function, label.clone())).or_insert_with(|| {
            run.sites.push(Site { function, label, caller: name.function, source: name.source });
            SiteId(run.sites.len() as u32 - 1)
        })
    };
    let mut tables = Vec::with_capacity(defined.len());
    for (modules, sites) in &defined {
        let table = sites.iter().map(|site| {
            let module = module_of(modules, site);
            let id = *by_address.entry((&site.function, module, site.address)).or_insert_with(|| {
                let name = module
                    .and_then(|module| names.get(module)?.get(&site.address))
                    .cloned()
                    .unwrap_or_default();
                intern(&site.function, site.role, label(&name, module, site.address, &short_paths), name)
            });
            LocalSite { id, shape: site.shape, role: site.role }
        });
        tables.push(table.collect());
    }
    (tables, intern("tracer flush", Role::Tracer, "ptrace-run".into(), Name::default()))
}

fn label(name: &Name, module: Option<&Module>, address: u64, short_paths: &FxHashMap<&str, &str>) -> String {
    match (name, module) {
        (Name { source: Some(source), .. }, _) => {
            format!("{}:{}", short_paths[source.file.as_str()], source.line)
        }
        (Name { function: Some(function), offset: Some(offset), .. }, _) => {
            format!("{}+{offset:#x}", without_parameters(function))
        }
        (_, Some(module)) => format!("{}+{address:#x}", ending(&module.path, 1)),
        (_, None) => "generated code".into(),
    }
}

pub fn without_parameters(function: &str) -> &str {
    let parameters = function.match_indices('(').find(|&(at, _)| !function[at..].starts_with("(anonymous"));
    parameters.map_or(function, |(at, _)| &function[..at])
}

/// The last `count` components of a path.
pub fn ending(path: &str, count: usize) -> &str {
    path.rmatch_indices('/').nth(count - 1).map_or(path, |(at, _)| &path[at + 1..])
}

/// Each source file's name, with as many folders as tell it from the others, and with `src/` if it is there.
pub fn short_paths(names: &Names) -> FxHashMap<&str, &str> {
    let sources = names
        .values()
        .flat_map(BTreeMap::values)
        .flat_map(|name| name.inlined_into.iter().chain([name]))
        .filter_map(|name| name.source.as_ref());
    let mut by_name = FxHashMap::<_, BTreeSet<&str>>::default();
    for source in sources {
        by_name.entry(ending(&source.file, 1)).or_default().insert(&source.file);
    }
    let mut short = FxHashMap::default();
    for namesakes in by_name.values() {
        for &path in namesakes {
            let shortest = if ending(path, 2).starts_with("src/") { 2 } else { 1 };
            let is_unique = |&count: &usize| {
                namesakes.iter().all(|&other| other == path || ending(other, count) != ending(path, count))
            };
            short.insert(
                path,
                (shortest..=path.len()).find(is_unique).map_or(path, |count| ending(path, count)),
            );
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::SourceLine;

    #[test]
    fn paths_are_as_short_as_stays_clear() {
        let paths = ["/home/a/io.c", "/home/a/src/solve.c", "/home/a/ocean/halo.c", "/home/a/ice/halo.c"];
        let name = |file: &&str| Name {
            source: Some(SourceLine { file: file.to_string(), line: 1 }),
            ..Name::default()
        };
        let names = Names::from([(Module::default(), (0..).zip(paths.iter().map(name)).collect())]);
        let short = short_paths(&names);
        assert_eq!(paths.map(|path| short[path]), ["io.c", "src/solve.c", "ocean/halo.c", "ice/halo.c"]);
    }

    #[test]
    fn a_label_drops_the_parameters() {
        assert_eq!(
            without_parameters("(anonymous namespace)::Grid::swap(int, void (*)())"),
            "(anonymous namespace)::Grid::swap"
        );
    }
}
