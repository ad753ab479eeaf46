//! The settings of a launch that are not fields of the diff, and the instance count behind it.

use super::{Line, Tone};
use crate::kinds::instance::{Headcount, Launch, Member, VolumeSpec};
use crate::model::phrase::{cpu_layout, first_of};

const MOST_NAMED: usize = 12;

/// Labels and values, leaving out what the launch does not set.
pub fn rows(launch: &Launch) -> Vec<(&'static str, String)> {
    let it = &launch.blueprint;
    let list = |parts: Vec<Option<String>>| {
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).filter(|text| !text.is_empty())
    };
    let placement = list(vec![
        it.placement_group.clone(),
        it.partition_number.map(|number| format!("partition {number}")),
        it.tenancy.as_ref().map(|tenancy| format!("{tenancy} tenancy")),
        it.host_id.clone(),
    ]);
    let user_data = it.user_data.as_ref().map(|data| {
        format!("{} bytes from {}", data.bytes, data.file.file_name().unwrap_or_default().display())
    });
    let rows = [
        ("template", it.launch_template.as_ref().map(|it| format!("{} version {}", it.label(), it.version))),
        ("image", it.image_id.clone()),
        ("key pair", it.key_name.clone()),
        ("subnet", list(vec![it.subnet_id.clone(), it.availability_zone.clone()])),
        ("public IP", it.assign_public_ip.map(|on| if on { "yes" } else { "no" }.to_owned())),
        ("private IP", it.private_ip_address.clone()),
        ("CPU", it.core_count.zip(it.threads_per_core).map(|(cores, threads)| cpu_layout(cores, threads))),
        ("placement", placement),
        ("user data", user_data),
    ];
    let volumes = it.volumes.iter().map(|spec| ("volume", list(volume(spec))));
    let tagged = ("volumes", launch.volume_tags().map(|_| "tagged like the instance".to_owned()));
    rows.into_iter().chain(volumes).chain([tagged]).filter_map(|(label, text)| Some((label, text?))).collect()
}

fn volume(it: &VolumeSpec) -> Vec<Option<String>> {
    let either = |on: Option<bool>, yes: &str, no: &str| on.map(|on| if on { yes } else { no }.to_owned());
    vec![
        Some(it.device_name.clone()),
        it.volume_size.map(|size| format!("{size} GiB")),
        it.volume_type.clone(),
        it.iops.map(|iops| format!("{iops} IOPS")),
        it.throughput.map(|rate| format!("{rate} MiB/s")),
        it.snapshot_id.clone(),
        either(it.encrypted, "encrypted", "not encrypted"),
        it.kms_key_id.as_ref().map(|key| format!("key {key}")),
        either(it.delete_on_termination, "deleted with it", "outlives it"),
    ]
}

/// `web.toml:3 · 3 wanted, 2 found: web-1 (running), web-2 (stopped)`
pub fn headcount(Headcount { origin, wanted, members, .. }: &Headcount) -> Line {
    let name = |it: &Member| {
        format!("{} ({})", it.label(), it.state.as_deref().unwrap_or("just launched, not shown yet"))
    };
    let names = first_of(MOST_NAMED, members.iter().map(name));
    let line = Line::of(Tone::Dim, format!("{} · ", origin.as_deref().unwrap_or("the request")))
        .plain(format!("{wanted} wanted, {} found", members.len()));
    if names.is_empty() { line } else { line.dim(format!(": {names}")) }
}
