//! The commands that make a guest use the room that its volume has gained.

use super::modifications;
use crate::kinds::instance::{Instance, VolumeChange, VolumeField, watch};
use crate::model::{Change, Lookup, Values};

/// One a line, for each volume that `now` shows has grown. refit cannot see partitions or file
/// systems, so the commands find those out for themselves.
pub fn guest_commands(change: &Change, now: &Values, lookup: &Lookup<'_>) -> Vec<String> {
    let Some(instance) = watch::instance(&change.key, lookup) else { return Vec::new() };
    let has_grown = |it: &&VolumeChange| {
        it.grows() && now.get(&VolumeField::Size.of(&it.device)) == Some(&VolumeField::Size.value(&it.to))
    };
    modifications(change).filter(has_grown).flat_map(|it| commands(instance, it)).collect()
}

fn commands(instance: &Instance, volume: &VolumeChange) -> Vec<String> {
    // These go into a shell, so nothing is kept that a shell would act on.
    let plain = |text: &str| text.replace(|it: char| !it.is_ascii_alphanumeric() && it != '/', "");
    // A disk's serial number is its volume's id without the dash.
    let (serial, device) = (plain(&volume.volume_id), plain(&volume.device));
    let lines = if instance.windows {
        format!(
            "# {device}, in PowerShell as Administrator
            Update-HostStorageCache
            $disk = Get-Disk | Where-Object SerialNumber -like '{serial}*'
            $part = $disk | Get-Partition | Select-Object -Last 1
            $part | Resize-Partition -Size ($part | Get-PartitionSupportedSize).SizeMax"
        )
    } else if instance.instance_type.starts_with("mac") {
        format!("# {device}: reboot, then grow the APFS container with diskutil")
    } else if instance.root_device.as_ref() == Some(&volume.device) {
        format!(
            r#"# {device}, the root, with XFS or ext4
            part=$(findmnt -no SOURCE /)
            sudo growpart "$(lsblk -npdo PKNAME "$part")" "${{part##*[a-z]}}"
            sudo xfs_growfs -d / || sudo resize2fs "$part""#
        )
    } else {
        // Nitro numbers its disks in any order, and Xen renames sdf to xvdf.
        let on_xen = format!("/dev/{}", device.trim_start_matches("/dev/").replacen("sd", "xvd", 1));
        format!(
            r#"# {device}, with XFS or ext4
            disk=$(realpath -eq /dev/disk/by-id/*{serial})
            disk=${{disk:-{on_xen}}}
            part=$(lsblk -nrpo NAME "$disk" | tail -1)
            [ "$part" = "$disk" ] || sudo growpart "$disk" "${{part##*[a-z]}}"
            dir=$(findmnt -nfo TARGET "$part")
            sudo xfs_growfs -d "$dir" || sudo resize2fs "$part""#
        )
    };
    lines.lines().map(|line| line.trim_start().to_owned()).collect()
}
