//! What a sweep is to run, and in which order.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::template::{self, Piece};
use crate::scaling::{MOST_RANKS, Setting};
use crate::{Error, Result};

const MOST_RUNS: usize = crate::limits::STUDY_RUNS.most as usize;

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub command: Vec<String>,
    /// Empty where the command itself settles the count.
    pub ranks: Vec<u32>,
    pub params: Vec<Variable>,
    pub env: Vec<Variable>,
    pub repeats: u32,
    pub weak: bool,
}

/// `NAME=A,B`: a parameter or an environment variable, with the values to try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub values: Vec<String>,
}

/// One run of a sweep.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Job {
    pub ranks: Option<u32>,
    /// Both sorted by name, so that the order of the options does not make another job.
    pub params: Vec<Setting>,
    pub env: Vec<Setting>,
    /// From 1.
    pub repeat: u32,
}

impl FromStr for Variable {
    type Err = String;

    /// A comma belongs to a value after a backslash, within brackets, or where the value is in quotes.
    fn from_str(text: &str) -> Result<Self, String> {
        let (name, list) = text.split_once('=').ok_or("expected NAME=A,B")?;
        if !template::is_name(name) {
            return Err("a name has letters, digits, _ and -, and starts with a letter".into());
        }
        let (mut values, mut value) = (Vec::new(), String::new());
        let (mut depth, mut quote) = (0_u32, None);
        let mut letters = list.chars().peekable();
        while let Some(letter) = letters.next() {
            match letter {
                _ if quote == Some(letter) => quote = None,
                _ if quote.is_some() => value.push(letter),
                '"' | '\'' if value.is_empty() => quote = Some(letter),
                '\\' if letters.next_if_eq(&',').is_some() => value.push(','),
                ',' if depth == 0 => values.push(std::mem::take(&mut value)),
                _ => {
                    depth = (depth + u32::from("{[(".contains(letter)))
                        .saturating_sub(u32::from("}])".contains(letter)));
                    value.push(letter);
                }
            }
        }
        if quote.is_some() || depth > 0 {
            return Err("a quote or a bracket is not closed".into());
        }
        values.push(value);
        Ok(Self { name: name.into(), values })
    }
}

impl Variable {
    /// Those of one name become one, sorted by name, and no value comes twice.
    fn merged(variables: &[Self]) -> Vec<Self> {
        let mut merged = std::collections::BTreeMap::<&str, Vec<String>>::new();
        for variable in variables {
            let values = merged.entry(&variable.name).or_default();
            for value in &variable.values {
                if !values.contains(value) {
                    values.push(value.clone());
                }
            }
        }
        merged.into_iter().map(|(name, values)| Self { name: name.into(), values }).collect()
    }

    fn rises(&self) -> bool {
        let numbers: Option<Vec<f64>> = self.values.iter().map(|value| value.parse().ok()).collect();
        numbers.is_some_and(|numbers| numbers.is_sorted_by(|one, next| one < next))
    }
}

fn counts_threads(name: &str) -> bool {
    name.ends_with("_NUM_THREADS")
        || ["threads", "nthreads", "num_threads"].contains(&name.to_lowercase().as_str())
}

impl Plan {
    /// Every run, in rounds that each hold all configurations once. Every other round runs backwards, so
    /// that a machine which warms up or fills up favors no configuration.
    pub fn jobs(&self) -> Result<Vec<Job>> {
        let configurations = self.configurations().map_err(Error::BadRequest)?;
        let rounds = (1..=self.repeats).flat_map(|repeat| {
            let mut round: Vec<Job> =
                configurations.iter().map(|job| Job { repeat, ..job.clone() }).collect();
            if repeat % 2 == 0 {
                round.reverse();
            }
            round
        });
        Ok(rounds.collect())
    }

    pub fn command_of(&self, job: &Job) -> Result<Vec<String>> {
        let value_of = |name: &str| match name {
            "ranks" => job.ranks.map(|ranks| ranks.to_string()),
            _ => job.settings().find(|setting| setting.name == name).map(|setting| setting.value.clone()),
        };
        self.command.iter().map(|word| template::expand(word, value_of).map_err(Error::BadRequest)).collect()
    }

    /// In a weak study, the parameters that have one rising value for each count go with the counts.
    pub fn paired(&self) -> Vec<String> {
        let Some((counted, counts)) = self.counts().filter(|_| self.weak) else { return Vec::new() };
        let products = self.products();
        let is_multiplied =
            |name: &str| products.iter().any(|factors| factors.len() > 1 && factors.contains(&name));
        let pairs = |param: &Variable| {
            param.values.len() == counts
                && param.rises()
                && !is_multiplied(&param.name)
                && !counts_threads(&param.name)
                && param.name != counted
        };
        Variable::merged(&self.params).into_iter().filter(pairs).map(|param| param.name).collect()
    }

    /// What the study scales over, the ranks or else the threads, and how many values that has.
    fn counts(&self) -> Option<(String, usize)> {
        let threads = [&self.params, &self.env].into_iter().flat_map(|variables| Variable::merged(variables));
        let mut candidates = [self.rank_variable()]
            .into_iter()
            .chain(threads.filter(|variable| counts_threads(&variable.name)));
        candidates
            .find(|variable| variable.values.len() > 1)
            .map(|variable| (variable.name, variable.values.len()))
    }

