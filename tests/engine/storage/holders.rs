//! Who holds a run, where only the lock file can tell.

use std::{
    fs::File,
    time::{Duration, SystemTime},
};

use refit::model::{Code, Power};

use crate::engine::{account::*, requests::*};

#[tokio::test(start_paused = true)]
async fn holder_whose_heartbeat_has_stopped_blocks_all_but_a_start() {
    let account = Account::web(&[""]).await;
    let run = account.crash_after(&web(resize(NEW)), &format!("web-1 InstanceType={NEW}")).await;
    // In place of a process in a paused container.
    let lock =
        File::options().write(true).open(account.setup.paths.data.join("locks").join(&run.id)).unwrap();
    lock.lock().unwrap();
    lock.set_modified(SystemTime::now() + Duration::from_hours(1)).unwrap();
    assert_eq!(blockers(&account.change(&web(power(Power::Start))).await), [Code::Busy]);

    lock.set_modified(SystemTime::now() - Duration::from_mins(1)).unwrap();
    let change = account.change(&web(tag("A", "1"))).await;
    assert_eq!(blockers(&change), [Code::Busy]);
    assert_has(&finding(&change.findings, Code::Busy).message, "suspended process");
    assert_eq!(account.run(&web(power(Power::Start))).await.error, None);
    assert_eq!(account.fleet(), [format!("{NEW} running")]);
}
