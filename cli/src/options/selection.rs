//! The options that narrow a command to part of a run.

use std::path::Path;

use ptrace_analyzer::analysis::Selection;
use ptrace_analyzer::index;
use ptrace_analyzer::model::Rank;
use ptrace_analyzer::present::units;
use ptrace_analyzer::summary::Summary;

use crate::progress;

/// Far more than any job has; it keeps a mistyped range from filling the memory.
const MOST_RANKS: usize = 1 << 24;

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Part of the run")]
pub struct SelectionArgs {
    /// Start this long after MPI_Init, such as 1.5s or 200ms
    #[arg(long, value_name = "TIME", value_parser = units::parse_time, allow_hyphen_values = true)]
    from: Option<f64>,
    /// End this long after MPI_Init
    #[arg(long, value_name = "TIME", value_parser = units::parse_time, allow_hyphen_values = true)]
    to: Option<f64>,
    /// Only these ranks, such as 0-3,8
    #[arg(long, value_name = "LIST", value_parser = parse_ranks)]
    ranks: Option<RankList>,
}

#[derive(Clone, Debug, PartialEq)]
struct RankList(Vec<Rank>);

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        Selection { from_s: self.from, to_s: self.to, ranks: self.ranks.clone().map(|list| list.0) }
    }

    pub fn is_everything(&self) -> bool {
        self.selection() == Selection::default()
    }

    pub fn summarize(&self, trace: &Path) -> ptrace_analyzer::Result<Summary> {
        if ptrace_analyzer::scaling::is_study(trace) {
            let problem = "this is a scaling study, not one run's trace; `ptrace-run scaling` reads it";
            return Err(ptrace_analyzer::Error::bad_input(trace, problem));
        }
        progress::with_bar("Analyzing", |progress| {
            Ok(index::summarize_part(trace, &self.selection(), progress)?.1)
        })
    }
}

fn parse_ranks(text: &str) -> Result<RankList, String> {
    let mut ranks = Vec::new();
    for item in text.split(',') {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        let range = match (first.trim().parse::<u32>(), last.trim().parse::<u32>()) {
            (Ok(first), Ok(last)) if first <= last => first..=last,
            _ => return Err("expected ranks and rising ranges, such as 0-3,8".into()),
        };
        if ranks.len() + (range.end() - range.start()) as usize >= MOST_RANKS {
            return Err(format!("at most {} ranks can be listed", units::count(MOST_RANKS as u64)));
        }
        ranks.extend(range.map(Rank));
    }
    ranks.sort_unstable();
    ranks.dedup();
    Ok(RankList(ranks))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rank_lists() {
        assert_eq!(parse_ranks("8, 1-3,2"), Ok(RankList([1, 2, 3, 8].map(Rank).into())));
        for text in ["", "3-1", "-1", "1,,2", "all", "0-4294967295"] {
            assert!(parse_ranks(text).is_err(), "{text}");
        }
    }
}
