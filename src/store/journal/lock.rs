//! A run's lock file, which says whether a process is working on the run, and which one.
//!
//! The file holds the process's id, and its modification time is a heartbeat.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    sync::{
        Arc,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, SystemTime},
};

use crate::model::Holder;
use crate::store::files::create_private;

const TRIES: usize = 4;
const PAUSE: Duration = Duration::from_millis(5);
const HEARTBEAT: Duration = Duration::from_secs(1);
/// A holder whose heartbeat is older than this counts as suspended.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(10);

/// The system releases it however the process ends.
pub(super) struct Lock {
    file: Arc<File>,
    path: PathBuf,
    /// Dropping it ends the heartbeat.
    _alive: mpsc::Sender<()>,
}

impl Lock {
    /// `None` if another process has it.
    pub fn take(folder: &Path, run: &str) -> io::Result<Option<Self>> {
        create_private(&folder.join("locks"))?;
        let path = path(folder, run);
        let file = File::options().create(true).write(true).truncate(false).read(true).open(&path)?;
        // Retried, since `holder` in another process takes the lock for an instant.
        for _ in 0..TRIES {
            match file.try_lock() {
                Ok(()) => return Self::start_heartbeat(Arc::new(file), path).map(Some),
                Err(TryLockError::WouldBlock) => thread::sleep(PAUSE),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(None)
    }

    fn start_heartbeat(file: Arc<File>, path: PathBuf) -> io::Result<Self> {
        // A resume must work on a full disk, so it can do without the id.
        let _ = file.set_len(0).and_then(|()| (&*file).write_all(std::process::id().to_string().as_bytes()));
        let (alive, dropped) = mpsc::channel();
        let beating = file.clone();
        thread::Builder::new().spawn(move || {
            while dropped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                let _ = beating.set_modified(SystemTime::now());
            }
        })?;
        Ok(Self { file, path, _alive: alive })
    }

    pub fn remove_file(&self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough: a child process that is just being started shares the open file.
        let _ = self.file.unlock();
    }
}

fn path(folder: &Path, run: &str) -> PathBuf {
    folder.join("locks").join(run)
}

pub(super) fn holder(folder: &Path, run: &str) -> Option<Holder> {
    let file = File::open(path(folder, run)).ok()?;
    if !matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)) {
        let _ = file.unlock();
        return None;
    }
    let pid = io::read_to_string(&file).ok().and_then(|text| text.parse().ok());
    let age = file.metadata().and_then(|file| file.modified()).ok().and_then(|beat| beat.elapsed().ok());
    let suspended = pid.is_some_and(is_stopped) || age.is_some_and(|age| age > HEARTBEAT_TIMEOUT);
    Some(Holder { pid, suspended, remote: None })
}

/// Only Linux has this file. The heartbeat covers other systems, and a container that is paused.
fn is_stopped(pid: u32) -> bool {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    status.lines().any(|line| line.starts_with("State:") && line.contains("stop"))
}

/// The runs that have a lock file, held or not.
pub(super) fn runs(folder: &Path) -> impl Iterator<Item = String> {
    let files = fs::read_dir(folder.join("locks")).into_iter().flatten().flatten();
    files.filter_map(|file| file.file_name().into_string().ok())
}
