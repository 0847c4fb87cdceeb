//! Symmetric tridiagonal matrices over one row of nodes.

use num_complex::Complex64;

use crate::eliminate::Matrix;

pub struct Tridiagonal {
    diagonal: Vec<Complex64>,
    beside: Vec<Complex64>,
}

impl Tridiagonal {
    /// Each cell gives what it adds to the diagonal at both of its nodes, and the entry between them.
    pub fn assemble(cells: impl Iterator<Item = (Complex64, Complex64)>) -> Self {
        let (mut diagonal, mut beside) = (vec![Complex64::ZERO], Vec::new());
        for (left, (own, between)) in cells.enumerate() {
            diagonal[left] += own;
            diagonal.push(own);
            beside.push(between);
        }
        Self { diagonal, beside }
    }

    pub fn nodes(&self) -> usize {
        self.diagonal.len()
    }

    pub fn dense(&self) -> Matrix {
        self.times(&Matrix::identity(self.nodes(), self.nodes()))
    }

    pub fn times(&self, other: &Matrix) -> Matrix {
        let mut product =
            Matrix::from_fn(self.nodes(), other.ncols(), |i, j| self.diagonal[i] * other[(i, j)]);
        for j in 0..other.ncols() {
            for (i, between) in self.beside.iter().enumerate() {
                product[(i, j)] += between * other[(i + 1, j)];
                product[(i + 1, j)] += between * other[(i, j)];
            }
        }
        product
    }
}
