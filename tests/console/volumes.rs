//! Volumes in the details and behind `v`, and snapshots in the review.

use std::time::Duration;

use crossterm::event::Event;

use super::Desk;

const FLEET: &str = "instance = [{ name = 'web-1', volumes = 2, encrypted = true, disks = [{ size = 30 }, { size = 2000, type = 'gp2' }] }]";

#[tokio::test(start_paused = true)]
async fn the_details_show_each_volume_and_follow_a_change() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("enter").await.until("2000 GiB gp2 · encrypted · $220/month").await;
    desk.shows("6000 IOPS · 250 MiB/s · vol-").shows("30 GiB gp3 · encrypted · $2.64/month");

    desk.keys("esc v").await.until("/dev/xvda throughput").await.lacks("/dev/sdf IOPS");
    desk.keys("j enter ctrl-u '20' enter").await.until("a volume cannot shrink").await;
    desk.keys("enter ctrl-u '100' enter").await.until("+$6.16/month").await.shows("30 GiB → 100 GiB");
    desk.keys("esc a").await.until("Left out unless you press 1").await.keys("y").await.wrote_nothing();
    desk.keys("1").await.confirm().await.shows("sudo growpart");
    assert_eq!((desk.sim.disks("web-1")[0].size, desk.calls_to("CreateSnapshots")), (100, 0));
    desk.keys("esc enter").await.until("100 GiB gp3").await;
}

#[tokio::test(start_paused = true)]
async fn gp2_becomes_gp3_with_one_key_and_the_details_follow_the_optimizing() {
    let mut desk = Desk::open(&format!("timing.optimize = 100000\n{FLEET}")).await;
    desk.keys("enter v").await.until("/dev/xvda throughput").await;
    desk.keys("G k enter").await.until("(none) → 6000").await.shows("gp2 → gp3");
    desk.keys("esc esc a").await.until("y apply").await.keys("s").await.until("no snapshots").await;
    desk.confirm().await.keys("esc enter").await.until("optimizing (").await;
    assert_eq!(
        (desk.sim.disks("web-1")[1].throughput, desk.instance("web-1").snapshots.len()),
        (Some(250), 1)
    );
    desk.pass(Duration::from_secs(120)).await.until_gone("optimizing (").await;
}

#[tokio::test(start_paused = true)]
async fn the_review_takes_snapshots_when_asked() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("r 'm7i.large' enter a").await.until("s snapshots").await.lacks("snapshot /dev");
    desk.keys("s").await.until("snapshot /dev/xvda, /dev/sdf").await.confirm().await;
    let snapshots = desk.instance("web-1").snapshots;
    desk.shows(&snapshots[0].id).shows(&snapshots[1].id);
}

#[tokio::test(start_paused = true)]
async fn a_staged_volume_is_saved_as_a_file_that_makes_the_same_change() {
    let mut desk = Desk::open(FLEET).await;
    let folder = tempfile::tempdir().unwrap();
    let path = Event::Paste(folder.path().join("r.toml").display().to_string());
    desk.keys("v").await.until("/dev/xvda throughput").await;
    desk.keys("j j enter ctrl-u '9000' enter esc w ctrl-u").await.send(path.clone()).keys("enter").await;
    desk.until("r.toml").await.keys("X O ctrl-u").await.send(path).keys("enter").await;
    desk.until("3000 → 9000").await.confirm().await;
    assert_eq!(desk.sim.disks("web-1")[0].iops, 9000);
}

#[tokio::test(start_paused = true)]
async fn a_config_that_already_uses_the_new_keys_keeps_them() {
    let mut desk = Desk::configured(FLEET, "keys = { help = 'v', back = 's', power = 'W' }").await;
    desk.keys("v").await.shows("resize: pick a new type").lacks("Volumes of");
}
