//! What an instance printed on its serial console when it last booted.

use aws_smithy_types::base64;

use super::subject;
use crate::sim::{
    Fleet, Instance, Platform, State,
    wire::{Refusal, Request, Xml},
};

const NO_ROOT_DEVICE: &str = "\
[    1.204318] dracut-initqueue[312]: Waiting for /dev/xvda1
[  184.771902] dracut-initqueue[312]: Warning: dracut-initqueue timeout
[  184.790455] dracut-initqueue[312]: Warning: /dev/xvda1 does not exist
[  184.812036] Kernel panic - not syncing: VFS: Unable to mount root fs on unknown-block(0,0)
";

const NO_NETWORK: &str = "\
[    1.482051] XFS: Ending clean mount
[    4.310227] network[702]: Device eth0 does not seem to be present
[    4.402915] systemd[1]: Failed to start Network Configuration.
";

const OUT_OF_MEMORY: &str = "\
[ 9120.448213] Out of memory: Killed process 2214 (java)
[ 9131.007645] Out of memory: Killed process 871 (systemd-network)
[ 9187.562190] systemd[1]: Failed to start Network Configuration.
";

pub fn output(request: &Request, fleet: &mut Fleet, xml: &mut Xml) -> Result<(), Refusal> {
    let instance = subject(request, fleet)?;
    xml.text("instanceId", &instance.id);
    xml.time("timestamp", request.time);
    if instance.lifecycle.first_ran.is_some() && instance.state != State::Pending {
        let log =
            if instance.platform == Platform::Windows { windows_log(instance) } else { linux_log(instance) };
        xml.text("output", base64::encode(log));
    }
    Ok(())
}

fn linux_log(instance: &Instance) -> String {
    let mut log = format!(
        "[    0.000000] Linux version 6.1.112 ({})\n\
         [    0.000000] Command line: root=LABEL=/ ro console=ttyS0,115200n8\n\
         [    0.000000] DMI: Amazon EC2 {}\n\
         [    0.913270] Run /init as init process\n",
        instance.architecture, instance.instance_type
    );
    if !instance.guest_boots() {
        return log + NO_ROOT_DEVICE;
    }
    if !instance.guest_has_network() {
        return log + NO_NETWORK;
    }
    let ip = instance.private_ip(0, 0);
    log += &format!(
        "[    1.482051] XFS: Ending clean mount\n\
         [    3.250774] systemd-networkd[871]: eth0: DHCPv4 address {ip}/18\n\
         [    6.118340] cloud-init[1502]: Cloud-init finished. Datasource DataSourceEc2.\n\
         \nip-{} login:\n",
        ip.replace('.', "-")
    );
    if instance.failing_checks {
        log += OUT_OF_MEMORY;
    }
    log
}

fn windows_log(instance: &Instance) -> String {
    if !instance.guest_boots() {
        return "Stop code: INACCESSIBLE_BOOT_DEVICE\r\n".to_owned();
    }
    format!(
        "OS: Microsoft Windows NT 10.0\r\nInstance Type: {}\r\nMessage: Windows is Ready to use\r\n",
        instance.instance_type
    )
}
