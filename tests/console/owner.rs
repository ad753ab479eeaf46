//! Resizing through the owner: the offer, what is staged, and the run.

use crossterm::event::Event;

use super::Desk;

const FLEET: &str = "instance = [
    { name = 'app-1', stack = 'app' }, { name = 'app-2', stack = 'app' }, { name = 'loose' },
    { name = 'member', auto_scaling_group = 'pool' },
]
target_group = [{ name = 'shop', targets = [{ instance = 'app-1' }, { instance = 'app-2' }] }]
[[stack]]
name = 'app'
template = '''
Parameters:
  Size: {Type: String, Default: t3.small, AllowedValues: [t3.small, m7i.large]}
Resources:
  A: {Type: AWS::EC2::Instance, Properties: {InstanceType: !Ref Size}}
  B: {Type: AWS::EC2::Instance, Properties: {InstanceType: !Ref Size}}
'''";

fn size(desk: &Desk) -> String {
    desk.sim.stack("app").unwrap().parameters["Size"].clone()
}

#[tokio::test(start_paused = true)]
async fn the_owner_is_offered_only_where_there_is_one() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter").await.shows("1 through stack app").shows("2 only in place");
    desk.keys("esc").await.lacks("1 staged");
    desk.keys("G r 'm7i.large' enter").await.shows("1 through group pool");
    desk.keys("esc k r 'm7i.large' enter").await.lacks("only in place").shows("1 staged").wrote_nothing();
}

#[tokio::test(start_paused = true)]
async fn through_the_stack_all_that_share_the_parameter_move_and_nothing_stays_staged() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter enter").await.until("app-1, app-2").await.wrote_nothing();
    desk.keys("a")
        .await
        .until("y apply")
        .await
        .shows("takes app-1, app-2 down together, undrained")
        .lacks("accept a risk");
    desk.confirm().await.keys("esc").await.lacks("1 staged");
    assert_eq!(["app-1", "app-2"].map(|it| desk.type_and_state(it)), ["m7i.large running"; 2]);
    assert_eq!((size(&desk), desk.calls_to("StopInstances")), ("m7i.large".into(), 0));
    desk.until_that("the new types", |desk| {
        !desk.screen().lines().any(|it| it.contains("app-2") && it.contains("t3.small"))
    })
    .await;
}

#[tokio::test(start_paused = true)]
async fn only_in_place_leaves_the_stack_alone() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter 2").await.apply().await;
    assert_eq!(
        ["app-1", "app-2"].map(|it| desk.type_and_state(it)),
        ["m7i.large running", "t3.small running"]
    );
    assert_eq!(size(&desk), "t3.small");
}

#[tokio::test(start_paused = true)]
async fn two_staged_instances_show_one_change_which_goes_with_the_last_of_them() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter 1 j r 'm7i.large' enter 1").await.until("app-1, app-2").await;
    assert_eq!(desk.screen().matches("parameter Size  ").count(), 1, "{}", desk.screen());
    desk.lacks("did not select").keys("x").await.until("1 staged").await.shows("did not select");
    desk.keys("k x").await.lacks("parameter Size").keys("j j p").await.lacks("parameter Size");
}

#[tokio::test(start_paused = true)]
async fn a_blocked_stack_change_stays_staged_on_its_instance() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm5.large' enter 1 j j p").await.until("1 blocked").await.apply().await;
    desk.keys("esc").await.shows("1 staged").until("Size cannot be").await;
    assert!(desk.instance("loose").termination_protection);
    assert_eq!(size(&desk), "t3.small");
}

#[tokio::test(start_paused = true)]
async fn a_drain_that_the_config_demands_can_be_withdrawn_in_the_review() {
    let mut desk = Desk::configured(FLEET, "rollout.drain = true").await;
    desk.keys("r 'm7i.large' enter 1 a")
        .await
        .until("d no drain")
        .await
        .shows("cannot drain")
        .lacks("y apply");
    desk.keys("d").await.confirm().await;
    assert_eq!(size(&desk), "m7i.large");
}

#[tokio::test(start_paused = true)]
async fn the_copied_command_and_the_saved_file_go_through_the_owner_too() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter 1").await.until("app-1, app-2").await.keys("Y G enter").await;
    let command = format!(
        "refit resize --type m7i.large --through-owner --id {} --allow downtime",
        desk.instance("app-1").id
    );
    assert!(desk.copied[0].starts_with(&command), "{:?}", desk.copied);

    let path = desk.data().join("staged.toml");
    desk.keys("w ctrl-u").await.send(Event::Paste(path.display().to_string())).keys("enter").await;
    desk.until_that("the file", |_| std::fs::read_to_string(&path).is_ok_and(|it| !it.is_empty())).await;
    let saved = std::fs::read_to_string(&path).unwrap();
    assert!(saved.contains("through_owner = true") && saved.contains("allow = [\"downtime\"]"), "{saved}");
}
