//! Lists: loading, filtering, sorting, marks, and what is read when.

use std::time::Duration;

use crossterm::event::{MouseButton, MouseEventKind};
use refit::sim::{Fault, Rule, State};

use super::{Desk, FLEET, many};

#[tokio::test(start_paused = true)]
async fn the_first_frame_needs_no_reply_and_the_header_then_names_the_account() {
    let mut desk = Desk::before_loading(&format!("account = '444455556666'\n{FLEET}"), "");
    desk.frame();
    desk.shows("signing in…");
    assert_eq!(desk.sim.calls(), []);
    desk.until("refreshed").await.shows("prod · 444455556666 · eu-west-1");
}

#[tokio::test(start_paused = true)]
async fn rows_show_and_can_be_worked_before_the_last_page() {
    let mut desk = Desk::before_loading(&format!("page_size = 5\n{}", many(12)), "");
    desk.sim.inject(Rule::on("DescribeInstances", Fault::Hang).skip(2));
    desk.until("node-10").await.lacks("node-11").keys("/ 'node-7' enter p").await.shows("no → yes");
}

#[tokio::test(start_paused = true)]
async fn filters_select_by_text_and_by_term() {
    let mut desk = Desk::open(FLEET).await;
    for (filter, names) in [
        ("web-1", &["web-1", "web-10"][..]),
        ("wb2", &["web-2"]),
        ("s", &["scratch", "spare", "web-1", "web-2"]),
        ("ratc", &["scratch"]),
        ("db|spare", &["db", "spare"]),
        ("Env=test", &["web-10"]),
        ("tag:Owner=shop,search", &["web-1", "web-2"]),
        ("Role=web tag:Env!=prod", &["web-10"]),
        ("state:stopped", &["spare"]),
        ("type:m5", &["db"]),
        ("tag:Env=prod state:running type:t3", &["web-1", "web-2"]),
        ("!tag:Owner tag:Role", &["web-10"]),
        ("is:protected", &["db"]),
        ("is:protected or state:stopped", &["db", "spare"]),
        ("Role=web Env=test OR Owner=shop", &["web-1", "web-10"]),
        ("name:*b-1", &["web-1"]),
    ] {
        assert_eq!(desk.keys(&format!("/ '{filter}' enter")).await.names(), names, "{filter}");
    }
    desk.keys("/ 'stat:running' enter").await.shows("no field stat");
    desk.keys("/ 'nothing' enter")
        .await
        .shows("No instance matches the filter. Press / to change it, or esc to clear it.");
}

#[tokio::test(start_paused = true)]
async fn a_slip_or_a_loose_match_never_widens_what_is_marked() {
    let mut desk =
        Desk::open("instance = [{ name = 'db-1' }, { name = 'sandbox' }, { name = 'dumb' }]").await;
    assert_eq!(desk.keys("/ 'db' enter").await.names(), ["db-1"]);
    assert_eq!(desk.keys("/ '!db' enter").await.names(), ["dumb", "sandbox"]);
    for slip in ["!state:runing", "state:", "tag:", "is:", "type:", "!"] {
        desk.keys(&format!("/ '{slip}' enter *"))
            .await
            .shows("Instances 0/3")
            .shows("not understood")
            .lacks("3 marked");
    }
}

#[tokio::test(start_paused = true)]
async fn the_keys_of_a_row_work_in_its_details() {
    let mut desk = Desk::open(FLEET).await;
    desk.resize(80, 24).keys("enter").await.shows("p protect").keys("p").await.shows("yes → no");
    desk.keys("x space enter").await.lacks("p protect").keys("p").await.lacks("staged");
}

#[tokio::test(start_paused = true)]
async fn a_space_adds_to_the_filter_in_force() {
    let mut desk = Desk::open(FLEET).await;
    assert_eq!(desk.keys("/ 'web' enter / ' tag:Env=test' enter").await.names(), ["web-10"]);
}

#[tokio::test(start_paused = true)]
async fn names_sort_as_people_count_and_a_second_sort_reverses() {
    let mut desk = Desk::open(FLEET).await;
    assert_eq!(desk.names(), ["db", "scratch", "spare", "web-1", "web-2", "web-10"]);
    assert_eq!(desk.keys("o 'type' enter").await.names()[..2], ["scratch", "db"]);
    assert_eq!(desk.keys("o 'type' enter").await.names()[4..], ["db", "scratch"]);
}

#[tokio::test(start_paused = true)]
async fn protection_is_unknown_until_read_and_is_read_only_for_rows_on_screen() {
    let mut desk = Desk::before_loading(&many(300), "");
    desk.sim.inject(Rule::on("DescribeInstanceAttribute", Fault::Hang));
    desk.resize(80, 24).until("node-1 ").await.shows("1a unknown").lacks(" no ");
    assert!(desk.calls_to("DescribeInstanceAttribute") <= 6, "flags are read a few at a time");

    let mut desk = Desk::before_loading(&many(300), "");
    desk.resize(80, 24)
        .until("refreshed")
        .await
        .until_gone("unknown")
        .await
        .keys("G")
        .await
        .until_gone("unknown")
        .await;
    let asked: Vec<_> = desk
        .sim
        .calls()
        .into_iter()
        .filter(|call| call.action == "DescribeInstanceAttribute")
        .flat_map(|call| call.ids)
        .collect();
    assert!(asked.contains(&desk.instance("node-300").id) && !asked.contains(&desk.instance("node-150").id));
    assert!(asked.len() < 60, "{} flags were read", asked.len());
}

