//! Numbers the requests in flight, so that the analyses can keep them in an array.

use crate::model::RequestId;

#[derive(Default)]
pub struct RequestIds {
    unused: Vec<RequestId>,
    count: u32,
}

impl RequestIds {
    #[inline]
    pub fn take(&mut self) -> RequestId {
        self.unused.pop().unwrap_or_else(|| {
            self.count += 1;
            RequestId(self.count - 1)
        })
    }

    #[inline]
    pub fn give_back(&mut self, id: RequestId) {
        self.unused.push(id);
    }

    /// An id for a request that ends in the call that starts it.
    #[inline]
    pub fn borrow(&mut self) -> RequestId {
        let id = self.take();
        self.give_back(id);
        id
    }
}
