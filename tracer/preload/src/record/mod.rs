//! What each thread keeps, and how a call is written into its stream.

mod call;
mod fold;
mod site;
mod stream;
mod thread;

pub use call::{Call, Record};
pub use fold::time_next_polls;
pub use site::Site;
pub use stream::Stream;
pub use thread::{Lane, Phase, Thread, forget_types};
