//! Groups of options that several commands take.

mod selection;
mod topology;

pub use selection::SelectionArgs;
pub use topology::TopologyArgs;
