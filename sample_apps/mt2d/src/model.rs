//! The model file, and the checked mesh that it describes. y runs across strike and z down, in metres.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// A task holds a dense matrix of columns x columns for each row of air: 1 GB at these limits.
const MAX_COLUMNS: usize = 600;
const MAX_AIR_ROWS: usize = 180;
const MAX_EARTH_ROWS: usize = 2_000;
const MAX_FREQUENCIES: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Mode {
    /// The electric field lies along strike; the air is part of the domain.
    Te,
    /// The magnetic field lies along strike.
    Tm,
}

#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub mode: Mode,
    pub frequency: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Station {
    pub y: f64,
    pub node: usize,
}

#[derive(Debug)]
pub struct Model {
    pub widths: Vec<f64>,
    /// From the top of the air down to the surface.
    pub air_heights: Vec<f64>,
    /// From the surface down.
    pub earth: Vec<EarthRow>,
    pub stations: Vec<Station>,
    /// Every frequency in the first mode, then in the second.
    pub tasks: Vec<Task>,
}

#[derive(Debug)]
pub struct EarthRow {
    pub height: f64,
    pub resistivity: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelFile {
    frequencies: Vec<f64>,
    stations: Vec<f64>,
    modes: Option<Vec<Mode>>,
    resistivity: f64,
    #[serde(default)]
    body: Vec<Body>,
    mesh: Mesh,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Body {
    resistivity: f64,
    y: Option<[f64; 2]>,
    z: [f64; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Mesh {
    y: Vec<f64>,
    #[serde(default)]
    mirror: bool,
    z: Vec<f64>,
    air: Vec<f64>,
    refine: Option<usize>,
}

impl Model {
    pub fn parse(text: &str) -> Result<Self> {
        let file: ModelFile = toml::from_str(text)?;
        let Mesh { mut y, mirror, z, air, refine } = file.mesh;
        let refine = refine.unwrap_or(1);
        ensure!(refine > 0, "mesh.refine must be at least 1");
        if mirror {
            ensure!(y.first() == Some(&0.0), "a mirrored mesh.y must start at 0");
            y = y[1..].iter().rev().map(|y| -y).chain(y.iter().copied()).collect();
        }
        let y = Axis::new("mesh.y", y, refine, MAX_COLUMNS)?;
        let z = Axis::new("mesh.z", z, refine, MAX_EARTH_ROWS)?;
        let air = Axis::new("mesh.air", air, refine, MAX_AIR_ROWS)?;
        ensure!(z.lines[0] == 0.0 && air.lines[0] == 0.0, "mesh.z and mesh.air must start at the surface, 0");

        let widths: Vec<f64> = y.cell_sizes().collect();
        let host = vec![positive("resistivity", file.resistivity)?; widths.len()];
        let mut earth: Vec<_> =
            z.cell_sizes().map(|height| EarthRow { height, resistivity: host.clone() }).collect();
        for (number, body) in (1..).zip(&file.body) {
            body.paint(&mut earth, &y, &z).with_context(|| format!("body {number}"))?;
        }

        let modes = file.modes.unwrap_or(vec![Mode::Te, Mode::Tm]);
        ensure!(
            matches!(modes[..], [_] | [Mode::Te, Mode::Tm] | [Mode::Tm, Mode::Te]),
            "modes must name TE, TM or both"
        );
        ensure!(
            (1..=MAX_FREQUENCIES).contains(&file.frequencies.len()),
            "give 1 to {MAX_FREQUENCIES} frequencies"
        );
        let mut tasks = Vec::new();
        for &mode in &modes {
            for &frequency in &file.frequencies {
                tasks.push(Task { mode, frequency: positive("a frequency", frequency)? });
            }
        }

        ensure!(
            (1..=y.lines.len()).contains(&file.stations.len()),
            "give at least one station, and at most one for each line of mesh.y"
        );
        let mut stations = Vec::new();
        for position in file.stations {
            let node = y.node_at(position).context("station")?;
            let surface = &earth[0].resistivity;
            let on_contact = (1..surface.len()).contains(&node) && surface[node - 1] != surface[node];
            ensure!(
                !(on_contact && modes.contains(&Mode::Tm)),
                "the station at {position} lies on a surface contact, where TM has two values; move it to one side"
            );
            stations.push(Station { y: position, node });
        }
        Ok(Self { widths, air_heights: air.cell_sizes().rev().collect(), earth, stations, tasks })
    }
}

impl Body {
    fn paint(&self, earth: &mut [EarthRow], y: &Axis, z: &Axis) -> Result<()> {
        let resistivity = positive("resistivity", self.resistivity)?;
        let columns = self.y.map_or(Ok(0..earth[0].resistivity.len()), |edges| y.cells_between(edges))?;
        for row in &mut earth[z.cells_between(self.z)?] {
            row.resistivity[columns.clone()].fill(resistivity);
        }
        Ok(())
    }
}

/// Mesh lines in one direction, each cell between them split into `refine` equal parts.
struct Axis {
    name: &'static str,
    lines: Vec<f64>,
    refine: usize,
}

impl Axis {
    fn new(name: &'static str, lines: Vec<f64>, refine: usize, max_cells: usize) -> Result<Self> {
        ensure!(lines.len() >= 2, "{name} needs at least two lines");
        for pair in lines.windows(2) {
            let size = pair[1] - pair[0];
            ensure!(
                size.is_finite() && size > 0.0,
                "{name} must be finite and ascend, but {} follows {}",
                pair[1],
                pair[0]
            );
        }
        let cells = (lines.len() - 1).saturating_mul(refine);
        ensure!(
            cells <= max_cells,
            "{name} gives {cells} cells and the limit is {max_cells}; use fewer lines or a lower mesh.refine"
        );
        Ok(Self { name, lines, refine })
    }

    fn cell_sizes(&self) -> impl DoubleEndedIterator<Item = f64> {
        let sizes = self.lines.windows(2).map(|pair| (pair[1] - pair[0]) / self.refine as f64);
        sizes.flat_map(|size| std::iter::repeat_n(size, self.refine))
    }

    fn node_at(&self, position: f64) -> Result<usize> {
        let line = self.lines.iter().position(|&line| line == position);
        Ok(self.refine
            * line.with_context(|| format!("{position} is not a line of {}; add it there", self.name))?)
    }

    fn cells_between(&self, [from, to]: [f64; 2]) -> Result<std::ops::Range<usize>> {
        ensure!(from < to, "its edges must ascend, but {to} follows {from}");
        Ok(self.node_at(from)?..self.node_at(to)?)
    }
}

fn positive(name: &str, value: f64) -> Result<f64> {
    ensure!(value.is_finite() && value > 0.0, "{name} must be positive and finite, not {value}");
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMALL: &str = "
        frequencies = [1]
        stations = [0]
        resistivity = 100
        body = [{ resistivity = 5, y = [-10, 10], z = [0, 20] }]
        mesh = { y = [0, 10, 50], mirror = true, z = [0, 20, 60], air = [0, 30, 130], refine = 2 }";

    #[test]
    fn mirrors_refines_and_paints() {
        let model = Model::parse(SMALL).unwrap();
        assert_eq!(model.widths, [20.0, 20.0, 5.0, 5.0, 5.0, 5.0, 20.0, 20.0]);
        assert_eq!(model.air_heights, [50.0, 50.0, 15.0, 15.0]);
        assert_eq!(model.earth[1].resistivity, [100.0, 100.0, 5.0, 5.0, 5.0, 5.0, 100.0, 100.0]);
        assert_eq!(model.earth[2].resistivity, [100.0; 8]);
        assert_eq!(model.stations[0].node, 4);
    }

    #[test]
    fn names_what_is_wrong_with_a_bad_model() {
        for (good, bad, complaint) in [
            ("frequencies = [1]", "frequencies = [0]", "a frequency must be positive"),
            ("frequencies = [1]", "frequencies = [inf]", "a frequency must be positive"),
            ("frequencies = [1]", "frequencies = []", "give 1 to 10000 frequencies"),
            ("frequencies = [1]", "frequency = [1]", "unknown field `frequency`"),
            ("frequencies = [1]", "frequencies = [1]\nmodes = ['TE', 'TE']", "modes must name"),
            ("resistivity = 100", "resistivity = nan", "resistivity must be positive"),
            ("resistivity = 5", "resistivity = -5", "body 1: resistivity must be positive"),
            ("z = [0, 20]", "z = [0, 25]", "body 1: 25 is not a line of mesh.z"),
            ("y = [-10, 10]", "y = [10, -10]", "body 1: its edges must ascend"),
            ("stations = [0]", "stations = [3]", "station: 3 is not a line of mesh.y"),
            ("stations = [0]", "stations = [10]", "surface contact"),
            ("stations = [0]", "stations = []", "at least one station"),
            ("[0, 10, 50]", "[]", "must start at 0"),
            ("[0, 20, 60]", "[0, 20, 20]", "mesh.z must be finite and ascend"),
            ("[0, 20, 60]", "[0, 20, inf]", "mesh.z must be finite and ascend"),
            ("[0, 30, 130]", "[30, 130]", "must start at the surface"),
            ("[0, 30, 130]", "[0]", "mesh.air needs at least two lines"),
            ("refine = 2", "refine = 0", "at least 1"),
            ("refine = 2", "refine = 9000000000000000000", "the limit is 600"),
        ] {
            let error = format!("{:#}", Model::parse(&SMALL.replace(good, bad)).unwrap_err());
            assert!(error.contains(complaint), "{bad}: {error}");
        }
    }
}
