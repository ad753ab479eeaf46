//! The dry runs that come between confirmation and the first stop.

use refit::{
    engine::{Control, WhenBlocked},
    model::{Code, Status},
    sim::{Fault, Rule},
};

use super::{account::*, requests::*};

const PROBED: [&str; 3] = ["StartInstances", "ModifyInstanceAttribute", "StopInstances"];

fn dry_runs(account: &Account) -> Vec<String> {
    account.sim.calls().into_iter().filter(|call| call.dry_run).map(|call| call.action).collect()
}

#[tokio::test(start_paused = true)]
async fn start_modify_and_stop_are_probed_after_confirmation_and_before_any_write() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    assert!(dry_runs(&account).is_empty());
    account.apply(preview).await;
    assert_eq!(dry_runs(&account), [PROBED.as_slice(), &["ModifyInstanceAttribute"]].concat());
    assert!(account.sim.calls().iter().skip_while(|call| !call.is_write()).all(|call| !call.dry_run));
}

#[tokio::test(start_paused = true)]
async fn missing_permission_costs_no_downtime() {
    for action in PROBED {
        let account = Account::web(&[""]).await;
        account.sim.inject(Rule::on(action, Fault::Deny));
        let report = account.run(&web(full_refit())).await;
        assert_eq!((statuses(&report), error(&report)), (vec![Status::Blocked], "blocked"));
        assert_has(finding(&first(&report).findings, Code::NotPermitted).remedy.as_ref().unwrap(), action);
        account.assert_no_writes();
    }
}

#[tokio::test(start_paused = true)]
async fn type_change_is_probed_even_when_another_setting_changes_first() {
    let account = Account::web(&["type = 'm4.large'; ebs_optimized = true"]).await;
    account.run(&web(resize("t2.large"))).await;
    assert!(
        account.sim.calls().iter().any(|call| call.dry_run && call.params.contains_key("InstanceType.Value"))
    );
}

#[tokio::test(start_paused = true)]
async fn denial_for_one_instance_blocks_only_that_one() {
    let account = Account::web(&["", ""]).await;
    account.sim.inject(Rule::on("StartInstances", Fault::Deny).id(account.instance("web-2").id));
    assert_eq!(statuses(&account.run(&web(resize(NEW))).await), [Status::Skipped, Status::Blocked]);
    account.assert_no_writes();
    let preview = account.preview(&web(resize(NEW))).await;
    let report = account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Control::default()).await;
    assert_eq!(statuses(&report), [Status::Applied, Status::Blocked]);
    assert_eq!(account.fleet(), ["m7i.large running", "t3.small running"]);
    account.assert_no_write_to("web-2");
}

#[tokio::test(start_paused = true)]
async fn stop_is_not_probed_where_dry_runs_are_not_understood() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    account.sim.inject(Rule::any(Fault::refuse(400, "UnknownParameter", "DryRun")).times(2));
    let report = account.apply(preview).await;
    assert_eq!((dry_runs(&account).len(), statuses(&report)), (2, vec![Status::Applied]));
    finding(&first(&report).findings, Code::Unchecked);
}

#[tokio::test(start_paused = true)]
async fn change_with_no_outage_is_not_probed() {
    let account = Account::web(&["state = 'stopped'"]).await;
    assert_eq!(statuses(&account.run(&web(full_refit())).await), [Status::Applied]);
    assert!(dry_runs(&account).is_empty());
}

#[tokio::test(start_paused = true)]
async fn denied_way_back_blocks_the_stop_unless_no_rollback_is_wanted() {
    let account = Account::web(&["", "type = 't3.medium'", ""]).await;
    account.sim.inject(Rule::on("ModifyInstanceAttribute", Fault::Deny).param("InstanceType.Value", OLD));
    let report = account.run(&web(resize(NEW))).await;
    assert_eq!(statuses(&report), [Status::Blocked, Status::Skipped, Status::Blocked]);
    assert_has(&finding(&first(&report).findings, Code::NotPermitted).message, "change type to t3.small");
    account.assert_no_writes();

    let report = account.run(&rolling(|it| it.rollback = false)).await;
    assert_eq!((error(&report), account.fleet()), ("", vec!["m7i.large running".into(); 3]));
    finding(&first(&report).findings, Code::NotPermitted);
}
