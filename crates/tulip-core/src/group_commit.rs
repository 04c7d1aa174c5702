//! Group commit, for authors of stores and trails.
//!
//! Blocking writes run on a thread of their own, so they work under any executor or none. Whatever
//! is queued when the thread comes free shares one write and one sync. There is no timer, so a lone
//! caller never waits for company.

use std::cell::Cell;
use std::fmt;
use std::io;
use std::ops::DerefMut;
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

    /// Does one job on its caller's thread if that waits for no lock, disk or network, and otherwise
    /// gives it back. Switching threads twice can cost more than such a job does.
    fn run_at_once(&mut self, job: Self::Job) -> Result<Self::Output, Self::Job> {
        Err(job)
    }

    /// Whether [`run`](Self::run) works on any thread, as it does if it needs no async runtime.
    fn runs_anywhere(&self) -> bool {
        false
    }
}

thread_local! {
    static MAY_BLOCK: Cell<bool> = const { Cell::new(false) };
}

/// Does `work`, saying whether this thread has nothing else to do while it waits for a job.
///
/// If so, a lone caller does its own syncs, which saves waking a thread and being woken.
pub fn with_blocking<T>(may_block: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            MAY_BLOCK.set(self.0);
        }
    }
    let _restore = Restore(MAY_BLOCK.replace(may_block));
    work()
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
    /// Counts down the batches of one job that must pass before callers count as alone again.
    company: AtomicUsize,
}

impl<B: Batched> GroupCommit<B> {
    /// Starts the thread, under this name.
    pub fn spawn(name: &str, backend: B) -> io::Result<Self> {
        let shared = Arc::new(Shared {
            backend: Mutex::new(backend),
            unfinished: AtomicUsize::new(0),
            company: AtomicUsize::new(0),
        });
        let (queue, queued) = mpsc::channel();
        let thread = thread::Builder::new().name(name.into()).spawn({
            let shared = shared.clone();
            move || shared.serve(&queued)
        })?;
        Ok(Self { shared, queue, thread: Some(thread) })
    }

    /// Does or queues a job now, whether or not the future is polled. It gives `None` if the thread
    /// has died.
    pub fn submit(&self, job: B::Job) -> impl Future<Output = Option<B::Output>> + Send + use<B> {
        let (reply, output) = oneshot::channel();
        // Callers who have company gain more from sharing a batch.
        let done = match self.idle().filter(|_| self.shared.company.load(Ordering::Relaxed) == 0) {
            Some(mut backend) if MAY_BLOCK.get() && backend.runs_anywhere() => {
                Ok(backend.run(vec![job]).pop())
            }
            Some(mut backend) => backend.run_at_once(job).map(Some),
            None => Err(job),
        };
        match done {
            Ok(done) => drop(done.map(|done| reply.send(done))),
            Err(job) => {
                self.shared.unfinished.fetch_add(1, Ordering::AcqRel);
                // If the thread is gone, `reply` is dropped here and `output` says so.
                drop(self.queue.send(Some((job, reply))));
            }
        }
        async move { output.await.ok() }
    }

    /// The back end, for work that takes microseconds, if no job is queued or running. Such work
    /// therefore cannot overtake an earlier job.
    pub fn idle(&self) -> Option<impl DerefMut<Target = B>> {
        let is_idle = self.shared.unfinished.load(Ordering::Acquire) == 0;
        is_idle.then(|| self.shared.backend.try_lock())?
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
            let company = self.company.load(Ordering::Relaxed).saturating_sub(1);
            self.company.store(if jobs.len() > 1 { 4 } else { company }, Ordering::Relaxed);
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
