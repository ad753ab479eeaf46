//! Resizing one instance: its power state, its consent, and the way back when a step fails.

use refit::engine::WhenBlocked;
use refit::kinds::instance::InstanceEdit;
use refit::model::{Code, Consent, Edit, Field, Power, Protection, Status};
use refit::sim::{Fault, Rule};

use super::{account::*, requests::*};

#[tokio::test(start_paused = true)]
async fn stopped_instance_is_changed_at_once_and_stays_stopped() {
    let account = Account::web(&["state = 'stopped'"]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    assert!(preview.plan.risks().is_empty());
    assert_eq!(first(&account.apply(preview).await).downtime_seconds, None);
    assert_eq!(account.writes(), ["web-1 InstanceType=m7i.large"]);
    assert_eq!(account.fleet(), ["m7i.large stopped"]);
}

#[tokio::test(start_paused = true)]
async fn running_instance_meant_to_end_stopped_is_stopped_then_changed() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(Edit { power: Some(Power::Stop), ..resize(NEW) })).await;
    assert!(preview.plan.risks().is_empty());
    let report = account.apply(preview).await;
    assert_eq!((error(&report), first(&report).left_stopped), ("", false));
    assert_eq!(account.writes(), ["web-1 stop", "web-1 InstanceType=m7i.large"]);
}

#[tokio::test(start_paused = true)]
async fn stopped_instance_meant_to_end_running_is_changed_then_started() {
    let account = Account::web(&["state = 'stopped'"]).await;
    account.run(&web(Edit { power: Some(Power::Start), ..resize(NEW) })).await;
    assert_eq!(account.writes(), ["web-1 InstanceType=m7i.large", "web-1 start"]);
}

#[tokio::test(start_paused = true)]
async fn running_instance_is_left_alone_unless_downtime_is_allowed() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let refused =
        account.session.confirm(preview.clone(), Consent::new(), WhenBlocked::ApplyNothing).err().unwrap();
    assert_has(refused.cause.unwrap(), "it is running");
    assert_has(refused.hint.unwrap(), "--allow downtime");
    account.assert_no_writes();

    assert_eq!(statuses(&account.apply(preview).await), [Status::Applied]);
    assert_eq!(account.writes(), ["web-1 stop", "web-1 InstanceType=m7i.large", "web-1 start"]);
}

#[tokio::test(start_paused = true)]
async fn naming_no_type_or_the_present_one_causes_no_outage() {
    let account = Account::web(&[""]).await;
    account.run(&web(tag("Env", "prod"))).await;
    account.run(&web(Edit { instance: InstanceEdit::resize(OLD), ..tag("Env", "test") })).await;
    assert_eq!(account.writes(), ["web-1 CreateTags"; 2]);
}

#[tokio::test(start_paused = true)]
async fn instance_in_transition_is_not_resized() {
    let account = Account::web(&["state = 'stopping'", "state = 'pending'"]).await;
    let plan = account.preview(&web(resize(NEW))).await.plan;
    assert_eq!(plan.changes.iter().flat_map(blockers).collect::<Vec<_>>(), [Code::WrongState; 2]);
}

#[tokio::test(start_paused = true)]
async fn refused_type_change_restarts_on_the_old_type() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("ModifyInstanceAttribute", refusal()).real_only());
    let report = account.run(&web(resize(NEW))).await;
    assert_eq!((statuses(&report), error(&report)), (vec![Status::RolledBack], "rolled-back"));
    assert_has(message(&report), "could not change type to m7i.large: OperationNotPermitted");
    assert_eq!(account.fleet(), ["t3.small running"]);
}

#[tokio::test(start_paused = true)]
async fn failed_resize_also_takes_back_its_tags_and_protection() {
    let account = Account::web(&["tags = { Owner = 'search' }"]).await;
    account.sell_out(&[NEW]);
    let before = account.settings();
    assert_eq!(statuses(&account.run(&web(full_refit())).await), [Status::RolledBack]);
    assert_eq!(account.settings(), before);
}

#[tokio::test(start_paused = true)]
async fn failed_start_of_a_stopped_instance_leaves_it_stopped_on_the_old_type() {
    let account = Account::web(&["state = 'stopped'"]).await;
    account.sell_out(&[NEW]);
    let report = account.run(&web(Edit { power: Some(Power::Start), ..resize(NEW) })).await;
    assert_eq!((first(&report).status, first(&report).left_stopped), (Status::RolledBack, false));
    assert_eq!(account.fleet(), ["t3.small stopped"]);
}