    fn rank_variable(&self) -> Variable {
        let ranks: std::collections::BTreeSet<&u32> = self.ranks.iter().collect();
        Variable { name: "ranks".into(), values: ranks.into_iter().map(u32::to_string).collect() }
    }

    fn products(&self) -> Vec<Vec<&str>> {
        let factors = |piece| if let Piece::Product(factors) = piece { Some(factors) } else { None };
        self.command.iter().flat_map(|word| template::pieces(word)).filter_map(factors).collect()
    }

    fn check(&self, params: &[Variable], env: &[Variable]) -> Result<(), String> {
        let products = self.products();
        let is_used = |name: &str| products.iter().any(|factors| factors.contains(&name));
        if self.ranks.iter().any(|&ranks| ranks != 1) && !is_used("ranks") {
            return Err(
                "the command has no {ranks}; put it where the count goes, as in: mpirun -n {ranks} ./app"
                    .into(),
            );
        }
        for Variable { name, .. } in params {
            if name == "ranks" || env.iter().any(|variable| variable.name == *name) {
                return Err(format!("--param {name} has a name that is taken; call it something else"));
            }
            if !is_used(name) {
                return Err(format!(
                    "the command has no {{{name}}}, so --param {name} would change nothing; put it in"
                ));
            }
        }
        let grows = products.iter().find(|factors| factors.len() > 1 && factors.contains(&"ranks"));
        match grows.filter(|_| !self.weak) {
            Some(factors) => {
                Err(format!("{{{}}} grows the problem with the ranks; add --weak", factors.join("*")))
            }
            None => Ok(()),
        }
    }

    fn configurations(&self) -> Result<Vec<Job>, String> {
        let (params, env) = (Variable::merged(&self.params), Variable::merged(&self.env));
        self.check(&params, &env)?;
        let (ranks, paired, counted) =
            (self.rank_variable(), self.paired(), self.counts().map(|(name, _)| name));

        // A configuration is a position in the values of each variable; the last one changes fastest.
        let free: Vec<&Variable> =
            params.iter().filter(|param| !paired.contains(&param.name)).chain(&env).chain([&ranks]).collect();
        let lengths = free.iter().map(|variable| variable.values.len().max(1));
        let total = lengths.clone().fold(1_usize, usize::saturating_mul);
        if total.saturating_mul(self.repeats as usize) > MOST_RUNS {
            return Err(format!(
                "that makes more than {MOST_RUNS} runs; sweep fewer values, or lower --repeat"
            ));
        }
        let job = |index: usize| {
            let position = |name: &str| {
                let name =
                    counted.as_deref().filter(|_| paired.iter().any(|param| param == name)).unwrap_or(name);
                let place = free.iter().position(|variable| variable.name == name).unwrap_or(0);
                index / lengths.clone().skip(place + 1).product::<usize>() % free[place].values.len().max(1)
            };
            let settings = |variables: &[Variable]| {
                variables
                    .iter()
                    .map(|Variable { name, values }| Setting::new(name, &values[position(name)]))
                    .collect()
            };
            let count = ranks.values.get(position("ranks")).and_then(|count| count.parse().ok());
            let job = Job { ranks: count, params: settings(&params), env: settings(&env), repeat: 1 };
            self.command_of(&job).map(|_| job).map_err(|error| error.to_string())
        };
        (0..total).map(job).collect()
    }
}

impl Job {
    pub fn settings(&self) -> impl Iterator<Item = &Setting> {
        self.params.iter().chain(&self.env)
    }

    /// The setting that gives the threads of each rank, and their number.
    pub fn threads(&self) -> Option<(&Setting, u32)> {
        let counting = self.settings().filter(|setting| counts_threads(&setting.name));
        let numbered = counting.filter_map(|setting| {
            Some((setting, setting.value.parse().ok().filter(|count| (1..=MOST_RANKS).contains(count))?))
        });
        numbered.min_by_key(|(setting, _)| setting.name != "OMP_NUM_THREADS")
    }

    /// `4 ranks, n=100`.
    pub fn label(&self) -> String {
        let ranks = self.ranks.map(|ranks| Setting::new("", crate::scaling::Unit::Ranks.count(ranks)));
        let label = Setting::label(&ranks.into_iter().chain(self.settings().cloned()).collect::<Vec<_>>());
        if label.is_empty() { "the command".into() } else { label }
    }

    /// `-p4-100-r2`, safe in a file's name.
    pub(super) fn slug(&self) -> String {
        let safe =
            |text: &str| -> String { text.chars().filter(char::is_ascii_alphanumeric).take(12).collect() };
        let settings = self.settings().take(4).map(|setting| format!("-{}", safe(&setting.value)));
        let ranks = self.ranks.map(|ranks| format!("-p{ranks}"));
        ranks.into_iter().chain(settings).chain([format!("-r{}", self.repeat)]).collect()
    }
}
