//! A second start shows the cached rows at once, says how old they are, and decides nothing from them.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use refit::sim::{Fault, Rule, State};

use super::{Desk, FLEET, many};

const LATER: Duration = Duration::from_hours(2);

/// A second start, two hours on, which AWS has not answered yet.
async fn restarted(fleet: &str, config: &str) -> Desk {
    let mut desk =
        Desk::configured(&format!("{fleet}\n").replace("timing = {", "timing = { latency = 500,"), config)
            .await;
    desk.until_gone("unknown").await;
    desk.restart(LATER).await
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn kept(desk: &Desk) -> Vec<PathBuf> {
    files(&desk.data().join("cache/listings"))
}

fn instances_file(desk: &Desk) -> PathBuf {
    kept(desk).into_iter().find(|path| path.ends_with("instances.jsonl")).unwrap()
}

#[tokio::test(start_paused = true)]
async fn rows_and_flags_show_with_their_age_and_their_guard_before_sts_answers() {
    let mut desk = restarted(FLEET, "[[guard]]\naccounts = ['111122223333']\nlabel = 'LIVE'").await;
    desk.sim.inject(Rule::any(Fault::Hang));
    desk.settle().await.shows("LIVE prod · 111122223333").shows("cached 2h ago, signing in…");
    desk.shows("Instances 6").shows("billing").shows("yes (2h)").lacks("refreshed");
    desk.keys("/ 'tag:Env=prod is:unprotected' enter").await.shows("3 by cached flags");
    assert_eq!(desk.names(), ["web-1", "web-2"]);
    desk.keys("enter").await.shows("Owner = shop").lacks("is gone");
}

#[tokio::test(start_paused = true)]
async fn the_refresh_drops_what_is_gone_and_keeps_the_cursor_the_marks_and_the_filter() {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.edit(|fleet| fleet.instances.retain(|it| it.name != "web-1"));
    desk.keys("/ 'web' enter j space").await.shows("cached 2h ago");
    assert_eq!(desk.names(), ["web-1", "web-2", "web-10"]);
    desk.until("refreshed").await.until_gone("(2h)").await.lacks("cached").shows("1 marked");
    assert_eq!(desk.names(), ["web-2", "web-10"]);
    desk.shows("● web-2").shows("› web-10");
}

#[tokio::test(start_paused = true)]
async fn a_toggle_goes_by_the_flag_that_aws_has_now() {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.edit(|fleet| fleet.instance_mut("db").unwrap().termination_protection = false);
    desk.settle().await.shows("yes (2h)").keys("p").await.shows("Asking AWS about 1 cached row");
    desk.until("1 staged").await.apply().await;
    assert!(desk.instance("db").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn an_edit_waits_for_the_fresh_row_and_keeps_what_was_typed_meanwhile() {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.edit(|fleet| fleet.instance_mut("spare").unwrap().state = State::Running);
    desk.sim.inject(Rule::on("DescribeInstances", Fault::Hang).param("MaxResults", "100"));
    desk.keys("/ 'spare' enter").await.shows("stopped").keys("s 'stop' enter").await.lacks("staged");
    desk.until("1 staged").await.shows("cached 2h ago").apply().await;
    assert_eq!(desk.type_and_state("spare"), "t3.small stopped");
}

#[tokio::test(start_paused = true)]
async fn an_edit_of_a_deleted_row_lands_on_no_other() {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.edit(|fleet| fleet.instances.retain(|it| it.name != "db"));
    desk.settle().await.keys("t a 'X=1' enter").await.until("nothing was done").await;
    desk.until("refreshed").await.lacks("staged").lacks("Tags of");
}

#[tokio::test(start_paused = true)]
async fn no_key_acts_on_a_row_that_only_a_cached_value_let_through_the_filter() {
    for key in ["p", "P", "t", "r"] {
        let mut desk = restarted(FLEET, "").await;
        desk.sim
            .edit(|fleet| _ = fleet.instance_mut("web-2").unwrap().tags.insert("Env".into(), "test".into()));
        desk.sim.inject(Rule::on("DescribeInstances", Fault::Hang).param("MaxResults", "100"));
        desk.until_gone("signing in").await.keys(&format!("/ 'tag:Env=prod' enter G {key}")).await;
        desk.until("nothing was done").await.lacks("staged").wrote_nothing();
    }
}

/// `web-2` is confirmed and under the cursor. It shows by its cached flag, since no flag could be read yet.
async fn on_a_cached_flag() -> Desk {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.inject(Rule::on("DescribeInstanceAttribute", Fault::Offline));
    desk.until("refreshed").await.keys("/ 'tag:Env=prod is:unprotected' enter G").await.shows("› web-2");
    desk.pass(Duration::from_secs(10)).await.shows("by cached flags").sim.clear_faults();
    desk
}

#[tokio::test(start_paused = true)]
async fn a_key_waits_for_the_flag_that_lets_its_row_through_the_filter() {
    for key in ["p", "t", "r", "S"] {
        let mut desk = on_a_cached_flag().await;
        desk.sim.edit(|fleet| fleet.instance_mut("web-2").unwrap().termination_protection = true);
        desk.keys(key).await.until("no longer matches").await.lacks("staged").wrote_nothing();
    }
    let mut desk = on_a_cached_flag().await;
    desk.keys("p").await.until("1 staged").await.apply().await;
    assert!(desk.instance("web-2").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn a_key_gives_up_if_that_flag_cannot_be_read() {
    for fault in [Fault::Deny, Fault::Offline] {
        let mut desk = on_a_cached_flag().await;
        desk.sim.inject(Rule::on("DescribeInstanceAttribute", fault));
        desk.keys("t").await.until("cannot confirm the cached rows").await.lacks("Tags of");
    }
}

#[tokio::test(start_paused = true)]
async fn a_cached_stack_that_is_described_as_deleted_takes_no_key() {
    for key in ["D", "t", "p"] {
        let mut desk = restarted(FLEET, "").await;
        desk.sim.edit(|fleet| fleet.stack_mut("billing").unwrap().status = "DELETE_COMPLETE".into());
        desk.sim.inject(Rule::on("DescribeStacks", Fault::Hang).times(1));
        desk.keys(&format!("2 {key}")).await.until("terminated or deleted").await.lacks("staged");
        assert_eq!(desk.pass(Duration::from_secs(5)).await.calls_to("DetectStackDrift"), 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_drift_check_starts_only_on_a_cached_stack_that_is_still_there() {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.edit(|fleet| fleet.stacks.retain(|it| it.name != "billing"));
    desk.keys("2 D").await.shows("Asking AWS about 1 cached row first");
    assert_eq!(desk.until("nothing was done").await.calls_to("DetectStackDrift"), 0);
    desk.keys("D").await.until("IN_SYNC").await;
    assert_eq!(desk.calls_to("DetectStackDrift"), 1);
}

#[tokio::test(start_paused = true)]
async fn mark_all_ends_with_the_rows_that_match_now() {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.edit(|fleet| {
        fleet.instance_mut("db").unwrap().termination_protection = false;
        fleet.instance_mut("web-1").unwrap().termination_protection = true;
        fleet.instance_mut("web-2").unwrap().tags.insert("Env".into(), "test".into());
    });
    desk.keys("/ 'tag:Env=prod is:unprotected' enter *").await.shows("2 marked so far");
    desk.keys("p").await.until("1 staged").await.apply().await;
    let protected = ["db", "web-1", "web-2"].map(|name| desk.instance(name).termination_protection);
    assert_eq!(protected, [true, true, false]);
}

#[tokio::test(start_paused = true)]
async fn an_audit_that_rests_on_cached_flags_is_not_exported() {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.edit(|fleet| fleet.instance_mut("db").unwrap().termination_protection = false);
    desk.sim.inject(Rule::on("DescribeInstanceAttribute", Fault::Offline));
    desk.keys("/ 'is:protected' enter").await.until("refreshed").await.shows("6 by cached flags");
    desk.keys(": 'export' enter").await.until("cannot confirm the cached rows").await;
    // A row that a cached flag keeps out counts too.
    desk.keys("/ 'is:protected web' enter : 'export' enter")
        .await
        .shows("still being read")
        .sim
        .clear_faults();
    desk.keys("/ 'is:protected' enter").await.until_gone("by cached flags").await.shows("Instances 0/6");
}

#[tokio::test(start_paused = true)]
async fn flags_out_of_sight_are_read_again_last() {
    let mut desk = Desk::open(&format!("timing = {{ latency = 500 }}\n{}", many(60))).await;
    desk.keys("/ 'is:unprotected' enter").await.until("Instances 60/60").await;
    let mut desk = desk.restart(LATER).await;
    let before = desk.calls_to("DescribeInstanceAttribute");
    desk.until("refreshed").await.until_gone("(2h)").await;
    assert!(desk.calls_to("DescribeInstanceAttribute") - before < 50);
    desk.until_that("every flag", |it| it.calls_to("DescribeInstanceAttribute") - before > 60).await;
    desk.pass(Duration::from_secs(2)).await.keys("/ 'is:unprotected' enter").await;
    desk.shows("Instances 60/60").lacks("cached");
}

#[tokio::test(start_paused = true)]
async fn offline_the_rows_stay_and_cannot_be_edited_until_aws_is_back() {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.inject(Rule::any(Fault::Offline));
    desk.until("These rows are cached").await.shows("cannot sign in").shows("cached 2h ago").shows("web-10");
    desk.keys("t").await.shows("Not signed in").lacks("Tags of").sim.clear_faults();
    desk.until("refreshed").await.lacks("cached").lacks("out of date").wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn a_listing_that_fails_part_way_removes_no_row_and_is_not_saved() {
    let mut desk = restarted(&format!("page_size = 2\n{FLEET}"), "").await;
    let before = fs::read(instances_file(&desk)).unwrap();
    desk.sim.inject(Rule::on("DescribeInstances", Fault::Deny).skip(1));
    desk.until("out of date").await.shows("Instances 6").shows("cached 2h ago");
    desk.keys("* t").await.until("cannot confirm the cached rows").await.lacks("Tags of");
    let desk = desk.restart(LATER).await;
    assert_eq!(fs::read(instances_file(&desk)).unwrap(), before);
}

#[tokio::test(start_paused = true)]
async fn rows_of_another_account_go_as_soon_as_sts_answers() {
    let mut desk = restarted(FLEET, "").await;
    let other = "account = '999900001111'\ntiming = { latency = 500 }\n[[instance]]\nname = 'theirs'";
    desk.add_profile("prod", other).inject(Rule::on("DescribeInstances", Fault::Hang).times(1));
    desk.settle().await.keys("* p").await.shows("web-10").until("999900001111").await;
    desk.shows("now reach another account").lacks("web-10").lacks("billing").lacks("111122223333");
    desk.until("theirs").await.lacks("marked").lacks("staged");
}

#[tokio::test(start_paused = true)]
async fn a_switch_back_shows_that_profiles_rows_at_once() {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.add_profile("other", "account = '999900001111'\n[[instance]]\nname = 'theirs'");
    desk.until("refreshed").await.saved().await;
    desk.keys("c 'other' enter").await.until("theirs").await.lacks("web-10").until("refreshed").await;
    desk.sim.inject(Rule::any(Fault::Hang));
    desk.keys("c 'prod' enter").await.shows("web-10").shows("cached").lacks("theirs");
}

#[tokio::test(start_paused = true)]
async fn a_file_that_cannot_be_trusted_is_ignored_and_only_a_newer_one_is_left() {
    let spoilers: [fn(String) -> String; 6] = [
        |text| text.replace("web-10", "web-11"),
        |text| text[..text.len() / 2].to_owned(),
        |text| text.lines().take(3).map(|line| format!("{line}\n")).collect(),
        |text| text + &" ".repeat(2 << 20),
        |_| String::new(),
        |text| text.replacen("\"format\":1", "\"format\":2", 1),
    ];
    for spoil in spoilers {
        let mut desk = restarted(FLEET, "").await;
        let path = instances_file(&desk);
        let spoilt = spoil(fs::read_to_string(&path).unwrap());
        fs::write(&path, &spoilt).unwrap();
        desk.settle().await.shows("billing").lacks("web-1").until("refreshed").await.shows("web-10");
        let _desk = desk.restart(LATER).await;
        assert_eq!(fs::read_to_string(&path).unwrap() == spoilt, spoilt.contains("\"format\":2"));
    }
}

#[tokio::test(start_paused = true)]
async fn rows_of_over_a_month_ago_are_not_shown() {
    let mut desk = restarted(FLEET, "").await.restart(Duration::from_hours(31 * 24)).await;
    desk.settle().await.shows("Asking AWS whose credentials").lacks("web-10");
}

#[tokio::test(start_paused = true)]
async fn a_listing_is_written_again_only_if_it_has_changed() {
    let mut desk = Desk::open(FLEET).await;
    desk.saved().await;
    let path = instances_file(&desk);
    let before = fs::read_to_string(&path).unwrap();
    desk.pass(Duration::from_secs(40)).await.until("refreshed just now").await.saved().await;
    assert_eq!(fs::read_to_string(&path).unwrap(), before);
    desk.sim.edit(|fleet| fleet.instance_mut("db").unwrap().instance_type = "m5.xlarge".into());
    desk.keys("R").await.until("m5.xlarge").await.until("refreshed").await.saved().await;
    assert!(fs::read_to_string(&path).unwrap().contains("m5.xlarge"));
}

#[tokio::test(start_paused = true)]
async fn the_files_are_private_and_hold_no_outputs_or_parameters() {
    let mut desk = Desk::demo(140, 40).await;
    desk.saved().await;
    let text: String = kept(&desk).iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    assert!(desk.sim.fleet().stacks.iter().filter(|it| text.contains(&it.name)).count() > 2);
    for field in ["output", "parameter", "description", "reason", "token\"", "arn:aws:sts"] {
        assert!(!text.contains(&format!("\"{field}")), "it holds {field}");
    }
    #[cfg(unix)]
    for path in kept(&desk) {
        use std::os::unix::fs::PermissionsExt;
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&path), mode(path.parent().unwrap())), (0o600, 0o700));
    }
}

#[tokio::test(start_paused = true)]
async fn turning_it_off_shows_nothing_and_removes_what_was_kept() {
    let desk = restarted(FLEET, "").await;
    assert_eq!(kept(&desk).len(), 5);
    let mut desk = desk.with_config("console.cache_rows = false").restart(LATER).await;
    desk.settle().await.lacks("web-10").until("refreshed").await.until_gone("unknown").await.saved().await;
    assert_eq!(kept(&desk), [""; 0].map(PathBuf::from));
}

#[tokio::test(start_paused = true)]
async fn a_cache_that_cannot_be_written_only_warns() {
    let mut desk = Desk::before_loading(FLEET, "");
    fs::create_dir(desk.data().join("cache")).unwrap();
    fs::write(desk.data().join("cache/listings"), "").unwrap();
    desk.until("cannot write the cache").await.until("refreshed").await.shows("web-10");
}

#[cfg(unix)]
#[test]
fn the_binary_goes_by_the_keys_and_the_endpoint_and_stores_no_key() {
    use crate::support::Sandbox;
    let sandbox = Sandbox::new(FLEET);
    sandbox.terminal("", 80, 24).wait_for("refreshed").send("q").exits(0);
    sandbox.sim().inject(Rule::any(Fault::Hang));
    sandbox.terminal("", 80, 24).wait_for("web-10").wait_for("signing in").send("q").exits(0);
    let text: String = (files(Path::new(sandbox.variable("HOME"))).iter())
        .filter(|path| path.extension().is_some_and(|it| it == "jsonl"))
        .map(|path| fs::read_to_string(path).unwrap())
        .collect();
    assert!(text.contains("web-10"));
    assert!(
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].iter().all(|it| !text.contains(sandbox.variable(it)))
    );

    // New keys have no last account, so the rows come once STS has answered.
    let sandbox = sandbox.with("AWS_ACCESS_KEY_ID", "AKIAANOTHERDUMMYKEY0");
    let calls = sandbox.sim().calls().len();
    let mut terminal = sandbox.terminal("", 80, 24);
    sandbox.wait_for(|sim| sim.calls().len() > calls);
    terminal.send("?").wait_for("esc").send(crate::support::key::CTRL_C).exits(0);
    assert!(!String::from_utf8_lossy(terminal.bytes()).contains("cached"));
    sandbox.sim().clear_faults();
    sandbox.sim().inject(Rule::on("DescribeInstances", Fault::Hang));
    sandbox.terminal("", 80, 24).wait_for("web-10").wait_for("cached");

    let elsewhere = Sandbox::new("instance = [{ name = 'theirs' }]");
    elsewhere.sim().inject(Rule::on("DescribeInstances", Fault::Hang));
    let sandbox = sandbox.with("AWS_ENDPOINT_URL", elsewhere.endpoint());
    assert!(!sandbox.terminal("", 80, 24).wait_for("Loading instances").text().contains("web-10"));
}

#[tokio::test(start_paused = true)]
async fn a_mark_made_on_a_cached_value_lapses_whatever_is_pressed_before_aws_answers() {
    for (keys, first_is_marked) in [("esc p", true), ("space p", false)] {
        let mut desk = restarted(FLEET, "").await;
        desk.sim.edit(|fleet| {
            fleet.instance_mut("db").unwrap().termination_protection = false;
            fleet.instance_mut("web-2").unwrap().tags.insert("Env".into(), "test".into());
        });
        desk.keys(&format!("/ 'tag:Env=prod' enter * {keys}")).await.until(" staged").await.apply().await;
        let protected = ["db", "web-1", "web-2"].map(|name| desk.instance(name).termination_protection);
        assert_eq!(protected, [first_is_marked, true, false], "{keys}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_protection_key_that_waits_never_reaches_rows_that_are_marked_after_it() {
    for later in ["esc / 'db' enter *", "esc / 'db' enter space"] {
        let mut desk = restarted(FLEET, "").await;
        desk.sim.inject(Rule::on("DescribeInstances", Fault::Throttle).param("MaxResults", "100").times(2));
        desk.until_gone("signing in")
            .await
            .keys("/ 'web' enter * p")
            .await
            .shows("Once all the rows are marked");
        desk.keys(later).await.shows("termination protection is left alone");
        desk.until("refreshed").await.until_gone("(2h)").await.lacks("staged").wrote_nothing();
    }
}

#[tokio::test(start_paused = true)]
async fn a_key_that_waits_for_marks_gives_up_if_they_cannot_be_confirmed() {
    for (denied, filter) in [("DescribeInstances", "web"), ("DescribeInstanceAttribute", "is:unprotected")] {
        for key in ["p", "t"] {
            let mut desk = restarted(FLEET, "").await;
            desk.sim.inject(Rule::on(denied, Fault::Deny));
            desk.until_gone("signing in").await.keys(&format!("/ '{filter}' enter * {key}")).await;
            desk.until("cannot confirm the cached rows").await.sim.clear_faults();
            desk.keys("R")
                .await
                .until("refreshed")
                .await
                .until_gone("(2h)")
                .await
                .lacks("staged")
                .lacks("Tags of");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_that_cannot_be_planned_is_not_said_to_change_nothing() {
    let mut desk = restarted(FLEET, "").await;
    desk.sim.inject(Rule::on("DescribeInstances", Fault::Deny));
    desk.until_gone("signing in").await.keys("space / 'nothing' enter * p").await;
    desk.until("cannot be planned").await.lacks("change nothing");
}