#[tokio::test(start_paused = true)]
async fn throttled_flags_show_as_unknown_and_are_read_again() {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.sim.inject(Rule::on("DescribeInstanceAttribute", Fault::Throttle));
    desk.resize(80, 24)
        .until("refreshed")
        .await
        .pass(Duration::from_secs(20))
        .await
        .shows("m5.large 1a unknown");
    desk.sim.clear_faults();
    desk.until_gone("unknown").await.shows("m5.large 1a yes");
}

#[tokio::test(start_paused = true)]
async fn a_lazy_filter_reads_rows_off_screen_and_counts_the_unread() {
    let mut desk = Desk::open(&many(120)).await;
    desk.keys("/ 'is:unprotected' enter").await.shows("still unread");
    desk.keys("* s 2 a").await.until("y apply").await.shows("still unread, which may match too");
    desk.until_gone("still unread")
        .await
        .shows("marked after you staged")
        .keys("esc")
        .await
        .shows("Instances 120/120");
}

#[tokio::test(start_paused = true)]
async fn protecting_all_that_is_unprotected_waits_for_the_rows_still_unread() {
    let mut desk = Desk::open(&many(120)).await;
    desk.keys("/ 'is:unprotected' enter * p a").await.shows("still unread…").lacks("y apply").confirm().await;
    assert!(desk.sim.instances().iter().all(|instance| instance.termination_protection));
}

#[tokio::test(start_paused = true)]
async fn a_draft_of_many_rows_is_planned_over_several_frames_and_all_of_it_shows() {
    let mut desk = Desk::open(&many(900)).await;
    desk.keys("* t a 'Team=x' enter esc").await.until("~ 900 instances").await.keys("X").await.lacks("Diff");
}

#[tokio::test(start_paused = true)]
async fn changes_made_elsewhere_arrive_by_themselves() {
    let mut desk = Desk::open(FLEET).await;
    desk.sim.edit(|fleet| {
        let instance = fleet.instance_mut("web-2").unwrap();
        (instance.instance_type, instance.termination_protection) = ("t3.2xlarge".into(), true);
    });
    desk.lacks("t3.2xlarge").pass(Duration::from_secs(31)).await.shows("t3.2xlarge 1a yes");
}

#[tokio::test(start_paused = true)]
async fn refreshing_can_be_turned_off() {
    let mut desk = Desk::configured(FLEET, "console.refresh = '0s'").await;
    desk.pass(Duration::from_mins(5)).await;
    assert_eq!(desk.calls_to("DescribeInstances"), 1);
    assert_eq!(desk.keys("R").await.calls_to("DescribeInstances"), 2);
}

#[tokio::test(start_paused = true)]
async fn the_cursor_stays_on_its_instance_when_a_row_above_it_goes() {
    let mut desk = Desk::open(&many(3)).await;
    desk.keys("j").await.sim.edit(|fleet| _ = fleet.instances.remove(0));
    desk.keys("R").await.lacks("node-1").keys("s 2").await.apply().await;
    assert_eq!(
        [desk.instance("node-2").state, desk.instance("node-3").state],
        [State::Stopped, State::Running]
    );
}

#[tokio::test(start_paused = true)]
async fn a_dialog_is_cancelled_when_its_target_goes() {
    let mut desk = Desk::open(&many(3)).await;
    desk.keys("j s").await.shows("Stage for node-2").sim.edit(|fleet| _ = fleet.instances.remove(1));
    desk.until("Gone from AWS")
        .await
        .lacks("Stage for")
        .keys("enter esc a")
        .await
        .shows("Nothing is staged")
        .wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn the_mouse_selects_marks_and_scrolls() {
    let mut desk = Desk::open(&format!("{}[[stack]]\nname = 'billing'", many(60))).await;
    let click = MouseEventKind::Down(MouseButton::Left);
    let (column, row) = desk.find("node-5 ");
    desk.mouse(click, (column, row))
        .await
        .shows("› node-5")
        .mouse(click, (2, row + 1))
        .await
        .shows("›● node-6");
    for _ in 0..10 {
        desk.mouse(MouseEventKind::ScrollDown, (column, row)).await;
    }
    desk.shows("› node-36");
    let stack = desk.find("billing");
    desk.mouse(click, stack).await.keys("p").await.shows("~ billing stack");
    let (heading, tab) = (desk.find("NAME"), desk.find("4 History"));
    desk.mouse(click, heading).await.shows("NAME ↓").mouse(click, tab).await.shows("No runs yet");
}

#[tokio::test(start_paused = true)]
async fn switching_profile_drops_rows_marks_plans_and_late_replies() {
    let mut desk = Desk::before_loading(FLEET, "");
    let other = desk.add_profile("other", "account = '999900001111'\n[[instance]]\nname = 'theirs'");
    desk.until("refreshed").await.keys("space p").await.hold_replies().keys("R c 'other' enter").await;
    desk.shows("The changes staged for 1 resource will be discarded").keys("y").await.release_replies().await;
    desk.until("refreshed")
        .await
        .shows("other · 999900001111")
        .lacks("marked")
        .lacks("staged")
        .lacks("billing");
    assert_eq!(desk.names(), ["theirs"]);
    desk.keys("p").await.apply().await.wrote_nothing();
    assert!(other.instance("theirs").unwrap().termination_protection);
}

#[tokio::test(start_paused = true)]
async fn an_empty_region_says_how_to_leave_it() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("c 'us-west-2' enter").await.until("refreshed").await;
    desk.shows(
        "There are no instances in us-west-2 of account 111122223333. Press c to switch profile or region",
    );
}
