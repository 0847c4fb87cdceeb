//! Apparent resistivity and phase at the stations, and their CSV.

use std::io::Write;

use anyhow::{Context, Result, ensure};

use crate::elements::Equation;
use crate::eliminate::{self, Matrix};
use crate::model::{Mode, Model, Task};

/// Apparent resistivity in ohm metres and phase in degrees; an array, so that MPI can send it as it is.
pub type Response = [f64; 2];

/// One task's response at each station.
pub fn solve(model: &Model, task: Task) -> Vec<Response> {
    let equation = Equation::new(model, task);
    let [surface, below] = eliminate::surface_fields(&equation);

    // The first earth row's residual gives -∂u/∂z to second order; a difference would be some 3% off.
    let top = equation.row(equation.surface());
    let residual: Matrix = top.within.times(&surface) + top.across.times(&below);
    let gradient = eliminate::solve_block(equation.surface_mass().dense(), residual);

    let resistivity = &model.earth[0].resistivity;
    let respond = |node: usize| {
        let (field, gradient) = (surface[(node, 0)], gradient[(node, 0)]);
        let impedance = match task.mode {
            Mode::Te => equation.i_omega_mu * field / gradient,
            Mode::Tm => resistivity[node.min(resistivity.len() - 1)] * gradient / field,
        };
        [impedance.norm_sqr() / equation.i_omega_mu.im, impedance.arg().to_degrees()]
    };
    model.stations.iter().map(|station| respond(station.node)).collect()
}

/// Writes `responses`, which are ordered by task and then by station, with every digit.
pub fn write_csv(model: &Model, responses: &[Response], mut output: impl Write) -> Result<()> {
    ensure!(
        responses.as_flattened().iter().all(|value| value.is_finite()),
        "the solution overflowed; check that the model is in hertz, metres and ohm metres"
    );
    let mut write = || {
        writeln!(output, "mode,frequency_hz,y_m,apparent_resistivity_ohm_m,phase_deg")?;
        for (task, responses) in model.tasks.iter().zip(responses.chunks(model.stations.len())) {
            let mode = if task.mode == Mode::Te { "TE" } else { "TM" };
            for (station, [resistivity, phase]) in model.stations.iter().zip(responses) {
                writeln!(output, "{mode},{},{},{resistivity},{phase}", task.frequency, station.y)?;
            }
        }
        output.flush()
    };
    write().context("cannot write the responses")
}
