//! Reads Slurm's `topology.conf`: a line for each switch, with its hosts and the switches below it.

use super::hostlist;
use crate::limits::{self, Budget};
use crate::wording::text::shortened;
use crate::wording::units::parse_bandwidth;

const FORM: &str = "SwitchName=NAME Nodes=LIST Switches=LIST LinkSpeed=SPEED";
/// Beyond this, ratios of speeds and the bounds would leave the range of numbers.
const PLAUSIBLE: std::ops::RangeInclusive<f64> = 1e-6..=1e18;

/// Of the links from a switch to what it lists.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Speed {
    #[default]
    Unstated,
    /// A bare number, which has no unit in Slurm.
    Relative(f64),
    BytesPerSecond(f64),
}

#[derive(Debug, Default)]
pub struct Switch {
    pub line: usize,
    pub name: String,
    pub hosts: Vec<String>,
    pub switches: Vec<String>,
    pub speed: Speed,
}

pub fn parse(text: &str) -> Result<Vec<Switch>, String> {
    let (mut switches, mut room, mut statement) =
        (Vec::new(), Budget::new(limits::TOPOLOGY_NAMES), String::new());
    let lines = text.trim_start_matches('\u{feff}').lines().chain([""]);
    for (line, content) in (1..).zip(lines) {
        let content = content.split('#').next().unwrap_or_default().trim_end();
        statement += content.trim_end_matches('\\');
        if content.ends_with('\\') {
            continue;
        }
        let statement = std::mem::take(&mut statement);
        if statement.trim().is_empty() {
            continue;
        }
        let switch = switch(&statement, &mut room);
        switches.push(Switch {
            line,
            ..switch.map_err(|problem| format!("line {line}: {}", shortened(&problem, 300)))?
        });
    }
    if switches.is_empty() {
        Err(format!("it lists no switch; each needs a line {FORM}"))
    } else {
        Ok(switches)
    }
}

fn switch(statement: &str, room: &mut Budget) -> Result<Switch, String> {
    // Spaces may stand around `=` and after a comma.
    let tight = |text: &str, joint| text.split(joint).map(str::trim).collect::<Vec<_>>().join(joint);
    let statement = tight(&tight(statement, "="), ",");
    let (mut switch, mut seen) = (Switch::default(), Vec::new());
    for word in statement.split_whitespace() {
        let unexpected = || format!("\"{}\" is not part of {FORM}", shortened(word, 40));
        let (key, value) =
            word.split_once('=').filter(|(_, value)| !value.contains('=')).ok_or_else(unexpected)?;
        let (key, value) = (key.to_lowercase(), value.trim_matches('"'));
        if seen.contains(&key) {
            return Err(format!("\"{word}\" repeats a key; give each switch a line of its own"));
        }
        let mut names = || hostlist::expand(value, room);
        match key.as_str() {
            "switchname" => switch.name = value.into(),
            "nodes" => switch.hosts = names()?,
            "switches" => switch.switches = names()?,
            "linkspeed" => switch.speed = speed(value)?,
            _ => return Err(unexpected()),
        }
        seen.push(key);
    }
    limits::TOPOLOGY_NAME.check(switch.name.len())?;
    if switch.name.is_empty() { Err(format!("the switch has no name; write {FORM}")) } else { Ok(switch) }
}

fn speed(text: &str) -> Result<Speed, String> {
    let speed = parse_bandwidth(text).map_err(|problem| format!("LinkSpeed={text}: {problem}"))?;
    if !PLAUSIBLE.contains(&speed) {
        return Err(format!("LinkSpeed={text} is too large or too small to be real"));
    }
    Ok(if text.parse::<f64>().is_ok() { Speed::Relative(speed) } else { Speed::BytesPerSecond(speed) })
}
