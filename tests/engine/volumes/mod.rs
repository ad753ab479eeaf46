//! Changes to volumes, and snapshots.

mod changes;
mod files;
mod snapshots;
mod sweep;

use std::time::Duration;

use refit::kinds::instance::VolumeField;
use refit::model::{Edit, Request};
use refit::sim::Fleet;

use super::{account::Account, requests::named};

const ROOT: &str = "/dev/xvda";
const DATA: &str = "/dev/sdf";
const AS_IT_WAS: [&str; 2] = ["gp3 30 3000 125", "gp2 2000 6000 0"];

/// `web-1`, with the volumes of [`AS_IT_WAS`]. `data` is more keys for the second.
async fn account(data: &str) -> Account {
    let fleet = format!(
        "timing = {{ stop = 200, start = 200, checks = 200, modify = 700, optimize = 600000, snapshot = 600000 }}
        instance = [{{ name = 'web-1', volumes = 2, disks = [{{ size = 30 }}, {{ size = 2000, type = 'gp2'{data} }}] }}]"
    );
    Account::of(Fleet::from_toml(&fleet).unwrap(), Default::default()).await
}

/// `settings` is such as `type=gp3 size=100`.
fn edit(device: &str, settings: &str) -> Edit {
    let mut edit = Edit::default();
    for (field, value) in settings.split(' ').filter_map(|it| it.split_once('=')) {
        edit.set(&field.parse::<VolumeField>().unwrap().of(device), &value.into());
    }
    edit
}

fn modify(device: &str, settings: &str) -> Request {
    named("web-1", edit(device, settings))
}

fn with_snapshots(mut request: Request) -> Request {
    request.entries[0].edit.instance.snapshot = true;
    request
}

/// The type, size, IOPS and throughput of each volume.
fn disks(account: &Account) -> Vec<String> {
    let disks = account.sim.disks("web-1").into_iter();
    disks
        .map(|it| format!("{} {} {} {}", it.volume_type, it.size, it.iops, it.throughput.unwrap_or(0)))
        .collect()
}

/// Moves the paused clock past the optimizing.
async fn an_hour_passes() {
    tokio::time::advance(Duration::from_hours(1)).await;
}
