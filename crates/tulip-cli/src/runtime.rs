//! The runtime of the commands that talk to servers, and how they end.

use tulip::State;

use crate::failure::Result;

/// One thread does the work: it only passes messages on, and switching threads costs more.
pub(crate) fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A read of standard input cannot be interrupted, so it is not waited for.
    runtime.shutdown_background();
    result
}

/// Ready once the process is asked to end.
#[cfg(unix)]
pub(crate) fn interrupted() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let (mut terminate, mut hangup) =
        (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

/// Ready once the process is asked to end.
#[cfg(not(unix))]
pub(crate) fn interrupted() -> Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

/// Waits for what abandoned calls have queued, so that they show as in doubt at once.
pub(crate) async fn flush(state: &State) {
    drop(state.store().get("flush").await);
    drop(state.trail().anchor().await);
}
