//! What to fix, and what fixing it would save.

use serde::{Deserialize, Serialize};

use super::Instance;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub title: String,
    pub evidence: String,
    pub advice: String,
    /// The elapsed time that replay says the remedy would save.
    pub gain_s: f64,
    /// The label of the site to look at.
    pub site: Option<String>,
    pub worst: Option<Instance>,
}
