//! What a preview has to say about a change, beyond its fields.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::codes::codes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// Cannot be overridden.
    Blocker,
    /// Needs consent.
    Risk,
    Warning,
}

codes! {
    /// What a finding is about.
    Code {
        Terminate "terminate",
        InstanceStore "instance-store",
        AutoScaling "auto-scaling",
        ForceStop "force-stop",
        Downtime "downtime",
        Replacement "replacement",
        Capabilities "capabilities",
        NotFound "not-found",
        Terminated "terminated",
        WrongState "wrong-state",
        Stopped "stopped",
        Unknown "unknown",
        Unchecked "unchecked",
        Unsupported "unsupported",
        Stale "stale",
        Moved "moved",
        Irreversible "irreversible",
        UnfinishedRun "unfinished-run",
        Busy "busy",
        NotPermitted "not-permitted",
        OffLimits "off-limits",
        TooMany "too-many",
        Restart "restart",
        TerminationProtection "termination-protection",
        StopProtection "stop-protection",
        NestedStack "nested-stack",
        Template "template",
        Parameter "parameter",
        Secret "secret",
        ChangeSet "change-set",
        ExportInUse "export-in-use",
        TagLimit "tag-limit",
        TagConflict "tag-conflict",
        TagKey "tag-key",
        TagMissing "tag-missing",
        UnknownType "unknown-type",
        BadSetting "bad-setting",
        MissingSetting "missing-setting",
        FixedSetting "fixed-setting",
        VcpuRange "vcpu-range",
        DesiredVcpus "desired-vcpus",
        JobQueues "job-queues",
        InvalidEnvironment "invalid-environment",
        IdleCapacity "idle-capacity",
        Architecture "architecture",
        Virtualization "virtualization",
        Ena "ena",
        EnaExpress "ena-express",
        Efa "efa",
        Nvme "nvme",
        NetworkAdapter "network-adapter",
        BootMode "boot-mode",
        Tpm "tpm",
        Hibernation "hibernation",
        SevSnp "sev-snp",
        Enclave "enclave",
        ZoneOffering "zone-offering",
        Spot "spot",
        InstanceStoreRoot "instance-store-root",
        PublicIp "public-ip",
        StackOwned "stack-owned",
        Managed "managed",
        Placement "placement",
        Tenancy "tenancy",
        InterfaceLimit "interface-limit",
        AddressLimit "address-limit",
        VolumeLimit "volume-limit",
        EbsOptimized "ebs-optimized",
        EncryptedVolumes "encrypted-volumes",
        CpuOptions "cpu-options",
        Downsize "downsize",
        NestedVirtualization "nested-virtualization",
        Credits "credits",
        BandwidthWeighting "bandwidth-weighting",
        Marketplace "marketplace",
        Reservation "reservation",
        FailingChecks "failing-checks",
        Incomplete "incomplete",
        Mismatch "mismatch",
        Selector "selector",
        NotInPlace "not-in-place",
        Metadata "metadata",
        UserData "user-data",
        VolumeTags "volume-tags",
    }
}

impl Code {
    /// The codes that can be allowed.
    pub const RISKS: [Self; 7] = [
        Self::Downtime,
        Self::InstanceStore,
        Self::AutoScaling,
        Self::ForceStop,
        Self::Terminate,
        Self::Replacement,
        Self::Capabilities,
    ];

    /// Whether it only comments on values that a recheck compares anyway, and so makes no plan stale.
    pub fn is_advice(self) -> bool {
        matches!(self, Self::Downsize | Self::Stopped)
    }

    pub fn blocker(self, message: impl Into<String>) -> Finding {
        self.graded(Grade::Blocker, message.into())
    }

    pub fn risk(self, message: impl Into<String>) -> Finding {
        self.graded(Grade::Risk, message.into())
    }

    pub fn warning(self, message: impl Into<String>) -> Finding {
        self.graded(Grade::Warning, message.into())
    }

    fn graded(self, grade: Grade, message: String) -> Finding {
        Finding { grade, code: self, message, remedy: None }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub grade: Grade,
    pub code: Code,
    pub message: String,
    pub remedy: Option<String>,
}

impl Finding {
    pub fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }
}
