//! The preflight checks: each cause gives its code, its grade and a remedy.

use std::collections::BTreeSet;

use refit::engine::{type_findings, type_obstacle};
use refit::kinds::instance::{Instance, Support, TypeSpec};
use refit::model::{
    Code, Fact,
    Grade::{self, Blocker, Risk, Warning},
    Observation, Read, Status,
};
use refit::sim::{Fault, Rule};
use strum::IntoEnumIterator;

use super::{account::*, requests::*};

/// The instance, the type that it is to become, and the finding with part of its remedy.
#[rustfmt::skip]
const CAUSES: &[(&str, &str, Code, Grade, &str)] = &[
    ("", NEW, Code::Downtime, Risk, "out of service"),
    ("", "m7i.lrage", Code::UnknownType, Blocker, "did you mean m7i.large"),
    ("", "enormous", Code::UnknownType, Blocker, "type picker"),
    ("", "m7g.large", Code::Architecture, Blocker, "m7i.large"),
    ("type = 'm3.medium'; virtualization = 'paravirtual'", "m4.large", Code::Virtualization, Blocker, "m3.large"),
    ("type = 'm4.large'; ena = false", NEW, Code::Ena, Risk, "modinfo ena"),
    ("type = 'm4.large'", NEW, Code::Ena, Warning, "modinfo ena"),
    ("type = 'm4.large'", NEW, Code::Nvme, Warning, "/etc/fstab"),
    ("type = 'm4.large'; platform = 'windows'", NEW, Code::Nvme, Warning, "Get-WindowsDriver"),
    ("", "m4.large", Code::Nvme, Warning, "/etc/fstab"),
    ("type = 'm4.large'", NEW, Code::NetworkAdapter, Warning, "eth0"),
    ("boot_mode = 'uefi'", "m4.large", Code::BootMode, Blocker, "types that fit"),
    ("boot_mode = 'uefi-preferred'", "m4.large", Code::BootMode, Warning, "mokutil"),
    ("tpm = true", "m4.large", Code::Tpm, Blocker, "types that fit"),
    ("hibernation = true", NEW, Code::Hibernation, Blocker, "image"),
    ("type = 'm6a.large'; sev_snp = true", NEW, Code::SevSnp, Blocker, "m6a.xlarge"),
    ("type = 'm5.xlarge'; enclave = true", NEW, Code::Enclave, Blocker, "types that fit"),
    ("ena_express = true", NEW, Code::EnaExpress, Blocker, "turn ENA Express off"),
    ("type = 'g4dn.8xlarge'; efa = true", NEW, Code::Efa, Blocker, "type"),
    ("zone = 'eu-west-1c'", NEW, Code::ZoneOffering, Blocker, "types that fit"),
    ("spot = true", NEW, Code::Spot, Blocker, "request a new one"),
    ("type = 'm3.medium'; root_device = 'instance-store'", "m3.large", Code::InstanceStoreRoot, Blocker, "EBS-backed"),
    ("type = 'm5d.large'", NEW, Code::InstanceStore, Risk, "lsblk"),
    ("public_ip = 'auto'", NEW, Code::PublicIp, Warning, "Elastic IP"),
    ("auto_scaling_group = 'web'", NEW, Code::AutoScaling, Risk, "standby"),
    ("stack = 'shop'", NEW, Code::StackOwned, Warning, "template"),
    ("operator = 'eks.amazonaws.com'", NEW, Code::Managed, Warning, "that service"),
    ("tags = { 'aws:ec2:fleet-id' = 'fleet-1' }", NEW, Code::Managed, Warning, "that service"),
    ("stop_protection = true", NEW, Code::StopProtection, Blocker, "refit unprotect --stop"),
    ("type = 'm5.large'; placement_group = 'hpc'", OLD, Code::Placement, Blocker, "types that fit"),
    ("type = 'm5.large'; placement_group = 'hpc'", NEW, Code::Placement, Warning, "whole group"),
    ("type = 'm5.large'; tenancy = 'host'", "t3a.large", Code::Tenancy, Blocker, "types that fit"),
    ("type = 'm5.large'; tenancy = 'host'", NEW, Code::Tenancy, Warning, "describe-hosts"),
    ("tenancy = 'dedicated'", NEW, Code::Tenancy, Warning, "price list"),
    ("interfaces = 3", "t3.micro", Code::InterfaceLimit, Blocker, "types that fit"),
    ("ipv4_addresses = 3", "t3.micro", Code::AddressLimit, Blocker, "types that fit"),
    ("ipv6_addresses = 3", "t3.micro", Code::AddressLimit, Blocker, "types that fit"),
    ("type = 'm7i.large'; volumes = 28", OLD, Code::VolumeLimit, Blocker, "types that fit"),
    ("type = 'm7i.large'; volumes = 27; interfaces = 2", OLD, Code::VolumeLimit, Blocker, "types that fit"),
    ("ebs_optimized = true", "t2.large", Code::EbsOptimized, Warning, "throughput"),
    ("encrypted = true", NEW, Code::EncryptedVolumes, Warning, "kms:CreateGrant"),
    ("cpu_options = { cores = 1, threads_per_core = 1 }", NEW, Code::CpuOptions, Warning, "modify-instance-cpu-options"),
    ("type = 'm5.large'", OLD, Code::Credits, Warning, "baseline"),
    ("type = 't2.small'", OLD, Code::Credits, Warning, "baseline"),
    ("tenancy = 'host'; credits = 'unlimited'", "t3.large", Code::Credits, Blocker, "standard"),
    ("type = 'm8i.large'; bandwidth_weighting = 'ebs-1'", NEW, Code::BandwidthWeighting, Blocker, "default"),
    ("product_code = 'abc123'", NEW, Code::Marketplace, Warning, "Marketplace page"),
    ("capacity_reservation = 'open'", NEW, Code::Reservation, Warning, "cancel"),
    ("capacity_reservation = 'targeted'", NEW, Code::Reservation, Warning, "capacity-reservation-attributes"),
    ("capacity_reservation = 'targeted'; capacity_block = true", NEW, Code::Reservation, Warning, "buy a block"),
    ("type = 'm8i.large'; nested_virtualization = true", NEW, Code::NestedVirtualization, Warning, "cpu-options"),
    ("type = 'm5.large'; placement_group = 'theirs'; placement_shared = true", OLD, Code::Placement, Blocker, "types that fit"),
    ("application_status = 'impaired'", NEW, Code::FailingChecks, Warning, "console output"),
    ("type = 'm5.large'", "t3.nano", Code::Downsize, Warning, "memory use"),
    ("state = 'stopped'", NEW, Code::Stopped, Warning, "--state running"),
    ("failing_checks = true", NEW, Code::FailingChecks, Warning, "console output"),
    ("state = 'terminated'", NEW, Code::Terminated, Blocker, "leave it out"),
];

