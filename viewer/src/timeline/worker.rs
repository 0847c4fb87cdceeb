//! A thread that answers the latest question, so that the UI thread never reads a file.

use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use ptrace_analyzer::Result;
use ptrace_analyzer::index::Stop;

/// A job may run this long before a newer question ends it. Otherwise nothing would ever be
/// finished while the user keeps dragging.
const GRACE: Duration = Duration::from_millis(25);

enum Reply<A> {
    Answer(A),
    /// The question with this number has had all its answers.
    Done(u64, Option<String>),
}

pub struct Worker<Q, A> {
    questions: Sender<(u64, Q)>,
    replies: Receiver<Reply<A>>,
    asked: u64,
    done: u64,
    /// Why the last question went unanswered.
    pub failure: Option<String>,
}

impl<Q: Send + 'static, A: Send + 'static> Worker<Q, A> {
    /// `job` may answer several times. The thread sleeps between questions and ends with the worker.
    pub fn spawn(
        ctx: &egui::Context,
        mut job: impl FnMut(Q, &dyn Fn(A), Stop) -> Result<()> + Send + 'static,
    ) -> Self {
        let (questions, inbox) = unbounded::<(u64, Q)>();
        let (outbox, replies) = unbounded();
        let ctx = ctx.clone();
        std::thread::spawn(move || {
            let reply = |reply| {
                outbox.send(reply).ok();
                ctx.request_repaint();
            };
            while let Ok(first) = inbox.recv() {
                let (number, question) = inbox.try_iter().last().unwrap_or(first);
                let started = Instant::now();
                let stop = || !inbox.is_empty() && started.elapsed() > GRACE;
                let outcome = job(question, &|answer| reply(Reply::Answer(answer)), &stop);
                if !stop() {
                    reply(Reply::Done(number, outcome.err().map(|error| error.to_string())));
                }
            }
        });
        Self { questions, replies, asked: 0, done: 0, failure: None }
    }

    pub fn ask(&mut self, question: Q) {
        self.asked += 1;
        self.questions.send((self.asked, question)).ok();
    }

    pub fn answers(&mut self) -> Vec<A> {
        let mut answers = Vec::new();
        for reply in self.replies.try_iter() {
            match reply {
                Reply::Answer(answer) => answers.push(answer),
                Reply::Done(number, failure) => (self.done, self.failure) = (number, failure),
            }
        }
        answers
    }

    /// Whether [`Worker::answers`] has given all that the last question will yield.
    pub fn is_idle(&self) -> bool {
        self.done == self.asked
    }
}
