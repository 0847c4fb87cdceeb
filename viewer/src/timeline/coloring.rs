//! Which color each kind of time gets: by part or by function, and faded where a search leaves it out.

use egui::Color32;
use ptrace_analyzer::index::{Analyzed, Classes, SiteClasses, SiteFilter};
use ptrace_analyzer::model::{Role, Run, SiteId, SpanKind};
use ptrace_analyzer::present::palette;
use ptrace_analyzer::summary::FunctionSummary;

use crate::theme::shade;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColorBy {
    Part,
    Function,
}

pub struct Coloring {
    pub classes: Classes,
    /// By class.
    pub colors: Vec<Color32>,
    pub background: Color32,
    pub legend: Vec<(String, Color32)>,
    /// Whether calls are colored just by the four parts, which are then the first classes.
    pub is_plain: bool,
}

impl Coloring {
    pub fn new(analyzed: &Analyzed, by: ColorBy, search: Option<&SiteFilter>, dark: bool) -> Self {
        let coloring = match by {
            ColorBy::Part => Self::by_part(analyzed, dark),
            ColorBy::Function => Self::by_function(analyzed, dark),
        };
        let coloring = coloring.with_spans(&analyzed.run, dark);
        match search {
            Some(search) if search.matches.contains(&true) => coloring.faded_except(search),
            _ => coloring,
        }
    }

    fn by_part(analyzed: &Analyzed, dark: bool) -> Self {
        let legend: Vec<_> = palette::PARTS.map(|(name, color)| (name.to_owned(), shade(color, dark))).into();
        Self {
            classes: analyzed.timeline.parts(),
            colors: legend.iter().map(|&(_, color)| color).collect(),
            background: shade(palette::SURFACE, dark),
            legend,
            is_plain: true,
        }
    }

    /// The costliest functions get a color each, and a paler one for their waiting.
    fn by_function(analyzed: &Analyzed, dark: bool) -> Self {
        let time_in_window = |function: &FunctionSummary| match function.role {
            Role::Init => 0.0,
            Role::Finalize => function.wait_s,
            _ => function.time_s,
        };
        let mut named: Vec<_> =
            analyzed.summary.functions.iter().filter(|f| time_in_window(f) > 0.0).collect();
        named.sort_by(|a, b| time_in_window(b).total_cmp(&time_in_window(a)));
        let others = palette::SERIES.len() - 1;
        named.truncate(others);

        let (background, compute) = (shade(palette::SURFACE, dark), shade(palette::RULE, dark));
        let series = palette::SERIES.map(|color| shade(color, dark));
        let with_waiting = series.iter().flat_map(|&color| [color, color.lerp_to_gamma(background, 0.45)]);
        let colors: Vec<_> = [compute].into_iter().chain(with_waiting).collect();
        let run = &analyzed.run;
        let by_site = (0..run.sites.len() as u32).map(|site| {
            let name = &run.function_at(SiteId(site)).name;
            let place = named.iter().position(|function| function.name == *name).unwrap_or(others) as u8;
            SiteClasses { rest: 1 + 2 * place, waiting: 2 + 2 * place }
        });

        let mut legend = vec![("Compute".to_owned(), compute)];
        legend.extend(named.iter().map(|function| function.name.clone()).zip(series));
        legend.push(("Other".to_owned(), series[others]));
        Self {
            classes: Classes::new(colors.len(), by_site.collect()),
            colors,
            background,
            legend,
            is_plain: false,
        }
    }

    /// A thread's work and waiting look like a rank's. Other spans take turns in hues that are neither.
    fn with_spans(mut self, run: &Run, dark: bool) -> Self {
        if run.span_names.is_empty() {
            return self;
        }
        let background = self.background;
        let mut class = |color, paleness| {
            self.colors.push(shade(color, dark).lerp_to_gamma(background, paleness));
            self.colors.len() as u8 - 1
        };
        let (work, waiting) = (class(palette::COMPUTE, 0.3), class(palette::SYNCHRONIZATION, 0.3));
        let parallel = class(palette::series(7), 0.5);
        let named = [(2, 0.3), (3, 0.3), (6, 0.45), (2, 0.65), (3, 0.65), (6, 0.7)]
            .map(|(series, paleness)| class(palette::series(series), paleness));
        let mut turns = named.into_iter().cycle();
        let spans = run.span_names.iter().filter_map(|name| match name.kind {
            SpanKind::Work | SpanKind::Task => Some(work),
            SpanKind::Barrier | SpanKind::DeviceWait => Some(waiting),
            SpanKind::Parallel => Some(parallel),
            _ => turns.next(),
        });
        let calls = (0..run.sites.len() as u32).map(|site| self.classes.of(SiteId(site)));
        let by_site = calls.chain(spans.map(|class| SiteClasses { waiting: class, rest: class })).collect();
        Self { classes: Classes::new(self.colors.len(), by_site), ..self }
    }

    fn faded_except(mut self, search: &SiteFilter) -> Self {
        let faded: Vec<_> =
            self.colors.iter().map(|color| color.lerp_to_gamma(self.background, 0.8)).collect();
        let offset = faded.len() as u8 - 1;
        let by_site = (0..).zip(&search.matches).map(|(site, &matches)| {
            let SiteClasses { waiting, rest } = self.classes.of(SiteId(site));
            let offset = if matches { 0 } else { offset };
            SiteClasses { waiting: waiting + offset, rest: rest + offset }
        });
        let by_site = by_site.collect();
        self.colors[Classes::COMPUTE] = faded[Classes::COMPUTE];
        self.colors.extend(&faded[1..]);
        Self { classes: Classes::new(self.colors.len(), by_site), is_plain: false, ..self }
    }

    /// Black or white, whichever reads better on a class's color.
    pub fn ink(&self, class: u8) -> Color32 {
        if self.colors[usize::from(class)].intensity() > 0.55 { Color32::BLACK } else { Color32::WHITE }
    }
}
