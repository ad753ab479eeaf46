//! Checks that the guest can run on the new type's hardware.
//!
//! A blocker without a remedy gets a list of types that would work.

use super::Resize;
use crate::kinds::common::findings::aws_cli;
use crate::kinds::instance::{Support, type_checks::excludes};
use crate::model::{Code, Finding, phrase::cpu_layout};

pub(super) fn architecture(Resize { instance, old, new, .. }: &Resize<'_>) -> Option<Finding> {
    let stated = instance.architecture.as_deref()?;
    // If the reported architecture contradicts the current type, the type is believed.
    let architecture =
        old.filter(|old| excludes(&old.architectures, stated)).map_or(stated, |old| old.architecture());
    excludes(&new.architectures, architecture).then(|| {
        let (name, needed) = (&new.name, new.architecture());
        Code::Architecture.blocker(format!("the instance is {architecture} and {name} is {needed}"))
    })
}

pub(super) fn virtualization(Resize { instance, old, new, .. }: &Resize<'_>) -> Option<Finding> {
    let kind = instance.virtualization.as_deref()?;
    // As with ENA, a value that the present type rules out is no evidence.
    let credible = old.is_none_or(|old| !excludes(&old.virtualization, kind));
    (credible && excludes(&new.virtualization, kind)).then(|| {
        Code::Virtualization.blocker(format!("the instance is {kind}, which {} does not run", new.name))
    })
}

pub(super) fn hibernation(Resize { instance, .. }: &Resize<'_>) -> Option<Finding> {
    let message = "it is set up for hibernation, which ties it to its type";
    let remedy = "make an image of it, and launch that on the new type";
    instance.hibernation.then(|| Code::Hibernation.blocker(message).remedy(remedy))
}

pub(super) fn ena(Resize { instance, old, new, .. }: &Resize<'_>) -> Option<Finding> {
    // An instance that runs on a type which requires ENA has it, whatever its flag says.
    if new.ena != Support::Required || old.is_some_and(|old| old.ena == Support::Required) {
        return None;
    }
    let check = if instance.windows { "Get-WindowsDriver -Online | findstr /i ena" } else { "modinfo ena" };
    let enable = format!(
        "ec2 modify-instance-attribute --instance-id {} --ena-support --region {}",
        instance.key.id, instance.key.scope.region
    );
    let name = &new.name;
    // EC2 omits a flag that was never set. That means false only if the reply is otherwise complete.
    let complete = instance.cpu_options.is_some()
        && instance.platform_details.is_some()
        && instance.usage_operation.is_some();
    Some(match instance.ena_support.or(complete.then_some(false)) {
        Some(false) if old.is_some() => Code::Ena
            .risk(format!(
                "{name} requires ENA, so refit turns it on; without the driver, the guest has no network"
            ))
            .remedy(format!("check it first, in the guest: {check}")),
        Some(true) => Code::Ena
            .warning(format!("{name} requires the ENA driver, and only the guest can tell if it is there"))
            .remedy(format!("in the guest: {check}")),
        Some(false) | None => Code::Ena
            .warning(format!(
                "{name} requires ENA, and EC2 does not show it as on: if it is off, the start is refused"
            ))
            .remedy(format!("check the driver with `{check}`; while stopped, `{enable}` turns it on")),
    })
}

pub(super) fn boot_mode(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    let mode = instance.boot_mode.as_deref().or(instance.current_boot_mode.as_deref())?;
    if mode != "uefi-preferred" {
        return excludes(&new.boot_modes, mode).then(|| {
            Code::BootMode.blocker(format!("it boots with {mode}, which {} does not support", new.name))
        });
    }
    (instance.current_boot_mode.as_deref() == Some("uefi") && excludes(&new.boot_modes, "uefi")).then(|| {
        Code::BootMode
            .warning(format!("on {} it falls back from UEFI to BIOS, and loses Secure Boot", new.name))
            .remedy("in the guest: mokutil --sb-state")
    })
}

pub(super) fn tpm(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    (instance.tpm && new.tpm == Support::Unsupported)
        .then(|| Code::Tpm.blocker(format!("it uses NitroTPM, which {} lacks", new.name)))
}

pub(super) fn sev_snp(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    (instance.sev_snp && !new.sev_snp)
        .then(|| Code::SevSnp.blocker(format!("it uses AMD SEV-SNP, which {} lacks", new.name)))
}

pub(super) fn enclave(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    (instance.enclave && new.enclaves == Support::Unsupported)
        .then(|| Code::Enclave.blocker(format!("it uses Nitro Enclaves, which {} lacks", new.name)))
}

