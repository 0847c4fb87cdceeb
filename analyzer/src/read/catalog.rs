//! Adds functions, call sites and span names to a run, each once and within the limits.

use rustc_hash::FxHashMap;

use super::symbols::{outermost_function, path_ending};
use crate::limits::{self, Budget, Exceeded};
use crate::model::{Function, FunctionId, Run, Site, SiteId, SourceLine, SpanId, SpanKind, SpanName};

pub struct Catalog {
    functions: FxHashMap<String, FunctionId>,
    sites: FxHashMap<(FunctionId, String), SiteId>,
    spans: FxHashMap<SpanName, SpanId>,
    /// A file can name one long text many times over.
    text: Budget,
}

impl Default for Catalog {
    fn default() -> Self {
        let (functions, sites, spans) = Default::default();
        Self { functions, sites, spans, text: Budget::new(limits::NAMES) }
    }
}

impl Catalog {
    pub fn site(
        &mut self,
        run: &mut Run,
        function: &Function,
        label: String,
        caller: Option<&str>,
        source: Option<SourceLine>,
    ) -> Result<SiteId, Exceeded> {
        let file = source.as_ref().map(|source| source.file.as_str());
        self.admit(run, [function.name.as_str(), &label].into_iter().chain(caller).chain(file))?;
        let function = *self.functions.entry(function.name.clone()).or_insert_with(|| {
            run.functions.push(function.clone());
            FunctionId((run.functions.len() - 1) as u16)
        });
        limits::FUNCTIONS.check(run.functions.len())?;
        Ok(*self.sites.entry((function, label)).or_insert_with_key(|(_, label)| {
            run.sites.push(Site { function, label: label.clone(), caller: caller.map(Into::into), source });
            SiteId(run.sites.len() as u32 - 1)
        }))
    }

    /// Other tools often know only the calling function, or nothing; the label says as much as is known.
    pub fn imported_site(
        &mut self,
        run: &mut Run,
        function: &Function,
        caller: Option<&str>,
        source: Option<SourceLine>,
    ) -> Result<SiteId, Exceeded> {
        let label = match &source {
            Some(SourceLine { file, line }) => format!("{}:{line}", path_ending(file, 1)),
            None => format!("{}/{}", caller.map_or("?", outermost_function), function.name),
        };
        self.site(run, function, label, caller, source)
    }

    pub fn span(&mut self, run: &mut Run, name: &str, kind: SpanKind) -> Result<SpanId, Exceeded> {
        let name = SpanName { name: name.into(), kind };
        if let Some(&known) = self.spans.get(&name) {
            return Ok(known);
        }
        self.admit(run, [name.name.as_str()])?;
        run.span_names.push(name.clone());
        Ok(*self.spans.entry(name).or_insert(SpanId(run.span_names.len() as u32 - 1)))
    }

    fn admit<'a>(&mut self, run: &Run, names: impl IntoIterator<Item = &'a str>) -> Result<(), Exceeded> {
        limits::SITES.check(run.sites.len() + run.span_names.len())?;
        names.into_iter().try_for_each(|name| limits::NAME.check(name.len()).and(self.text.spend(name.len())))
    }
}
