//! Signals that end or suspend the process. While they are handled here, none of them kills it.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{self, SignalKind};
#[cfg(windows)]
use tokio::signal::windows;
use tokio::sync::{mpsc, oneshot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// Ctrl-C.
    Interrupt,
    /// SIGTERM, or a lost terminal. These can come twice for one cause, so a repeat means nothing.
    Terminate,
}

#[cfg(unix)]
pub struct Signals(unix::Signal, unix::Signal, unix::Signal);
#[cfg(windows)]
pub struct Signals(windows::CtrlC, windows::CtrlBreak, windows::CtrlClose);

impl Signals {
    #[cfg(unix)]
    pub fn listen() -> io::Result<Self> {
        // A write past `ulimit -f` then fails like one to a full disk. The handler outlives its listener.
        drop(unix::signal(SignalKind::from_raw(libc::SIGXFSZ))?);
        let [interrupt, terminate, hang_up] =
            [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(unix::signal);
        Ok(Self(interrupt?, terminate?, hang_up?))
    }

    #[cfg(windows)]
    pub fn listen() -> io::Result<Self> {
        Ok(Self(windows::ctrl_c()?, windows::ctrl_break()?, windows::ctrl_close()?))
    }

    pub async fn next(&mut self) -> Signal {
        let Self(interrupt, terminate, hang_up) = self;
        tokio::select! {
            _ = interrupt.recv() => Signal::Interrupt,
            _ = terminate.recv() => Signal::Terminate,
            _ = hang_up.recv() => Signal::Terminate,
        }
    }
}

/// Gives notice of each Ctrl-Z. The process is suspended once the notice is dropped, or after a
/// second. A handler cannot be removed, so this goes on suspending when nobody listens any more.
pub fn suspensions() -> mpsc::UnboundedReceiver<oneshot::Sender<()>> {
    let (notices, receiver) = mpsc::unbounded_channel();
    #[cfg(unix)]
    if let Ok(mut requests) = unix::signal(SignalKind::from_raw(libc::SIGTSTP)) {
        tokio::spawn(async move {
            while requests.recv().await.is_some() {
                let (notice, dropped) = oneshot::channel();
                drop(notices.send(notice));
                let _ = tokio::time::timeout(std::time::Duration::from_secs(1), dropped).await;
                let _ = signal_hook::low_level::emulate_default_handler(libc::SIGTSTP);
            }
        });
    }
    #[cfg(not(unix))]
    drop(notices);
    receiver
}
