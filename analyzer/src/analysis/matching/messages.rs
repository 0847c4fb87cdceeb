//! Pairs sends with receives: on one channel, the n-th send goes to the n-th receive posted.

use rustc_hash::FxHashMap;

use super::lane::Stamp;
use crate::analysis::cues::LaneId;
use crate::analysis::slab::Slab;
use crate::model::{Context, Rank};

pub type MessageId = u32;
const NONE: MessageId = MessageId::MAX;

/// A receiver's first few queues are searched in a list, which is quicker than hashing.
const MOST_LISTED: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Channel {
    pub context: Context,
    pub from: Rank,
    pub to: Rank,
    pub tag: i32,
}

#[derive(Default)]
pub struct Message {
    pub channel: Channel,
    /// These two hold something only once `sent` and `posted` say so.
    pub send: Stamp,
    pub post: Stamp,
    pub bytes: u64,
    pub state: State,
}

#[derive(Clone, Copy, Default)]
pub struct State {
    pub sent: bool,
    pub posted: bool,
    pub synchronous: bool,
    /// Its receive was completed, or let go.
    pub received: bool,
    /// Whether each end lies in the selection.
    pub send_counts: bool,
    pub receive_counts: bool,
    /// The lane that is parked until the other end comes.
    pub watcher: Option<LaneId>,
    /// The requests and calls that refer to it, and its queue.
    holders: u32,
    next: MessageId,
}

/// The messages of a channel that lack a send or a posting, linked in order.
#[derive(Clone, Copy)]
struct Queue {
    /// The first that lacks a send, and the first that lacks a posting.
    first_without: [MessageId; 2],
    last: MessageId,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Send,
    Receive,
    /// Looks at the next receive's message without taking it.
    Probe,
}

#[derive(Clone, Default)]
struct Inbox {
    listed: Vec<(Channel, Queue)>,
    hashed: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub matched: u64,
    pub unmatched_sends: u64,
    pub unmatched_receives: u64,
}

impl Tally {
    #[inline]
    fn add(&mut self, state: &State) {
        match (state.sent, state.received) {
            (true, true) => self.matched += u64::from(state.send_counts),
            (true, false) => self.unmatched_sends += u64::from(state.send_counts),
            (false, _) => self.unmatched_receives += u64::from(state.receive_counts),
        }
    }
}

pub struct Messages {
    pub pool: Slab<Message>,
    inboxes: Vec<Inbox>,
    hashed: FxHashMap<Channel, Queue>,
    tally: Tally,
}

impl Messages {
    pub fn new(ranks: usize) -> Self {
        let inboxes = vec![Inbox::default(); ranks];
        Self { pool: Slab::default(), inboxes, hashed: FxHashMap::default(), tally: Tally::default() }
    }

    /// The message that this end gets, held until [`Self::release`]. If the other rank's record has
    /// ended, the message is not queued, as nothing will come for it.
    #[inline(always)]
    pub fn claim(&mut self, channel: Channel, end: End, partner_ended: bool) -> MessageId {
        let inbox = &mut self.inboxes[channel.to.index()];
        if let Some(at) = inbox.listed.iter().position(|(listed, _)| *listed == channel) {
            let (id, emptied) = inbox.listed[at].1.claim(&mut self.pool, channel, end, partner_ended);
            if emptied {
                inbox.listed.swap_remove(at);
            }
            return id;
        }
        if inbox.hashed > 0
            && let Some(queue) = self.hashed.get_mut(&channel)
        {
            let (id, emptied) = queue.claim(&mut self.pool, channel, end, partner_ended);
            if emptied {
                self.hashed.remove(&channel);
                inbox.hashed -= 1;
            }
            return id;
        }
        let mut queue = Queue { first_without: [NONE; 2], last: NONE };
        let (id, emptied) = queue.claim(&mut self.pool, channel, end, partner_ended);
        if emptied {
            return id;
        }
        if inbox.listed.len() < MOST_LISTED {
            inbox.listed.push((channel, queue));
        } else {
            self.hashed.insert(channel, queue);
            inbox.hashed += 1;
        }
        id
    }

    #[inline]
    pub fn release(&mut self, id: MessageId) {
        let state = &mut self.pool[id].state;
        state.holders -= 1;
        if state.holders == 0 {
            self.tally.add(state);
            self.pool.give_back(id);
        }
    }

    fn in_flight(&self) -> impl Iterator<Item = &State> {
        self.pool.slots().iter().map(|message| &message.state).filter(|state| state.holders > 0)
    }

    pub fn any_counted_in_flight(&self) -> bool {
        self.in_flight().any(|state| state.send_counts && !state.received)
    }

    pub fn tally(&self) -> Tally {
        let mut tally = self.tally;
        self.in_flight().for_each(|state| tally.add(state));
        tally
    }
}

impl Queue {
    /// Also says whether the queue is empty now.
    #[inline(always)]
    fn claim(
        &mut self,
        pool: &mut Slab<Message>,
        channel: Channel,
        end: End,
        partner_ended: bool,
    ) -> (MessageId, bool) {
        let own = usize::from(end != End::Send);
        let mut id = self.first_without[own];
        if id == NONE {
            id = pool.take();
            let message = &mut pool[id];
            message.channel = channel;
            message.state = State { holders: 1, next: NONE, ..State::default() };
            if partner_ended {
                return (id, self.first_without[1 - own] == NONE);
            }
            match self.first_without[1 - own] {
                NONE => self.first_without[1 - own] = id,
                _ => pool[self.last].state.next = id,
            }
            (self.first_without[own], self.last) = (id, id);
        }
        let state = &mut pool[id].state;
        // The end that comes second inherits the queue's hold.
        let second = [state.posted, state.sent][own] && end != End::Probe;
        state.holders += u32::from(!second);
        if end != End::Probe {
            self.first_without[own] = state.next;
        }
        (id, self.first_without == [NONE; 2])
    }
}
