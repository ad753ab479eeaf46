//! Keys stage edits, and the cloud hears of none of them before the review.

use crossterm::event::Event;
use refit::sim::{Fault, Rule};

use super::{Desk, FLEET, many};

#[tokio::test(start_paused = true)]
async fn a_staged_edit_shows_in_the_row_and_the_diff_until_it_is_unstaged() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web-2' enter p P r 't3.large' enter").await;
    desk.shows("running ok t3.small → t3.large 1a no → yes")
        .shows("+stop protection")
        .shows("Diff · +$46/month at list prices");
    desk.keys("x").await.lacks("→").lacks("Diff").wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn a_second_toggle_takes_the_first_back() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p").await.shows("yes → no").keys("p").await.lacks("→").lacks("staged");
}

#[tokio::test(start_paused = true)]
async fn a_toggle_reads_an_unknown_flag_first_and_the_review_waits_for_it() {
    let mut desk = Desk::open(FLEET).await;
    desk.hold_replies().keys("R").await.shows("unknown").keys("p").await.shows("reading 1 flag").lacks("→");
    desk.keys("a y").await.lacks("y apply").release_replies().await.confirm().await;
    assert!(!desk.instance("db").termination_protection);
}

#[tokio::test(start_paused = true)]
async fn nothing_is_staged_from_a_flag_that_cannot_be_read() {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.sim.inject(Rule::on("DescribeInstanceAttribute", Fault::Deny));
    desk.until("refreshed").await.keys("p").await.shows("ec2:DescribeInstanceAttribute is denied");
    desk.keys("a").await.shows("Nothing is staged").wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn a_filter_on_a_flag_that_cannot_be_read_does_not_say_that_nothing_matches() {
    let mut desk = Desk::before_loading(FLEET, "");
    desk.sim.inject(Rule::on("DescribeInstanceAttribute", Fault::Deny));
    desk.until("refreshed").await.keys("/ 'is:protected' enter").await.until("6 could not be read").await;
    desk.shows("No instance is known to match the filter");
}

#[tokio::test(start_paused = true)]
async fn over_a_mixed_selection_a_toggle_turns_protection_on_and_says_so() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'tag:Env=prod' enter * p")
        .await
        .shows("The selection is mixed, so termination protection goes on");
    desk.apply().await;
    assert!(["db", "web-1", "web-2"].iter().all(|name| desk.instance(name).termination_protection));
    assert_eq!(desk.sim.writes().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_stack_whose_listing_has_no_flag_is_read_by_name_and_unprotected() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("2 j p").await.shows("yes → no").apply().await;
    assert!(!desk.sim.stack("network").unwrap().termination_protection);
}

#[tokio::test(start_paused = true)]
async fn tags_are_added_changed_renamed_and_removed_over_many_instances() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web' enter * t").await.shows("Owner mixed: search, shop 2").shows("Role web all");
    desk.keys("enter 'live' enter").await.shows("Env mixed → live");
    desk.keys("j j r ctrl-u 'Team' enter").await.shows("- Owner").shows("+ Team");
    desk.keys("k d a ' Note = a=b ' enter a 'Empty' enter enter esc").await.wrote_nothing().apply().await;
    let tags = |name| {
        Vec::from_iter(desk.instance(name).tags.iter().map(|(key, value)| format!("{key}={value}"))).join(" ")
    };
    assert_eq!(tags("web-1"), "Empty= Env=live Name=web-1 Note=a=b Team=shop");
    assert_eq!(tags("web-2"), "Empty= Env=live Name=web-2 Note=a=b Team=search");
    assert_eq!(tags("web-10"), "Empty= Env=live Name=web-10 Note=a=b");
}

#[tokio::test(start_paused = true)]
async fn a_stray_enter_does_not_blank_mixed_values() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web' enter * t enter enter esc").await.lacks("staged");
}

#[tokio::test(start_paused = true)]
async fn a_bad_tag_is_refused_and_what_was_typed_is_kept() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("t a 'aws:x=1' enter")
        .await
        .shows("AWS reserves keys that begin with aws:")
        .shows("Add aws:x=1");
    desk.keys(&format!("ctrl-u 'Long={}' enter", "x".repeat(257)))
        .await
        .shows("it has 257 characters, and AWS allows 256")
        .lacks("staged");
    desk.keys("backspace enter").await.shows("1 staged");
}

#[tokio::test(start_paused = true)]
async fn a_rename_onto_another_value_is_shown_as_blocked_in_the_editor() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'web-2' enter t r ctrl-u 'Role' enter")
        .await
        .shows("web-2 is blocked")
        .keys("x")
        .await
        .lacks("blocked")
        .lacks("staged");
}