#[tokio::test(start_paused = true)]
async fn each_cause_gives_its_finding_with_a_remedy() {
    let account = Account::web(&CAUSES.iter().map(|cause| cause.0).collect::<Vec<_>>()).await;
    account.sim.edit(|fleet| fleet.not_offered = [("eu-west-1c".into(), vec![NEW.into()])].into());
    let mut wrong = Vec::new();
    for (instance, (keys, to, code, grade, remedy)) in account.sim.instances().into_iter().zip(CAUSES) {
        let selector = refit::model::Selector { ids: vec![instance.id], ..Default::default() };
        let change = account.change(&selecting(selector, resize(to))).await;
        let found = change.findings.iter().any(|it| {
            (it.code, it.grade) == (*code, *grade)
                && it.remedy.as_ref().is_some_and(|it| it.to_string().contains(remedy))
        });
        let all_have_remedies = change.findings.iter().all(|it| it.remedy.is_some());
        if !found || !all_have_remedies || change.has_blocker() != (*grade == Blocker) {
            wrong.push(format!("{keys} → {to} should give {code}: {:#?}", change.findings));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn what_fits_gives_no_finding_but_the_downtime_and_then_works() {
    let account = Account::web(&[
        "",
        // It runs on a type that requires ENA, so it has it.
        "ena = false",
        "public_ip = 'elastic'",
        "tpm = true; boot_mode = 'uefi'",
        "placement_group = 'apart'; placement_strategy = 'spread'",
        "interfaces = 3; ipv4_addresses = 4; volumes = 25",
        "termination_protection = true; ebs_optimized = true",
    ])
    .await;
    let preview = account.preview(&web(resize(NEW))).await;
    let codes: Vec<_> = preview.plan.changes.iter().flat_map(|it| &it.findings).map(|it| it.code).collect();
    assert_eq!(codes, [Code::Downtime; 7]);
    assert_eq!(statuses(&account.apply(preview).await), [Status::Applied; 7]);
    assert_eq!(account.fleet(), ["m7i.large running"; 7]);
}

#[tokio::test(start_paused = true)]
async fn second_interface_means_no_new_public_address() {
    let account = Account::web(&["public_ip = 'auto'; interfaces = 2"]).await;
    assert_has(
        &finding(&account.change(&web(resize(NEW))).await.findings, Code::PublicIp).message,
        "no new one",
    );
    account.run(&web(resize(NEW))).await;
    assert_eq!(account.instance("web-1").public_ip, None);
}

#[tokio::test(start_paused = true)]
async fn auto_scaling_group_is_named_even_without_its_tag() {
    let account = Account::web(&["auto_scaling_group = 'frontend'"]).await;
    account.edit("web-1", |it| it.tags.retain(|key, _| key == "Name"));
    assert_has(
        &finding(&account.change(&web(resize(NEW))).await.findings, Code::AutoScaling).message,
        "frontend",
    );
}

const OPTIONAL_READS: [&str; 8] = [
    "DescribeAddresses",
    "DescribeAutoScalingInstances",
    "DescribeInstanceAttribute",
    "DescribeInstanceCreditSpecifications",
    "DescribeInstanceStatus",
    "DescribeInstanceTypeOfferings",
    "DescribePlacementGroups",
    "DescribeVolumes",
];
const NEEDS_EVERY_READ: &str = "public_ip = 'auto'; placement_group = 'apart'; placement_strategy = 'spread'";

#[tokio::test(start_paused = true)]
async fn each_failed_optional_read_is_an_unchecked_warning() {
    let account = Account::web(&[NEEDS_EVERY_READ]).await;
    for action in OPTIONAL_READS {
        for fault in [Fault::Deny, refusal()] {
            account.sim.inject(Rule::on(action, fault));
            let change = account.change(&web(resize("t3a.large"))).await;
            let unchecked = finding(&change.findings, Code::Unchecked);
            assert_has(&unchecked.message, action);
            assert!(unchecked.grade == Warning && unchecked.remedy.is_some() && !change.has_blocker());
            account.sim.clear_faults();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn resize_needs_only_the_instance_and_type_reads() {
    let account = Account::web(&[NEEDS_EVERY_READ]).await;
    for action in OPTIONAL_READS.into_iter().chain(["GetProducts"]) {
        account.sim.inject(Rule::on(action, Fault::Deny));
    }
    assert_eq!(account.run(&web(resize("t3a.large"))).await.error, None);
    assert_eq!(account.fleet(), ["t3a.large running"]);
}

#[tokio::test(start_paused = true)]
async fn unreadable_type_blocks_as_unknown_rather_than_as_mistyped() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("DescribeInstanceTypes", Fault::Deny));
    assert_eq!(blockers(&account.change(&web(resize(NEW))).await), [Code::Unknown]);
}

// The simulator always fills these fields in, as AWS does. Other endpoints leave them out.

fn with_old_type(mut observation: Observation) -> Observation {
    let old = TypeSpec { ena: Support::Unsupported, ..TypeSpec::default() };
    observation.record(Read::Catalogue, Ok(Fact::Types(std::sync::Arc::new([(String::new(), old)].into()))));
    observation
}

fn obstacle(instance: &Instance, new: &TypeSpec, observation: Observation) -> Option<Code> {
    type_obstacle(instance, &Default::default(), new, &with_old_type(observation).lookup())
        .map(|finding| finding.code)
}

#[test]
fn missing_field_is_no_evidence_for_a_blocker() {
    let configuration = refit::kinds::instance::Configuration {
        architecture: Some("x86_64".into()),
        virtualization: Some("hvm".into()),
        boot_mode: Some("uefi".into()),
        tenancy: Some("host".into()),
        tpm: true,
        enclave: true,
        ..Default::default()
    };
    let demanding = Instance {
        configuration: configuration.shared(),
        interfaces: vec![
            refit::kinds::instance::Interface {
                efa: true,
                ena_express: true,
                ..Default::default()
            };
            9
        ],
        ..Instance::default()
    };
    assert_eq!(obstacle(&demanding, &TypeSpec::default(), Observation::default()), None);

    let needs_ena = TypeSpec { ena: Support::Required, ..TypeSpec::default() };
    for (ena_support, expected) in [(None, Warning), (Some(false), Risk)] {
        let (mut instance, known) = (Instance::default(), with_old_type(Observation::default()));
        instance.ena_support = ena_support;
        let findings = type_findings(&instance, &Default::default(), &needs_ena, &known.lookup());
        assert_eq!(finding(&findings, Code::Ena).grade, expected);
    }
}

#[test]
fn encrypted_volume_rules_out_a_type_without_encryption() {
    let (instance, mut observation) = (Instance::default(), Observation::default());
    let volume = refit::kinds::instance::Volume {
        id: "vol-1".into(),
        encrypted: true,
        kms_key: None,
        ..Default::default()
    };
    observation.record(Read::Volumes(instance.key.clone()), Ok(Fact::Volumes(vec![volume])));
    let new = TypeSpec { ebs_encryption: Support::Unsupported, ..TypeSpec::default() };
    assert_eq!(obstacle(&instance, &new, observation), Some(Code::EncryptedVolumes));
}

#[test]
fn manual_lists_every_code_with_its_grades_and_no_other() {
    let rows: Vec<Vec<_>> = include_str!("../../docs/findings.md")
        .lines()
        .filter(|line| line.starts_with("| `"))
        .map(|line| line.split('|').map(|cell| cell.trim().trim_matches('`')).collect())
        .collect();
    let documented: BTreeSet<_> = rows.iter().map(|row| row[1]).collect();
    assert_eq!(documented, Code::iter().map(|code| code.name()).collect());
    for (_, _, code, grade, _) in CAUSES {
        let grade = format!("{grade:?}").to_lowercase();
        assert!(rows.iter().any(|row| row[1] == code.name() && row[2] == grade), "{code} as a {grade}");
    }
}
