//! Which thread does a job.

use std::thread::{self, ThreadId};

use tulip_core::group_commit::{Batched, GroupCommit, with_blocking};

struct Where {
    runs_anywhere: bool,
}

impl Batched for Where {
    type Job = ();
    type Output = ThreadId;

    fn run(&mut self, jobs: Vec<()>) -> Vec<ThreadId> {
        vec![thread::current().id(); jobs.len()]
    }

    fn runs_anywhere(&self) -> bool {
        self.runs_anywhere
    }
}

#[test]
fn a_caller_does_its_own_job_only_if_it_may_block_and_the_back_end_allows() {
    let is_own = |runs_anywhere| {
        let backend = GroupCommit::spawn("where", Where { runs_anywhere }).unwrap();
        pollster::block_on(backend.submit(())).unwrap() == thread::current().id()
    };
    assert!(with_blocking(true, || is_own(true)));
    assert!(!with_blocking(true, || is_own(false)));
    assert!(!with_blocking(true, || with_blocking(false, || is_own(true))));
    assert!(!is_own(true));
}