#[tokio::test(start_paused = true)]
async fn two_keys_merge_in_the_editor_once_their_values_no_longer_differ() {
    let mut desk = Desk::open("[[instance]]\nname = 'web'\ntags = { Env = 'prod', env = 'staging' }").await;
    desk.keys("t r ctrl-u 'Environment' enter G r ctrl-u 'Environment' enter").await.shows("web is blocked");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("r.toml");
    desk.keys("esc w ctrl-u").await.send(Event::Paste(path.display().to_string())).keys("enter").await;
    desk.until("cannot save").await;
    assert!(!path.exists());
    desk.keys("t G d").await.lacks("blocked").keys("esc").await.apply().await;
    let tags = desk.instance("web").tags;
    assert_eq!((tags.len(), &*tags["Environment"]), (2, "prod"));
}

#[tokio::test(start_paused = true)]
async fn a_rename_onto_a_staged_value_is_refused_in_the_editor() {
    let mut desk = Desk::open("[[instance]]\nname = 'web'\ntags.Env = 'prod'").await;
    desk.keys("t a 'Stage=test' enter g r ctrl-u 'Stage' enter").await.shows(r#"Stage is already "test""#);
    desk.keys("esc esc").await.apply().await;
    let tags = desk.instance("web").tags;
    assert_eq!((&*tags["Env"], &*tags["Stage"]), ("prod", "test"));
}

#[tokio::test(start_paused = true)]
async fn the_settings_editor_shows_mixed_values_and_stages_only_what_differs() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'tag:Env=prod' enter * e G k").await.shows("› termination protection mixed");
    desk.keys("enter").await.shows("mixed → yes").shows("2 staged").keys("x").await.lacks("staged");
    desk.keys("enter enter esc").await.apply().await;
    assert!(!desk.instance("db").termination_protection);
    assert_eq!(desk.sim.writes().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn the_power_menu_starts_stops_and_reboots() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'spare' enter s 2").await.shows("Nothing to stop: it is already stopped");
    desk.keys("s enter / 'web-2' enter s enter / 'db' enter s 3").await.apply().await;
    assert_eq!(
        [desk.type_and_state("spare"), desk.type_and_state("web-2")],
        ["t3.small running", "t3.small stopped"]
    );
    assert_eq!(desk.sim.writes().iter().filter(|call| call.action == "RebootInstances").count(), 1);
}

#[tokio::test(start_paused = true)]
async fn pasted_text_is_never_read_as_commands() {
    let mut desk = Desk::open(FLEET).await;
    let paste = |text: &str| Event::Paste(text.to_owned());
    desk.send(paste("*pay\n")).settle().await.shows("it was ignored").lacks("marked");
    desk.keys("/").await.send(paste("web-2\n")).settle().await.shows("enter keep");
    desk.keys("enter p a").await.until("y apply").await.send(paste("y")).settle().await.wrote_nothing();
    desk.keys("q").await.send(paste("y")).settle().await;
    assert!(!desk.has_quit);
}

#[tokio::test(start_paused = true)]
async fn quitting_asks_only_when_there_is_something_to_lose() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("p q").await.shows("will be discarded").keys("enter n ctrl-c").await.shows("Quit?");
    assert!(!desk.has_quit);
    assert!(desk.keys("ctrl-c").await.has_quit);
    assert!(Desk::open(FLEET).await.keys("q").await.has_quit);

    let mut desk = Desk::open(FLEET).await;
    desk.keys("s 2 a").await.until("y apply").await.keys("y q").await.shows("A run is in progress");
    assert!(!desk.has_quit);
}

#[tokio::test(start_paused = true)]
async fn protection_comes_off_no_row_while_the_flag_of_another_cannot_be_read() {
    let fleet = "instance = [{ name = 'a' }, { name = 'b', termination_protection = true }]";
    let mut desk = Desk::before_loading(fleet, "");
    desk.sim.inject(Rule::on("DescribeInstanceAttribute", Fault::Deny).id(desk.instance("a").id));
    desk.until("refreshed").await.keys("* p").await.shows("of 1 row, so nothing is staged");
    desk.keys("a").await.shows("Nothing is staged").wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn unstaging_takes_back_a_toggle_that_waits_for_unread_rows() {
    for key in ["x", "X", "esc"] {
        let mut desk = Desk::open(&many(120)).await;
        desk.keys("/ 'is:unprotected' enter * p").await.shows("still unread").keys(key).await;
        desk.until_gone("still unread").await.until_gone("reading").await;
        // Clearing the filter only ends the marking, and leaves the toggle to the rows marked so far.
        assert_eq!(desk.screen().contains("no → yes"), key == "esc", "{key}:\n{}", desk.screen());
    }
}

#[tokio::test(start_paused = true)]
async fn rows_of_several_kinds_are_counted_as_resources() {
    Desk::open(FLEET).await.keys("p 2 p X").await.shows("Unstaged 2 resources.");
}
