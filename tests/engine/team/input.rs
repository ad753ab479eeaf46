//! What is in the bucket is input like any other, and so is the `[team]` table.

use refit::model::{Consent, Power, Status::Applied};

use super::*;

type Damage = fn(String) -> String;

/// Bob, and a run of Ann's that died with web-1 stopped.
async fn after_a_crash() -> (Account, String) {
    let (ann, bob) = pair(2).await;
    let run = ann.crash_after(&named("web-1", resize(NEW)), "web-1 stop").await.id;
    (bob, run)
}

#[tokio::test(start_paused = true)]
async fn an_unfinished_run_that_cannot_be_read_stops_all_but_a_start_until_it_is_abandoned() {
    let damage: [(_, Damage, _); 5] = [
        ("plans/", |it| it[..it.len() / 2].into(), "it is damaged"),
        ("plans/", |it| it.replace("111122223333", "999999999999"), "another account"),
        ("runs/", |it| it.replace(r#""format":1"#, r#""format":2"#), "upgrade refit"),
        ("runs/", |it| it.replace(r#""change":0"#, r#""change":7"#), "its plan lacks"),
        ("runs/", |_| "[]".into(), "it is damaged"),
    ];
    for (name, change, cause) in damage {
        let (bob, run) = after_a_crash().await;
        rewrite(&bob.sim, name, change);
        assert_has(bob.run(&named("web-2", resize(NEW))).await.error.unwrap().brief(), cause);
        assert_eq!(writes_by(&bob.sim, "bob"), []);
        assert_eq!(statuses(&bob.run(&named("web-1", power(Power::Start))).await), [Applied]);

        let damaged = bob.session.open_runs().unwrap().damaged.remove(0);
        assert_eq!(damaged.id, run);
        bob.session.abandon_damaged(&damaged).await.unwrap();
        assert_eq!(statuses(&bob.run(&named("web-2", resize(NEW))).await), [Applied]);
    }
}

#[tokio::test(start_paused = true)]
async fn locks_that_cannot_be_read_are_never_replaced() {
    let damage: [Damage; 3] = [
        |_| "{".into(),
        |it| it.replace(r#""format":1"#, r#""format":2"#),
        |it| it.replace(r#""open":{""#, r#""open":{"../"#),
    ];
    for change in damage {
        let (bob, _) = after_a_crash().await;
        rewrite(&bob.sim, "locks.json", change);
        assert_has(bob.run(&named("web-2", resize(NEW))).await.error.unwrap().brief(), "locks.json");
        assert_eq!(bob.sim.writes().iter().find(|it| it.access_key == "bob"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn a_step_that_was_slipped_into_a_plan_is_not_taken() {
    for step in [r#""terminate""#, r#"{"set_tags":{"Owner":"eve"}}"#] {
        let (bob, run) = after_a_crash().await;
        rewrite(&bob.sim, "plans/", |it| it.replace(r#""action":"start""#, &format!(r#""action":{step}"#)));
        bob.open_runs().await;
        bob.take_over(&run).await;
        let preview = bob.preview_resume(Direction::Forward).await;
        let refused = bob.session.confirm(preview, consent(), WhenBlocked::ApplyNothing).err().unwrap();
        assert_has(refused.brief(), "does not account for");
    }
}

#[tokio::test(start_paused = true)]
async fn a_colleagues_run_meets_this_machines_guards_and_a_termination_needs_its_consent() {
    let (ann, mut bob) = pair(1).await;
    let preview = ann.preview(&web(power(Power::Terminate))).await;
    let is_sent = |sim: &Sim| sim.writes().iter().any(|it| it.action == "TerminateInstances");
    ann.crash(preview, Rule::on("TerminateInstances", Fault::Hang).real_only(), is_sent).await;
    let guards = Config::parse("[[guard]]\naccounts = ['111122223333']\nconfirm = 'prod'").unwrap().guards;
    bob.session = bob.open(|setup| setup.guards = guards).await;
    bob.take_over(&bob.open_runs().await[0].id).await;
    for (consent, code) in [(Consent::new(), "blocked"), (consent(), "not-confirmed")] {
        let preview = bob.preview_resume(Direction::Forward).await;
        assert_eq!(
            bob.session.confirm(preview, consent, WhenBlocked::ApplyNothing).err().unwrap().code.name(),
            code
        );
    }
}

#[tokio::test(start_paused = true)]
async fn read_only_mode_reads_the_team_and_writes_nothing_to_the_bucket() {
    let (mut bob, run) = after_a_crash().await;
    bob.session = bob.open(|setup| setup.read_only = true).await;
    assert_eq!(bob.open_runs().await[0].id, run);
    assert_eq!(bob.session.take_over(&run, true, &|| {}).await.unwrap_err().code.name(), "read-only");
    assert_eq!(bob.session.check_bucket().await, Ok(false));
    assert_eq!(bob.sim.writes().iter().find(|it| it.access_key == "bob"), None);
}

#[tokio::test(start_paused = true)]
async fn a_bucket_of_format_1_is_resumed() {
    let (_, bob) = pair(1).await;
    let objects: serde_json::Map<_, _> =
        serde_json::from_str(include_str!("../../fixtures/bucket-format-1.json")).unwrap();
    for (key, json) in objects {
        let object = refit::sim::Object { body: json.to_string().into(), ..Default::default() };
        bob.sim.bucket(BUCKET, |bucket| bucket.objects.insert(key, object));
    }
    bob.edit("web-1", |it| it.state = refit::sim::State::Stopped);
    bob.take_over_and_resume(&bob.open_runs().await[0].id, Direction::Forward).await;
    assert_eq!(bob.fleet(), ["m7i.large running"]);
}

#[test]
fn every_way_to_write_one_bucket_and_prefix_gives_one_folder() {
    let team = |keys: &str| {
        Config::parse(&format!("[team]\n{}", keys.replace("; ", "\n"))).map(|it| it.team.unwrap())
    };
    for bucket in ["acme-refit", "s3://acme-refit/", " acme-refit ", "arn:aws:s3:::acme-refit"] {
        for prefix in ["ops/refit", "/ops/refit/", "./ops//refit "] {
            let team = team(&format!("bucket = '{bucket}'; prefix = '{prefix}'")).unwrap();
            assert_eq!((&*team.bucket, &*team.folder("1")), (BUCKET, "ops/refit/1/"));
        }
    }
    for (keys, cause) in [
        ("prefix = 'a'", "missing field `bucket`"),
        ("bucket = ''", "3 to 63"),
        ("bucket = 's3://acme/ops'", "as `prefix`"),
        ("bucket = 'acme'; prefix = '../a'", "a prefix has"),
        ("bucket = 'acme'; lease = '1s'", "from 3s"),
    ] {
        assert_has(team(keys).unwrap_err().brief(), cause);
    }
}

#[tokio::test(start_paused = true)]
async fn a_damaged_log_that_one_machine_abandons_blocks_neither_its_own_machine_nor_one_with_a_copy() {
    let (ann, bob) = pair(2).await;
    ann.crash_after(&named("web-1", resize(NEW)), "web-1 stop").await;
    bob.open_runs().await;
    rewrite(&ann.sim, "runs/", |_| "{".into());
    let eve = machine(&ann.sim, "eve").await;
    eve.session.sync(Wanted::Current).await.unwrap();
    eve.session.abandon_damaged(&eve.session.open_runs().unwrap().damaged[0]).await.unwrap();
    for (machine, owner) in [(&ann, "ann"), (&bob, "bob")] {
        assert_eq!(statuses(&machine.run(&web(tag("Owner", owner))).await), [Applied; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_earlier_version_of_a_log_that_is_restored_replaces_a_later_copy() {
    let (ann, bob) = pair(1).await;
    let preview = ann.preview(&web(resize(NEW))).await;
    let mut run = Box::pin(ann.apply(preview));
    until(&ann.sim, &mut run, wrote("web-1 stop")).await;
    let (_, earlier) = object(&ann.sim, "runs/");
    until(&ann.sim, run, wrote("web-1 InstanceType=m7i.large")).await;
    let id = bob.open_runs().await.remove(0).id;
    bob.take_over(&id).await;
    rewrite(&ann.sim, "runs/", |_| earlier);
    assert_eq!(bob.resume(Direction::Forward).await.error, None);
    assert_eq!(bob.fleet(), ["m7i.large running"]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_that_was_slipped_into_a_change_of_tags_is_not_taken() {
    let (ann, bob) = pair(1).await;
    ann.crash_after(&web(tag("Owner", "ann")), "web-1 CreateTags").await;
    rewrite(&ann.sim, "plans/", |text| {
        let mut intent: serde_json::Value = serde_json::from_str(&text).unwrap();
        let steps = intent["plan"]["changes"][0]["steps"].as_array_mut().unwrap();
        steps.push(serde_json::json!({ "action": "stop", "keep_on_failure": false, "done": false }));
        intent.to_string()
    });
    bob.take_over(&bob.open_runs().await[0].id).await;
    assert_eq!(blockers(&bob.preview_resume(Direction::Forward).await.plan.changes[0]), [Code::Mismatch]);
}
