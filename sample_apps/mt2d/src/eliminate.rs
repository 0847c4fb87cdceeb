//! Solves the block tridiagonal system by elimination from the bottom up, in O(rows x columns³).
//!
//! With u_i the values on node row i, and u_0 = 1, each row of cells i gives u_(i+1) = -G_i u_i.

use num_complex::Complex64;

use crate::elements::Equation;

pub type Matrix = nalgebra::DMatrix<Complex64>;

/// The field on the surface nodes and on the row of nodes below them, each as one column.
pub fn surface_fields(equation: &Equation) -> [Matrix; 2] {
    // What everything below a row of nodes adds to that row's own block.
    let mut from_below = equation.bottom().dense();
    let mut steps_down = Vec::new();
    for index in (0..equation.rows()).rev() {
        let row = equation.row(index);
        let within = row.within.dense();
        let step = solve_block(from_below + &within, row.across.dense());
        from_below = within - row.across.times(&step);
        if index <= equation.surface() {
            steps_down.push(step);
        }
    }
    let top = Matrix::repeat(from_below.nrows(), 1, Complex64::ONE);
    steps_down.iter().rev().fold([top.clone(), top], |[_, upper], step| {
        let lower = -(step * &upper);
        [upper, lower]
    })
}

/// Dense LU with partial pivoting. A singular block gives NaN, which is refused on output.
pub fn solve_block(block: Matrix, mut right_sides: Matrix) -> Matrix {
    if !block.lu().solve_mut(&mut right_sides) {
        right_sides.fill(f64::NAN.into());
    }
    right_sides
}
