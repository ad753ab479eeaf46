//! The keys of an `[[instance]]` table that only a launch sets.

use std::path::Path;

use super::{
    AtKey, InstanceTable, KeyError, conflict,
    nested::{Ebs, Network, Placement, Volume, VolumeType},
    optional_name,
};
use crate::kinds::instance::{Blueprint, Size, UserData, VolumeSpec};
use crate::model::{Error, ErrorCode, checksum};
use crate::store::files;
use crate::store::request_file::Source;
use crate::store::request_file::values::{LaunchTemplate, non_empty};

/// EC2's limit, before base64.
const MAX_USER_DATA: usize = 16 * 1024;
/// Those of UTF-8, and of UTF-16 in either order.
const BYTE_ORDER_MARKS: [&[u8]; 3] = [b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"];
const MAX_VOLUMES: usize = 128;

impl InstanceTable {
    pub(super) fn blueprint(&self, file: &Path, size: Size) -> Result<Blueprint, KeyError> {
        let defaults = (Network::default(), Placement::default());
        let network = self.network.as_ref().unwrap_or(&defaults.0);
        let placement = self.placement.as_ref().unwrap_or(&defaults.1);
        let placed = |text, key| optional_name(text, key).at("placement");
        if self.availability_zone.is_some() && placement.availability_zone.is_some() {
            return Err(conflict("availability_zone", "placement.availability_zone"));
        }
        let template = self.launch_template.as_ref().map(LaunchTemplate::choice).transpose();
        let blueprint = Blueprint {
            image_id: optional_name(&self.image_id, "image_id")?,
            launch_template: template.at("launch_template")?,
            key_name: optional_name(&self.key_name, "key_name")?,
            subnet_id: optional_name(&self.vpc_subnet_id, "vpc_subnet_id")?,
            availability_zone: optional_name(&self.availability_zone, "availability_zone")?
                .or(placed(&placement.availability_zone, "availability_zone")?),
            assign_public_ip: network.assign_public_ip,
            private_ip_address: network.private_ip_address.map(|address| address.to_string()),
            interfaces: network.interfaces.clone().unwrap_or_default().0,
            volumes: volumes(&self.volumes, self.only_modifies_volumes()).at("volumes")?,
            core_count: self.cpu_options.as_ref().map(|cpu| cpu.core_count.get().into()),
            threads_per_core: self.cpu_options.as_ref().map(|cpu| cpu.threads_per_core.get().into()),
            placement_group: placed(&placement.group_name, "group_name")?,
            tenancy: placement.tenancy.map(|tenancy| tenancy.word()),
            host_id: placed(&placement.host_id, "host_id")?,
            partition_number: placement.partition_number.map(|number| number.get().into()),
            user_data: self.user_data(file)?,
        };
        check_network(&blueprint, size).at("network")?;
        Ok(blueprint)
    }

    fn user_data(&self, file: &Path) -> Result<Option<UserData>, KeyError> {
        let (key, file, bytes) = match (&self.user_data, &self.user_data_file) {
            (None, None) => return Ok(None),
            (Some(_), Some(_)) => return Err(conflict("user_data_file", "user_data")),
            (Some(text), _) => ("user_data", file.to_owned(), Some(text.clone().into_bytes())),
            (_, Some(path)) => {
                let file = file.parent().unwrap_or(file).join(path);
                ("user_data_file", file.clone(), read_bytes(&file).at("user_data_file")?)
            }
        };
        let Some(bytes) = bytes.filter(|bytes| bytes.len() <= MAX_USER_DATA) else {
            let key_error = KeyError::new("it is larger than the 16 KiB that EC2 takes");
            return Err(key_error.hint("compress it with gzip, or have it fetch the rest").at(key));
        };
        Ok(Some(UserData {
            file,
            inline: self.user_data.is_some(),
            bytes: bytes.len(),
            checksum: checksum(&bytes),
            byte_order_mark: BYTE_ORDER_MARKS.iter().any(|mark| bytes.starts_with(mark)),
        }))
    }
}

fn check_network(blueprint: &Blueprint, size: Size) -> Result<(), KeyError> {
    let has_interfaces = !blueprint.interfaces.is_empty();
    let has_address = blueprint.private_ip_address.is_some();
    if matches!(size, Size::Exactly(2..) | Size::More(2..)) && (has_interfaces || has_address) {
        let key = if has_interfaces { "interfaces" } else { "private_ip_address" };
        let error = KeyError::new("several instances cannot share it");
        return Err(error.hint("give each its own table").at(key));
    }
    if has_interfaces && (has_address || blueprint.assign_public_ip.is_some()) {
        let key = if has_address { "private_ip_address" } else { "assign_public_ip" };
        return Err(conflict(key, "interfaces").hint("an existing interface brings its own addresses"));
    }
    Ok(())
}

/// With `only_modifies`, the limits are left to the planner, which knows the volume.
fn volumes(volumes: &[Volume], only_modifies: bool) -> Result<Vec<VolumeSpec>, KeyError> {
    if volumes.len() > MAX_VOLUMES {
        let error = KeyError::new(format!("it lists {}, and the limit is {MAX_VOLUMES}", volumes.len()));
        return Err(error.hint("no instance type takes more"));
    }
    let spec = |(index, it): (usize, &Volume)| {
        if volumes[..index].iter().any(|earlier| earlier.device_name == it.device_name) {
            let error = KeyError::new(format!("{} is given twice", it.device_name));
            return Err(error.hint("give each volume its own device").at("device_name").at_index(index));
        }
        volume(it, only_modifies).map_err(|error| error.at_index(index))
    };
    volumes.iter().enumerate().map(spec).collect()
}

fn volume(Volume { device_name, ebs }: &Volume, only_modifies: bool) -> Result<VolumeSpec, KeyError> {
    use VolumeType::{Gp3, Io1, Io2};
    let wrong =
        |key: &str, message: &str, hint: &str| Err(KeyError::new(message).hint(hint).at(key).at("ebs"));
    let numbers = [("volume_size", ebs.volume_size), ("iops", ebs.iops), ("throughput", ebs.throughput)];
    if let Some((key, _)) = numbers.iter().find(|(_, number)| number.is_some_and(|number| number < 1)) {
        return wrong(key, "it must be one or more", "leave it out for the default");
    }
    match ebs.volume_type {
        Some(Io1 | Io2) if ebs.iops.is_none() && !only_modifies => {
            wrong("volume_type", "that type needs iops", "add iops")
        }
        Some(kind) if ebs.iops.is_some() && !matches!(kind, Gp3 | Io1 | Io2) => {
            wrong("iops", "only gp3, io1 and io2 take it", "leave it out, or use gp3")
        }
        Some(kind) if ebs.throughput.is_some() && !matches!(kind, Gp3) => {
            wrong("throughput", "only gp3 takes it", "leave it out, or use gp3")
        }
        _ if ebs.kms_key_id.is_some() && ebs.encrypted != Some(true) => {
            wrong("kms_key_id", "a key needs encryption", "add encrypted = true")
        }
        _ => if only_modifies { Ok(()) } else { check_ranges(ebs).at("ebs") }.and(Ok(VolumeSpec {
            device_name: non_empty(device_name.clone()).at("device_name")?,
            volume_type: ebs.volume_type.map(VolumeType::word),
            volume_size: ebs.volume_size,
            iops: ebs.iops,
            throughput: ebs.throughput,
            encrypted: ebs.encrypted,
            kms_key_id: optional_name(&ebs.kms_key_id, "kms_key_id").at("ebs")?,
            snapshot_id: optional_name(&ebs.snapshot_id, "snapshot_id").at("ebs")?,
            delete_on_termination: ebs.delete_on_termination,
        })),
    }
}

/// EBS's limits. With no type, which the image or the account then chooses, the widest limits apply.
fn check_ranges(ebs: &Ebs) -> Result<(), KeyError> {
    use VolumeType::{Gp2, Gp3, Io1, Io2, Sc1, St1, Standard};
    let sizes = match ebs.volume_type {
        None | Some(Gp3) => (1, 65_536),
        Some(Gp2) => (1, 16_384),
        Some(Io1) => (4, 16_384),
        Some(Io2) => (4, 65_536),
        Some(St1 | Sc1) => (125, 16_384),
        Some(Standard) => (1, 1024),
    };
    let (least_iops, most_iops, per_gib) = match ebs.volume_type {
        Some(Gp3) => (3000, 80_000, 500),
        Some(Io1) => (100, 64_000, 50),
        _ => (100, 256_000, 1000),
    };
    let by_size =
        ebs.volume_size.map_or(most_iops, |size| size.saturating_mul(per_gib).clamp(least_iops, most_iops));
    let by_iops = (ebs.iops.unwrap_or(3000) / 4).clamp(125, 2000);
    let kind = ebs.volume_type.map_or("a volume".to_owned(), VolumeType::word);
    let limits = [
        ("volume_size", ebs.volume_size, sizes, "GiB".to_owned()),
        ("iops", ebs.iops, (least_iops, by_size), format!("IOPS, at up to {per_gib} for each GiB")),
        ("throughput", ebs.throughput, (125, by_iops), "MiB/s, at up to 1 for every 4 IOPS".to_owned()),
    ];
    for (key, given, (least, most), unit) in limits {
        if let Some(given) = given.filter(|given| !(least..=most).contains(given)) {
            let hint = format!("{kind} takes {least} to {most} {unit}");
            return Err(KeyError::new(format!("{given} is out of range")).hint(hint).at(key));
        }
    }
    Ok(())
}

/// `None` if it is too long.
fn read_bytes(path: &Path) -> Result<Option<Vec<u8>>, Error> {
    files::read_bytes(path, MAX_USER_DATA).map_err(|cause| {
        let error = Error::bad_input(ErrorCode::RequestFile, format!("cannot read {}", path.display()));
        error.cause(cause).hint("a path is relative to the request file")
    })
}

/// Reads user data again, provided that it is still what was previewed.
pub fn user_data(data: &UserData) -> Result<Vec<u8>, Error> {
    let unreadable = |error: Error| {
        error.hint("it holds the user data, which refit never stores: put it back, or make a new plan")
    };
    let candidates = match data.inline {
        false => Vec::from_iter(read_bytes(&data.file).map_err(unreadable)?),
        // Any table will do, since tables may have been added or moved.
        true => {
            let source = Source::read(&data.file).map_err(unreadable)?;
            let tree = source.tree().map_err(|key_error| source.error(key_error))?;
            let tables = tree["instance"].as_array().into_iter().flatten();
            tables.filter_map(|table| table["user_data"].as_str().map(Vec::from)).collect()
        }
    };
    let message = format!("the user data in {} has changed since the preview", data.file.display());
    let stale = Error::refused(ErrorCode::Stale, message).hint("make a new plan, and review that");
    candidates.into_iter().find(|bytes| checksum(bytes) == data.checksum).ok_or(stale)
}
