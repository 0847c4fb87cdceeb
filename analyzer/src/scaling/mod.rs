//! Scaling studies: speedup, efficiency, the laws that fit them, and what the rest is lost to.

mod result;

pub use result::*;
