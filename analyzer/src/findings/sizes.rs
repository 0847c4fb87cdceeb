//! How much data one call of a site moves on one rank.
//!
//! That is usually the payload over the calls. But only the root of a broadcast has a payload, so by that
//! rule a megabyte broadcast to a thousand ranks would pass for tiny.

use std::fmt;

use rustc_hash::FxHashMap;

use crate::model::{FunctionId, Run, SiteId};
use crate::summary::SiteSummary;
use crate::wording::units::bytes;

/// A mean that is known to lie between these numbers of bytes.
#[derive(Clone, Copy)]
pub struct Size {
    least: u64,
    most: u64,
}

impl Size {
    fn exactly(bytes: u64) -> Self {
        Self { least: bytes, most: bytes }
    }

    pub fn is_tiny(self) -> bool {
        self.most <= SiteSummary::TINY_BYTES
    }

    pub fn is_large(self) -> bool {
        self.least > SiteSummary::TINY_BYTES
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (least, most) = (bytes(self.least), bytes(self.most));
        if least == most { f.write_str(&least) } else { write!(f, "{least} to {most}") }
    }
}

pub struct Sizes<'a> {
    run: &'a Run,
    from_roots: &'a FxHashMap<SiteId, u64>,
    /// For sites that only receive, whose roots call the function on some other line.
    by_function: FxHashMap<FunctionId, Size>,
}

impl<'a> Sizes<'a> {
    pub fn new(run: &'a Run, from_roots: &'a FxHashMap<SiteId, u64>) -> Self {
        let mut by_function = FxHashMap::default();
        for (&site, &bytes) in from_roots {
            let size = by_function.entry(run.site(site).function).or_insert(Size::exactly(bytes));
            *size = Size { least: size.least.min(bytes), most: size.most.max(bytes) };
        }
        Self { run, from_roots, by_function }
    }

    pub fn at(&self, site: &SiteSummary) -> Size {
        let from_root = self.from_roots.get(&site.site_id).copied().map(Size::exactly);
        from_root
            .or_else(|| self.by_function.get(&self.run.site(site.site_id).function).copied())
            .unwrap_or(Size::exactly(site.payload_bytes / site.calls.max(1)))
    }
}
