//! The tracer's own calls to MPI and OpenCL, whose functions return 0 when they succeed.

use super::Symbol;
use crate::frame::Frame;

/// What can be passed to them.
pub trait Word {
    fn word(self) -> usize;
}

impl Word for usize {
    fn word(self) -> usize {
        self
    }
}

impl Word for i32 {
    fn word(self) -> usize {
        self as usize
    }
}

impl<T: ?Sized> Word for &mut T {
    fn word(self) -> usize {
        std::ptr::from_mut(self).cast::<u8>() as usize
    }
}

impl Symbol {
    pub fn call(&self, arguments: &[usize]) -> Option<()> {
        (Frame::with(arguments, |frame| frame.forward(self.address())) as i32 == 0).then_some(())
    }
}
