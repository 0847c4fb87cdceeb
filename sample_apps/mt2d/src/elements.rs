//! Bilinear finite elements for div(τ grad u) = λu, assembled one row of cells at a time.
//!
//! | mode | u  | τ | λ                        | domain        |
//! |------|----|---|--------------------------|---------------|
//! | TE   | Ex | 1 | iωμ/ρ in earth, 0 in air | air and earth |
//! | TM   | Hx | ρ | iωμ                      | earth only    |
//!
//! The time factor is exp(+iωt). The matrices are complex symmetric, not Hermitian.

use std::f64::consts::PI;

use num_complex::Complex64;

use crate::model::{Mode, Model, Task};
use crate::tridiagonal::Tridiagonal;

const PERMEABILITY: f64 = 4e-7 * PI;

/// One task's equation on the mesh. Rows of cells count from the top of its domain.
pub struct Equation<'a> {
    model: &'a Model,
    mode: Mode,
    air_heights: &'a [f64],
    pub i_omega_mu: Complex64,
}

/// What one row of cells adds to the system.
pub struct RowMatrices {
    /// Couples the nodes of its upper edge with each other, and likewise those of its lower edge.
    pub within: Tridiagonal,
    /// Couples its upper edge with its lower one.
    pub across: Tridiagonal,
}

impl<'a> Equation<'a> {
    pub fn new(model: &'a Model, task: Task) -> Self {
        let air_heights = if task.mode == Mode::Te { &model.air_heights[..] } else { &[] };
        let i_omega_mu = Complex64::new(0.0, 2.0 * PI * task.frequency * PERMEABILITY);
        Self { model, mode: task.mode, air_heights, i_omega_mu }
    }

    /// The first row of earth.
    pub fn surface(&self) -> usize {
        self.air_heights.len()
    }

    pub fn rows(&self) -> usize {
        self.surface() + self.model.earth.len()
    }

    pub fn row(&self, row: usize) -> RowMatrices {
        let height = self
            .air_heights
            .get(row)
            .copied()
            .unwrap_or_else(|| self.model.earth[row - self.surface()].height);
        let terms = |column| {
            let (width, (tau, lambda)) = (self.model.widths[column], self.coefficients(row, column));
            (tau * height / width, tau * width / height, lambda * width * height)
        };
        let cells = || (0..self.model.widths.len()).map(terms);
        RowMatrices {
            within: Tridiagonal::assemble(
                cells().map(|(p, q, w)| (p / 3.0 + q / 3.0 + w / 9.0, -p / 3.0 + q / 6.0 + w / 18.0)),
            ),
            across: Tridiagonal::assemble(
                cells().map(|(p, q, w)| (p / 6.0 - q / 3.0 + w / 18.0, -p / 6.0 - q / 6.0 + w / 36.0)),
            ),
        }
    }

    /// The condition ∂u/∂z + ku = 0 at the bottom, which continues the last row as a half-space.
    pub fn bottom(&self) -> Tridiagonal {
        self.edge_mass(self.rows() - 1, |tau, lambda| (lambda / tau).sqrt())
    }

    /// Turns values at the surface nodes into their integrals, weighted by τ.
    pub fn surface_mass(&self) -> Tridiagonal {
        self.edge_mass(self.surface(), |_, _| Complex64::ONE)
    }

    fn edge_mass(&self, row: usize, factor: impl Fn(f64, Complex64) -> Complex64) -> Tridiagonal {
        Tridiagonal::assemble(self.model.widths.iter().enumerate().map(|(column, width)| {
            let (tau, lambda) = self.coefficients(row, column);
            let weight = tau * width * factor(tau, lambda);
            (weight / 3.0, weight / 6.0)
        }))
    }

    /// A cell's τ and λ.
    fn coefficients(&self, row: usize, column: usize) -> (f64, Complex64) {
        let Some(depth) = row.checked_sub(self.surface()) else { return (1.0, Complex64::ZERO) };
        let resistivity = self.model.earth[depth].resistivity[column];
        match self.mode {
            Mode::Te => (1.0, self.i_omega_mu / resistivity),
            Mode::Tm => (resistivity, self.i_omega_mu),
        }
    }
}
