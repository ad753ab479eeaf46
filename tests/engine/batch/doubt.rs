//! Writes to a compute environment whose replies tell nothing, among old reads and other people.

use refit::sim::{Fault, Rule, Sim};

use super::{account, table};
use crate::engine::account::{assert_has, message};

#[tokio::test(start_paused = true)]
async fn update_with_a_lost_reply_is_not_repeated_because_somebody_changed_one_of_its_values() {
    let account = account("").await;
    account.sim.inject(Rule::on("UpdateComputeEnvironment", Fault::LoseReply));
    let preview = account.preview(&table("render", "maxv_cpus = 64; instance_types = 'm7i'")).await;
    let is_sent = |sim: &Sim| !sim.writes().is_empty();
    let lower = async |_: &_| account.sim.edit(|fleet| fleet.environments[0].max = 32);
    let report = account.apply_and(preview, is_sent, lower).await;
    assert_has(message(&report), "somebody else");
    let now = account.sim.environment("render").unwrap();
    assert_eq!((now.replacements, now.max, account.sim.writes().len()), (1, 32, 1));
}

#[tokio::test(start_paused = true)]
async fn refused_repeat_of_a_create_that_acted_is_no_failure() {
    let account = account("").await;
    let preview = account.preview(&table("new", super::NEEDED)).await;
    account.sim.edit(|fleet| fleet.timing.read_lag = 5000);
    account.sim.inject(Rule::on("CreateComputeEnvironment", Fault::LoseReply).times(1));
    let old = std::time::Duration::from_secs(5);
    account.sim.inject(Rule::any(Fault::OldRead(old..old)));
    assert_eq!(account.apply(preview).await.error, None);
    let refusals: Vec<_> = account.sim.writes().into_iter().map(|call| call.error.is_some()).collect();
    assert_eq!((refusals, account.sim.environment("new").unwrap().max), (vec![false, true], 8));
}

#[tokio::test(start_paused = true)]
async fn update_in_doubt_is_not_repeated_while_reads_lag() {
    let account = account("").await;
    account.sim.edit(|fleet| fleet.timing.read_lag = 5000);
    account.sim.inject(Rule::on("UpdateComputeEnvironment", Fault::FailAfter).times(1));
    assert_eq!(account.run(&table("render", "instance_types = 'm7i'")).await.error, None);
    assert_eq!(account.sim.environment("render").unwrap().replacements, 1);
}
