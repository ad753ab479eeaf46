//! What a resize reads of the instance's surroundings, and what it says of them.

use refit::{
    model::{Code, Edit, Grade, Power, Status},
    sim::{Fault, Rule, State},
};

use crate::engine::{account::*, requests::*};

async fn codes(account: &Account, edit: Edit) -> Vec<Code> {
    account.change(&web(edit)).await.findings.iter().map(|it| it.code).collect()
}

const ON_STANDBY: &str = "auto_scaling_group = 'web'; scaling_state = 'Standby'";

#[tokio::test(start_paused = true)]
async fn an_instance_on_standby_is_stopped_or_resized_without_the_auto_scaling_risk() {
    let account = Account::web(&[ON_STANDBY]).await;
    assert_eq!(codes(&account, power(Power::Stop)).await, []);
    assert_eq!(codes(&account, resize(NEW)).await, [Code::Downtime, Code::Temporary]);
    account.run(&web(resize(NEW))).await;
    assert_eq!(account.fleet(), ["m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn any_other_lifecycle_state_or_an_unreadable_one_keeps_the_risk() {
    let account = Account::web(&[ON_STANDBY]).await;
    for (state, remedy) in [("EnteringStandby", "wait"), ("Warmed:Running", "it is Warmed:Running")] {
        account.edit("web-1", |it| it.scaling_state = Some(state.into()));
        let change = account.change(&web(power(Power::Stop))).await;
        let risk = finding(&change.findings, Code::AutoScaling);
        assert_eq!(risk.grade, Grade::Risk);
        assert_has(risk.remedy.as_ref().unwrap(), remedy);
    }
    account.edit("web-1", |it| it.scaling_state = Some("Standby".into()));
    account.sim.inject(Rule::on("DescribeAutoScalingInstances", Fault::Deny));
    assert!(account.change(&web(power(Power::Stop))).await.has_risk(Code::AutoScaling));
}

#[tokio::test(start_paused = true)]
async fn an_instance_that_leaves_standby_after_the_preview_is_left_alone() {
    let account = Account::web(&[ON_STANDBY]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    account.edit("web-1", |it| it.scaling_state = None);
    assert_eq!(statuses(&account.apply(preview).await), [Status::Blocked]);
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn a_cut_of_more_than_half_is_warned_of() {
    for (from, to, cut) in [
        ("r5.2xlarge", "t3.nano", "t3.nano cuts its memory from 64 to 0.5 GiB, and its vCPUs from 8 to 2"),
        ("r5.large", "c5.large", "c5.large cuts its memory from 16 to 4 GiB"),
        ("c5.2xlarge", "r5.large", "r5.large cuts its vCPUs from 8 to 2"),
        ("m5.xlarge", "m5.large", ""),
    ] {
        let account = Account::web(&[&format!("type = '{from}'")]).await;
        let findings = account.change(&web(resize(to))).await.findings;
        let warning = findings.iter().find(|it| (it.code, it.grade) == (Code::Downsize, Grade::Warning));
        assert_eq!(warning.map_or("", |it| &it.message), cut, "{findings:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_resize_names_the_stopped_instances_even_those_that_have_the_type() {
    let account = Account::web(&["type = 'm7i.large'; state = 'stopped'", "state = 'stopped'", ""]).await;
    let named = async |edit| {
        let plan = account.preview(&web(edit)).await.plan;
        let warned = plan
            .remarks
            .iter()
            .chain(&plan.changes)
            .filter(|it| it.findings.iter().any(|it| it.code == Code::Stopped));
        warned.map(|it| it.label().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(named(resize(NEW)).await, ["web-1", "web-2"]);
    for power in [Power::Start, Power::Stop] {
        assert_eq!(named(Edit { power: Some(power), ..resize(NEW) }).await, [""; 0]);
    }
    account.run(&web(resize(NEW))).await;
    assert_eq!(account.fleet(), ["m7i.large stopped", "m7i.large stopped", "m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn an_application_that_fails_on_the_new_type_is_rolled_back_before_the_next_stop() {
    for status in ["impaired", "initializing"] {
        let account = Account::web(&["application_status = 'ok'", ""]).await;
        let preview = account.preview(&web(resize(NEW))).await;
        let fail = async |_: &_| account.edit("web-1", |it| it.application_status = Some(status.into()));
        account.apply_and(preview, wrote("web-1 start"), fail).await;
        assert_eq!(account.fleet(), ["t3.small running"; 2], "{status}");
        account.assert_no_write_to("web-2");
    }
}

#[tokio::test(start_paused = true)]
async fn application_checks_that_say_nothing_hold_up_no_resize() {
    let account =
        Account::web(&["application_status = 'not-applicable'", "application_status = 'suppressed'"]).await;
    account.run(&web(resize(NEW))).await;
    assert_eq!(account.fleet(), ["m7i.large running"; 2]);
}

#[tokio::test(start_paused = true)]
async fn nested_virtualization_moves_freely_between_types_that_have_it() {
    let account = Account::web(&["type = 'm8i.large'; nested_virtualization = true"]).await;
    assert_eq!(codes(&account, resize("m8i.xlarge")).await, [Code::Downtime]);
}

#[tokio::test(start_paused = true)]
async fn an_outpost_has_its_own_types_and_no_list_price() {
    let account = Account::with_parts(&["outpost = true"]).await;
    // The zone itself lacks this type.
    account.sim.edit(|fleet| {
        fleet.parts.outpost_types = vec![OLD.into(), "m7a.large".into()];
        fleet.parts.subnets[0].outpost = true;
    });
    let launch = "name = 'new'; image_id = 'ami-1'; instance_type = 'm7i.large'; vpc_subnet_id = 'subnet-b'";
    for change in
        [account.change(&web(resize(NEW))).await, account.table(launch).await.plan.changes.remove(0)]
    {
        assert_eq!(blockers(&change), [Code::ZoneOffering]);
        assert_has(&change.findings[0].message, "Outpost op-");
    }
    assert_eq!(account.change(&web(resize("m7a.large"))).await.cost.unwrap().monthly_difference(), None);
    account.run(&web(resize("m7a.large"))).await;
    assert_eq!(
        (&*account.instance("web-1").instance_type, account.instance("web-1").state),
        ("m7a.large", State::Running)
    );
}

#[tokio::test(start_paused = true)]
async fn govcloud_credentials_are_not_sent_to_the_price_list() {
    let account = Account::new("region = 'us-gov-west-1'\n[[instance]]\nname = 'web-1'").await;
    assert_eq!(account.change(&web(resize(NEW))).await.cost.unwrap().monthly_difference(), None);
    assert_eq!(account.calls("GetProducts"), []);
}
