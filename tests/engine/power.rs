//! Start, stop, reboot and terminate.

use refit::{
    engine::WhenBlocked,
    model::{Code, Consent, Edit, Power, Selector, Status},
    sim::{Addressing, Fault, Rule},
};

use super::{account::*, requests::*};

#[tokio::test(start_paused = true)]
async fn only_instances_in_another_state_are_touched_and_each_is_waited_for() {
    let account = Account::web(&["", "state = 'stopped'"]).await;
    for (verb, state) in
        [(Power::Start, "running"), (Power::Stop, "stopped"), (Power::Terminate, "terminated")]
    {
        let report = account.run(&web(power(verb))).await;
        assert!(report.error.is_none() && !first(&report).left_stopped);
        assert_eq!(account.fleet(), vec![format!("t3.small {state}"); 2]);
        assert_eq!(account.preview(&web(power(verb))).await.plan.changes, []);
    }
    assert_eq!(account.writes(), ["web-2 start", "web-1+web-2 stop", "web-1 terminate", "web-2 terminate"]);
}

#[tokio::test(start_paused = true)]
async fn start_waits_for_a_stop_that_is_under_way() {
    let account = Account::web(&["state = 'stopping'"]).await;
    account.sim.edit(|fleet| fleet.timing.stop = 30_000);
    assert_eq!(account.run(&web(power(Power::Start))).await.error, None);
    assert_eq!(account.fleet(), ["t3.small running"]);
}

#[tokio::test(start_paused = true)]
async fn start_that_falls_back_is_a_failure() {
    let account = Account::web(&["state = 'stopped'; start_falls_back = 'Client.InternalError'"]).await;
    let report = account.run(&web(power(Power::Start))).await;
    assert_eq!(statuses(&report), [Status::Failed]);
    assert_has(message(&report), "Client.InternalError");
}

#[tokio::test(start_paused = true)]
async fn reboot_acts_every_time_but_not_on_a_stopped_instance() {
    let account = Account::web(&["", "state = 'stopped'"]).await;
    for _ in 0..2 {
        assert_eq!(account.run(&named("web-1", power(Power::Reboot))).await.error, None);
    }
    assert_eq!(account.writes(), ["web-1 reboot"; 2]);
    assert_eq!(blockers(&account.change(&named("web-2", power(Power::Reboot))).await), [Code::WrongState]);
}

#[tokio::test(start_paused = true)]
async fn reboot_whose_reply_is_lost_is_not_sent_twice() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("RebootInstances", Fault::LoseReply).times(1));
    assert_eq!(statuses(&account.run(&web(power(Power::Reboot))).await), [Status::Unknown]);
    assert_eq!(account.writes(), ["web-1 reboot"]);
}

#[tokio::test(start_paused = true)]
async fn termination_and_stopping_a_group_member_need_consent() {
    let account = Account::web(&["auto_scaling_group = 'frontend'"]).await;
    for (verb, flag, named) in
        [(Power::Stop, "--allow auto-scaling", "frontend"), (Power::Terminate, "--allow terminate", "vol-")]
    {
        let preview = account.preview(&web(power(verb))).await;
        let refused =
            account.session.confirm(preview, Consent::new(), WhenBlocked::ApplyNothing).err().unwrap();
        assert_has(refused.hint.unwrap(), flag);
        assert_has(refused.cause.unwrap(), named);
    }
}

#[tokio::test(start_paused = true)]
async fn resizing_and_terminating_at_once_is_refused() {
    let change =
        Account::web(&[""]).await.change(&web(Edit { power: Some(Power::Terminate), ..resize(NEW) })).await;
    assert_eq!(blockers(&change), [Code::Unsupported]);
}

#[tokio::test(start_paused = true)]
async fn terminated_namesake_does_not_block_its_replacement() {
    let account =
        Account::new("instance = [{ name = 'web-1', state = 'terminated' }, { name = 'web-1' }]").await;
    account.run(&named("web-1", power(Power::Stop))).await;
    assert_eq!(account.fleet(), ["t3.small terminated", "t3.small stopped"]);
}

#[tokio::test(start_paused = true)]
async fn name_that_only_a_terminated_instance_has_is_not_passed_over_in_silence() {
    let account = Account::web(&["state = 'terminated'", ""]).await;
    let selector = Selector { names: vec!["web-1".into(), "web-2".into()], ..Selector::default() };
    let plan = account.preview(&selecting(selector, power(Power::Stop))).await.plan;
    assert_eq!(plan.changes.iter().flat_map(blockers).collect::<Vec<_>>(), [Code::NotFound]);
}

#[tokio::test(start_paused = true)]
async fn termination_is_stale_once_it_would_destroy_a_volume_that_the_preview_did_not_name() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(power(Power::Terminate))).await;
    let mut named_none = preview.clone();
    assert_eq!(std::mem::take(&mut named_none.plan.changes[0].destroys).len(), 1);
    let report = account.apply(named_none).await;
    assert_has(&finding(&first(&report).findings, Code::Stale).message, "it would now destroy vol-");
    account.assert_no_writes();
    account.apply(preview).await;
    assert_eq!(account.writes(), ["web-1 terminate"]);
}

#[tokio::test(start_paused = true)]
async fn elastic_ips_are_read_again_just_before_a_stop() {
    let account = Account::web(&["public_ip = 'elastic'"]).await;
    let preview = account.preview(&web(power(Power::Stop))).await;
    account.edit("web-1", |it| it.addressing = Addressing::Auto);
    let report = account.apply(preview).await;
    assert_has(&finding(&first(&report).findings, Code::Stale).message, "will change");
    account.assert_no_writes();
}
