//! Merges the ranks' call sites into the run's, and gives each a short label.

use std::mem;

use ptrace_format::notes::{self, Module};
use ptrace_format::shape::Shape;
use rustc_hash::FxHashMap;

use super::inside::Addresses;
use super::names::{Name, Names, short_paths};
use super::rank::RankRecord;
use crate::limits::Exceeded;
use crate::model::{Function, Role, Run, SiteId};
use crate::read::catalog::Catalog;
use crate::read::meaning::TRACER_FLUSH;
use crate::read::symbols::{outermost_function, path_ending};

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
    catalog: &mut Catalog,
    run: &mut Run,
) -> Result<(Vec<Vec<LocalSite>>, SiteId), Exceeded> {
    let take = |record: &mut RankRecord| (mem::take(&mut record.modules), mem::take(&mut record.sites));
    let defined: Vec<_> =
        records.iter_mut().map(|record| record.as_mut().map(take).unwrap_or_default()).collect();
    let (short_paths, nameless) = (short_paths(names), Name::default());
    let (mut by_address, mut tables) = (FxHashMap::default(), Vec::with_capacity(defined.len()));
    for (modules, sites) in &defined {
        let table = sites.iter().map(|site| {
            let module = module_of(modules, site);
            let id = *by_address.entry((&site.function, module, site.address)).or_insert_with(|| {
                let name =
                    module.and_then(|module| names.get(module)?.get(&site.address)).unwrap_or(&nameless);
                let function = Function { name: site.function.clone(), role: site.role };
                let label = label(name, module, site.address, &short_paths);
                catalog.site(run, &function, label, name.function.as_deref(), name.source.clone())
            });
            Ok(LocalSite { id: id?, shape: site.shape, role: site.role })
        });
        tables.push(table.collect::<Result<_, _>>()?);
    }
    let flush = Function { name: TRACER_FLUSH.into(), role: Role::Tracer };
    Ok((tables, catalog.site(run, &flush, "ptrace-run".into(), None, None)?))
}

fn label(name: &Name, module: Option<&Module>, address: u64, short_paths: &FxHashMap<&str, &str>) -> String {
    match (name, module) {
        (Name { source: Some(source), .. }, _) => {
            format!("{}:{}", short_paths[source.file.as_str()], source.line)
        }
        (Name { function: Some(function), offset: Some(offset), .. }, _) => {
            format!("{}+{offset:#x}", outermost_function(function))
        }
        (_, Some(module)) => format!("{}+{address:#x}", path_ending(&module.path, 1)),
        (_, None) => "generated code".into(),
    }
}
