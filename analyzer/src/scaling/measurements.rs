//! The runs of a study, whichever source they came from, before they are sorted into series.

use super::profile::Profile;
use super::{Setting, Warning};

#[derive(Clone, Debug, Default)]
pub struct Measurements {
    pub title: String,
    /// What the values measure, as a sentence.
    pub timed: String,
    pub quantity: Quantity,
    /// Whether the source itself says that the study is weak or strong.
    pub weak: Option<bool>,
    /// The setting that the source knows to be the problem's size.
    pub size: Option<String>,
    pub runs: Vec<Measurement>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Quantity {
    #[default]
    Seconds,
    Speedup,
}

#[derive(Clone, Debug)]
pub struct Measurement {
    pub ranks: u32,
    pub threads: Option<u32>,
    pub settings: Vec<Setting>,
    /// Positive and finite.
    pub value: f64,
    pub profile: Option<Profile>,
}

impl Setting {
    pub fn new(name: impl Into<String>, value: impl Into<String>) -> Self {
        Self { name: name.into(), value: value.into() }
    }

    pub(super) fn number(&self) -> Option<f64> {
        self.value.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0)
    }

    /// `n=200, schedule=block`.
    pub fn label(settings: &[Self]) -> String {
        let named = settings.iter().map(|setting| match setting.name.as_str() {
            "" => setting.value.clone(),
            name => format!("{name}={}", setting.value),
        });
        named.collect::<Vec<_>>().join(", ")
    }
}

/// Groups items by a key, in the order in which the keys first appear.
pub fn group_by<T, K: std::hash::Hash + Eq + Clone>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut positions = rustc_hash::FxHashMap::default();
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let position = *positions.entry(key(&item)).or_insert_with_key(|key: &K| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[position].1.push(item);
    }
    groups
}
