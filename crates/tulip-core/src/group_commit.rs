//! Group commit, for authors of stores and trails.
//!
//! Blocking writes run on a thread of their own, so they work under any executor or none. Whatever
//! is queued when the thread comes free shares one write and one sync. There is no timer, so a lone
//! caller never waits for company.

use std::fmt;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use futures_channel::oneshot;
use parking_lot::Mutex;

/// The most jobs that go into one batch.
pub const MAX_BATCH: usize = 1024;

/// Something that does many jobs for the price of one.
pub trait Batched: Send + 'static {
    /// One caller's work.
    type Job: Send;
    /// What that caller gets back.
    type Output: Send;

    /// Does the jobs in order, and gives one output for each.
    fn run(&mut self, jobs: Vec<Self::Job>) -> Vec<Self::Output>;
}

/// Runs a [`Batched`] back end on its own thread. Dropping it finishes the jobs that are queued.
pub struct GroupCommit<B: Batched> {
    shared: Arc<Shared<B>>,
    queue: mpsc::Sender<Option<Queued<B>>>,
    thread: Option<JoinHandle<()>>,
}

type Queued<B> = (<B as Batched>::Job, oneshot::Sender<<B as Batched>::Output>);

struct Shared<B> {
    backend: Mutex<B>,
    unfinished: AtomicUsize,
}

impl<B: Batched> GroupCommit<B> {
    /// Starts the thread, under this name.
    pub fn spawn(name: &str, backend: B) -> io::Result<Self> {
        let shared =
            Arc::new(Shared { backend: Mutex::new(backend), unfinished: AtomicUsize::new(0) });
        let (queue, queued) = mpsc::channel();
        let thread = thread::Builder::new().name(name.into()).spawn({
            let shared = shared.clone();
            move || shared.serve(&queued)
        })?;
        Ok(Self { shared, queue, thread: Some(thread) })
    }

    /// Queues a job now, whether or not the future is polled. It gives `None` if the thread died.
    pub fn submit(&self, job: B::Job) -> impl Future<Output = Option<B::Output>> + Send + use<B> {
        let (reply, output) = oneshot::channel();
        self.shared.unfinished.fetch_add(1, Ordering::AcqRel);
        // If the thread is gone, `reply` is dropped here and `output` says so.
        drop(self.queue.send(Some((job, reply))));
        async move { output.await.ok() }
    }

    /// Runs `work` on the caller's thread if no job is queued or running. This spares work that
    /// takes microseconds two thread switches, and cannot overtake an earlier job.
    pub fn if_idle<T>(&self, work: impl FnOnce(&mut B) -> T) -> Option<T> {
        if self.shared.unfinished.load(Ordering::Acquire) > 0 {
            return None;
        }
        let mut backend = self.shared.backend.try_lock()?;
        Some(work(&mut backend))
    }
}

impl<B: Batched> Shared<B> {
    /// Runs batches until it is sent `None`.
    fn serve(&self, queued: &mpsc::Receiver<Option<Queued<B>>>) {
        let mut open = true;
        while open && let Ok(Some(first)) = queued.recv() {
            let mut backend = self.backend.lock();
            let others = queued.try_iter().take(MAX_BATCH - 1).map_while(|next| {
                open = next.is_some();
                next
            });
            let (jobs, replies): (Vec<_>, Vec<_>) = [first].into_iter().chain(others).unzip();
            let outputs = backend.run(jobs);
            drop(backend);
            self.unfinished.fetch_sub(replies.len(), Ordering::AcqRel);
            for (reply, output) in replies.into_iter().zip(outputs) {
                drop(reply.send(output));
            }
        }
    }
}

impl<B: Batched> Drop for GroupCommit<B> {
    fn drop(&mut self) {
        drop(self.queue.send(None));
        // Waking a caller can drop the last handle on the thread itself, which cannot join itself.
        let is_other = |thread: &mut JoinHandle<()>| thread.thread().id() != thread::current().id();
        if let Some(thread) = self.thread.take_if(is_other) {
            drop(thread.join());
        }
    }
}

impl<B: Batched> fmt::Debug for GroupCommit<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GroupCommit").finish_non_exhaustive()
    }
}
