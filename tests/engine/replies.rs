//! Replies that are neither an answer nor a refusal.

use std::time::Duration;

use refit::engine::{Control, Session};
use refit::kinds::{Kind, instance::Platform};
use refit::model::{AwsErrorKind, Direction, ErrorCode, Power, Read, Status};
use refit::sim::{Damage, Fault, Rule};

use super::{
    account::*,
    file::{SMALL, web_fleet},
    requests::*,
};

const DAMAGE: [Damage; 6] = [
    Damage::Page(200),
    Damage::Page(403),
    Damage::Page(502),
    Damage::Cut(0),
    Damage::Cut(500),
    Damage::Cut(999),
];

#[tokio::test(start_paused = true)]
async fn write_whose_every_reply_is_garbled_is_seen_to_have_acted() {
    for damage in DAMAGE {
        for action in ["StopInstances", "ModifyInstanceAttribute", "StartInstances"] {
            let account = Account::web(&[""]).await;
            account.sim.inject(Rule::on(action, Fault::Spoil(damage)).real_only());
            let report = account.run(&web(resize(NEW))).await;
            assert_eq!(
                (error(&report), account.fleet()),
                ("", vec!["m7i.large running".into()]),
                "{action} {damage:?}"
            );
            assert_eq!(account.writes(), ["web-1 stop", "web-1 InstanceType=m7i.large", "web-1 start"]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn web_page_is_not_success_for_a_call_that_returns_nothing() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("CreateTags", Fault::Intercept(200)).times(2));
    assert_eq!(statuses(&account.run(&web(tag("Owner", "payments"))).await), [Status::Applied]);
    assert_eq!(account.instance("web-1").tags["Owner"], "payments");

    account.sim.inject(Rule::on("RebootInstances", Fault::Intercept(200)));
    assert_eq!(statuses(&account.run(&web(power(Power::Reboot))).await), [Status::Unknown]);
    assert_eq!(account.calls("RebootInstances").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn stop_followed_by_nothing_but_web_pages_is_unknown_and_resumes() {
    let account = Account::web(&[""]).await;
    let preview = account.preview(&web(resize(NEW))).await;
    let portal = async |_: &Control| account.sim.inject(Rule::any(Fault::Intercept(200)));
    let report = account.apply_and(preview, wrote("web-1 stop"), portal).await;
    assert_eq!((first(&report).status, first(&report).left_stopped), (Status::Unknown, true));
    account.sim.clear_faults();
    assert_eq!(account.resume(Direction::Forward).await.error, None);
    assert_eq!(account.fleet(), ["m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn launch_with_a_garbled_reply_is_reported_and_not_repeated() {
    for damage in DAMAGE {
        let account = Account::with_parts(&[]).await;
        account.sim.inject(Rule::on("RunInstances", Fault::Spoil(damage)));
        let preview = account.table(&format!("count = 1; {SMALL}")).await;
        let plan = preview.plan.clone();
        let report = account.apply(preview).await;
        let ids: Vec<_> = account.living().into_iter().map(|it| it.id).collect();
        assert_eq!(
            (Vec::from_iter(first(&report).launched.clone()), report.changed(&plan)),
            (ids, true),
            "{damage:?}"
        );
        assert_eq!(account.living().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn listing_that_is_cut_anywhere_plans_nothing() {
    let account = Account::with_parts(&[""; 6]).await;
    for thousandths in (0..1000).step_by(37).chain([999]) {
        account.sim.clear_faults();
        account.sim.inject(Rule::on("DescribeInstances", Fault::Spoil(Damage::Cut(thousandths))));
        let error = account.try_table(&web_fleet(6)).await.unwrap_err();
        assert_eq!(error.code, ErrorCode::Aws, "{thousandths}");
        assert_has(error.cause.unwrap(), "cut short");
    }
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn listing_with_no_list_in_it_is_not_an_empty_one() {
    let account = Account::with_parts(&[""; 6]).await;
    account.sim.inject(Rule::on("DescribeInstances", Fault::Spoil(Damage::Emptied)));
    assert_has(account.try_table(&web_fleet(6)).await.unwrap_err().cause.unwrap(), "no list of instances");
}

#[tokio::test(start_paused = true)]
async fn garbled_reply_is_an_error_for_every_service() {
    let account =
        Account::new("[[instance]]\n[[stack]]\nname = 'app'\n[[compute_environment]]\nname = 'render'").await;
    let key = account.session.identity().scope.key(Kind::Instance, &account.sim.instances()[0].id);
    let reads = [
        Read::Resource(key.clone()),
        Read::Stacks,
        Read::Environments(Vec::new()),
        Read::ScalingGroup(key),
        Read::ReservedInstances,
        Read::Price(Platform::new(None, None), OLD.into()),
    ];
    for damage in DAMAGE {
        account.sim.clear_faults();
        account.sim.inject(Rule::any(Fault::Spoil(damage)));
        for (read, reading) in account.session.read(reads.clone()).await {
            assert_eq!(
                reading.err().map(|fault| fault.kind),
                Some(AwsErrorKind::Garbled),
                "{read:?} {damage:?}"
            );
        }
        assert!(Session::open(&account.setup).await.is_err(), "{damage:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn one_cut_listing_is_read_again() {
    let account = Account::with_parts(&[""; 6]).await;
    account.sim.inject(Rule::on("DescribeInstances", Fault::Spoil(Damage::Cut(500))).times(1));
    let plan = account.table(&web_fleet(6)).await.plan;
    assert_eq!((plan.matched.len(), plan.changes.len()), (6, 0));
}

#[tokio::test(start_paused = true)]
async fn server_errors_after_the_stop_are_outlasted_like_a_lost_connection() {
    // The longer spell outlasts the wait, and then only the start is still tried.
    for (seconds, ends) in [(30, "m7i.large running"), (55, "m7i.large running"), (100, "t3.small running")] {
        for fault in [Fault::refuse(503, "Unavailable", "try again"), Fault::Intercept(503), Fault::Offline] {
            let account = Account::web(&[""]).await;
            let preview = account.preview(&web(resize(NEW))).await;
            let outage = async |_: &Control| {
                let now = account.sim.elapsed();
                account.sim.inject(Rule::any(fault.clone()).during(now..now + Duration::from_secs(seconds)));
            };
            account.apply_and(preview, wrote("web-1 stop"), outage).await;
            assert_eq!(account.fleet(), [ends], "{seconds} s of {fault:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn denied_image_parameter_names_the_permission() {
    let account = Account::with_parts(&[]).await;
    let denial = Fault::refuse(400, "SsmAccessDenied", "Access denied to SSM");
    account.sim.inject(Rule::on("RunInstances", denial));
    let report = account
        .apply(
            account
                .table("count = 1; image_id = 'resolve:ssm:/images/web'; instance_type = 't3.small'")
                .await,
        )
        .await;
    assert_has(first(&report).hint.as_ref().unwrap(), "ssm:GetParameters");
    assert_eq!((statuses(&report), account.living().len()), (vec![Status::Failed], 0));
}

#[tokio::test(start_paused = true)]
async fn stop_that_takes_effect_late_in_an_interrupted_run_is_followed_by_a_start() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("StopInstances", Fault::Intercept(504)).real_only());
    let preview = account.preview(&web(resize(NEW))).await;
    let land_late = async |control: &Control| {
        control.interrupt();
        tokio::time::sleep(Duration::from_secs(5)).await;
        account.edit("web-1", |it| it.state = refit::sim::State::Stopping);
    };
    let stop_sent = async {
        account.sim.wait_for(|sim| !sim.writes().is_empty()).await;
    };
    let control = Control::default();
    let run = account.apply_with(preview, consent(), refit::engine::WhenBlocked::ApplyNothing, &control);
    let (report, ()) = tokio::join!(run, async {
        stop_sent.await;
        land_late(&control).await;
    });
    assert_eq!(
        (statuses(&report), account.fleet()),
        (vec![Status::RolledBack], vec!["t3.small running".into()])
    );
}

#[tokio::test(start_paused = true)]
async fn launch_whose_repeat_is_refused_is_found_once_reads_show_it() {
    let account = Account::with_parts(&[]).await;
    let preview = account.table(&format!("count = 1; {SMALL}")).await;
    account.sim.inject(Rule::on("RunInstances", Fault::LoseReply).times(1));
    account.sim.inject(Rule::on("RunInstances", refusal()));
    account.sim.inject(Rule::any(Fault::OldRead(Duration::from_secs(5)..Duration::from_secs(5))));
    tokio::time::advance(Duration::from_secs(10)).await;
    let report = account.apply(preview).await;
    assert_eq!(Vec::from_iter(first(&report).launched.clone()), [account.living().remove(0).id]);
}