pub(super) fn nested_virtualization(Resize { instance, new, .. }: &Resize<'_>) -> Option<Finding> {
    (instance.nested_virtualization && new.nested_virtualization == Support::Unsupported).then(|| {
        let message = format!(
            "it uses nested virtualization, which {} lacks: EC2 may refuse the change, \
             and its own virtual machines cannot run",
            new.name
        );
        let remedy =
            aws_cli("choose a type that has it, or turn it off with ", "ec2 modify-instance-cpu-options");
        Code::NestedVirtualization.warning(message).remedy(remedy)
    })
}

/// Halving is the usual step down, so only a deeper cut gets a warning.
pub(super) fn downsize(Resize { instance, old, new, .. }: &Resize<'_>) -> Option<Finding> {
    let old = (*old)?;
    let is_steep = |from: i64, to: i64| to > 0 && to.saturating_mul(2) < from;
    let active = instance.cpu_options.map(|(cores, threads)| cores.saturating_mul(threads));
    let vcpus = active.map_or(old.vcpus, |active| active.min(old.vcpus));
    let memory = is_steep(old.memory_mib, new.memory_mib)
        .then(|| format!("its memory from {} to {} GiB", old.memory_gib(), new.memory_gib()));
    let cpu =
        is_steep(vcpus.into(), new.vcpus.into()).then(|| format!("its vCPUs from {vcpus} to {}", new.vcpus));
    let remedy = match memory {
        Some(_) => "check its memory use in the guest: status checks can pass while its programs run out",
        None => "compare its CPU history with what is left",
    };
    let cuts: Vec<_> = memory.into_iter().chain(cpu).collect();
    (!cuts.is_empty())
        .then(|| Code::Downsize.warning(format!("{} cuts {}", new.name, cuts.join(", and "))).remedy(remedy))
}

pub(super) fn nvme(Resize { instance, old, new, .. }: &Resize<'_>) -> Option<Finding> {
    let check = if instance.windows {
        "Get-WindowsDriver -Online | findstr /i nvme"
    } else {
        "modinfo nvme; grep ^/dev/ /etc/fstab"
    };
    let message = match ((*old)?.nvme, new.nvme) {
        (Support::Unsupported, Support::Required) => {
            "disks become NVMe devices: a missing driver, or /dev/xvd names in fstab, break the boot"
        }
        (Support::Required, Support::Unsupported) => {
            "disks stop being NVMe devices: /dev/nvme names in fstab break the boot"
        }
        _ => return None,
    };
    Some(Code::Nvme.warning(message).remedy(format!("in the guest: {check}")))
}

pub(super) fn network_adapter(Resize { instance, old, new, .. }: &Resize<'_>) -> Option<Finding> {
    let (from, to) = ((*old)?.hypervisor.as_deref()?, new.hypervisor.as_deref()?);
    let check = if instance.windows {
        "Get-NetIPInterface -Dhcp Disabled"
    } else {
        "grep -rs eth0 /etc/netplan /etc/network /etc/sysconfig"
    };
    (from != to).then(|| {
        let message = format!(
            "moving from {from} to {to} replaces the network adapter, and resets settings tied to it"
        );
        Code::NetworkAdapter.warning(message).remedy(format!("in the guest: {check}"))
    })
}

pub(super) fn cpu_options(Resize { instance, old, new, .. }: &Resize<'_>) -> Option<Finding> {
    let (cores, threads) = instance.cpu_options?;
    ((*old)?.default_cpu_options? != (cores, threads)).then(|| {
        let (layout, name) = (cpu_layout(cores, threads), &new.name);
        let message = format!(
            "its custom {layout} reset to the defaults of {name}, also on a rollback; \
             licence costs can follow"
        );
        let remedy = aws_cli("set them again while it is stopped, with ", "ec2 modify-instance-cpu-options");
        Code::CpuOptions.warning(message).remedy(remedy)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kinds::instance::{Instance, TypeSpec};
    use crate::model::{Edit, Observation};

    fn check_architecture(stated: &str, old: &str, new: &str) -> Option<Code> {
        let instance = &mut Instance::default();
        instance.architecture = Some(stated.into());
        let [old, new] =
            &[old, new].map(|it| TypeSpec { architectures: vec![it.into()], ..TypeSpec::default() });
        let (edit, nothing) = (&Edit::default(), Observation::default());
        architecture(&Resize { instance, edit, old: Some(old), new, lookup: &nothing.lookup() })
            .map(|it| it.code)
    }

    #[test]
    fn another_architecture_blocks_and_the_present_type_outweighs_the_instance() {
        assert_eq!(check_architecture("x86_64", "x86_64", "arm64"), Some(Code::Architecture));
        assert_eq!(check_architecture("x86_64", "arm64", "arm64"), None);
    }
}