#[tokio::test(start_paused = true)]
async fn start_that_is_refused_for_want_of_ena_is_rolled_back() {
    let account = Account::web(&["type = 'm4.large'"]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let turn_off = async |_: &_| account.edit("web-1", |it| it.ena = false);
    let report = account.apply_and(preview, wrote("web-1 stop"), turn_off).await;
    assert_has(message(&report), "Elastic Network Adapter");
    assert_eq!(account.fleet(), ["m4.large running"]);
}

#[tokio::test(start_paused = true)]
async fn exceeded_vcpu_quota_is_rolled_back_without_retries() {
    let account = Account::web(&[""]).await;
    account.sim.edit(|fleet| fleet.vcpu_limit = Some(2));
    assert_has(message(&account.run(&web(resize("m7i.xlarge"))).await), "VcpuLimitExceeded");
    assert_eq!(
        (account.calls("StartInstances").len(), account.fleet()),
        (2, vec!["t3.small running".into()])
    );
}

const OPTIMIZED: &str = "type = 'm4.large'; ebs_optimized = true";

#[tokio::test(start_paused = true)]
async fn ebs_optimisation_is_cleared_in_a_visible_step_for_a_type_without_it() {
    let account = Account::web(&[OPTIMIZED]).await;
    let change = account.change(&web(resize("t2.large"))).await;
    assert_eq!(change.field(&Field::EbsOptimized).unwrap().after, false.into());
    account.run(&web(resize("t2.large"))).await;
    assert_eq!(
        account.writes(),
        ["web-1 stop", "web-1 EbsOptimized=false", "web-1 InstanceType=t2.large", "web-1 start"]
    );
}

#[tokio::test(start_paused = true)]
async fn rollback_restores_ebs_optimisation() {
    let account = Account::web(&[OPTIMIZED]).await;
    account.sell_out(&["t2.large"]);
    assert_eq!(statuses(&account.run(&web(resize("t2.large"))).await), [Status::RolledBack]);
    assert_eq!(
        account.writes()[3..],
        ["web-1 InstanceType=m4.large", "web-1 EbsOptimized=true", "web-1 start"]
    );
}

#[tokio::test(start_paused = true)]
async fn ebs_optimisation_stays_off_when_the_old_type_cannot_be_restored() {
    let account = Account::web(&[OPTIMIZED]).await;
    account.sim.inject(Rule::on("StartInstances", refusal()).real_only().times(1));
    account.sim.inject(Rule::on("ModifyInstanceAttribute", refusal()).real_only().skip(2).times(1));
    let report = account.run(&web(resize("t2.large"))).await;
    assert_eq!((first(&report).status, first(&report).left_stopped), (Status::Failed, false));
    assert_eq!(account.fleet(), ["t2.large running"]);
}

#[tokio::test(start_paused = true)]
async fn stop_protection_is_lifted_first_and_set_last() {
    let account = Account::web(&["stop_protection = true"]).await;
    let with =
        |on, to: &str| web(Edit { instance: InstanceEdit::resize(to), ..protect(Protection::Stop, on) });
    account.run(&with(false, NEW)).await;
    account.run(&with(true, OLD)).await;
    let writes = account.writes();
    assert_eq!([&writes[0], &writes[7]], ["web-1 DisableApiStop=false", "web-1 DisableApiStop=true"]);
}

#[tokio::test(start_paused = true)]
async fn failing_to_set_stop_protection_does_not_cause_a_second_outage() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("ModifyInstanceAttribute", Fault::Deny).real_only().skip(1));
    let report = account
        .run(&web(Edit { instance: InstanceEdit::resize(NEW), ..protect(Protection::Stop, true) }))
        .await;
    assert_has(message(&report), "the steps before that stand");
    assert_eq!((error(&report), account.fleet()), ("failed", vec!["m7i.large running".into()]));
}

#[tokio::test(start_paused = true)]
async fn ebs_optimisation_is_refused_for_a_type_without_it_whether_or_not_the_type_changes() {
    for (keys, new_type) in
        [("type = 'm5.large'; ebs_optimized = true", Some("t2.small")), ("type = 't2.small'", None)]
    {
        let account = Account::web(&[keys]).await;
        let edit = Edit {
            instance: InstanceEdit {
                instance_type: new_type.map(str::to_owned),
                ebs_optimized: Some(true),
                ..InstanceEdit::default()
            },
            ..Edit::default()
        };
        let preview = account.preview(&web(edit)).await;
        assert_eq!(blockers(&preview.plan.changes[0]), [Code::EbsOptimized], "{keys}");
        account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Default::default()).await;
        account.assert_no_writes();
    }
}
