//! What a preview has to say about a change, beyond its fields.

use serde::{Deserialize, Serialize};

use crate::model::Remedy;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    /// Cannot be overridden.
    Blocker,
    /// Needs consent.
    Risk,
    Warning,
}

/// What a finding is about. Scripts and journals depend on the names: add to them, and never rename one.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    strum::Display,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Code {
    Terminate,
    InstanceStore,
    AutoScaling,
    ForceStop,
    Downtime,
    Replacement,
    Capabilities,
    NotFound,
    Terminated,
    WrongState,
    Stopped,
    Unknown,
    Unchecked,
    Unsupported,
    Stale,
    Moved,
    Irreversible,
    UnfinishedRun,
    Busy,
    NotPermitted,
    OffLimits,
    TooMany,
    Restart,
    TerminationProtection,
    StopProtection,
    NestedStack,
    Template,
    Parameter,
    Secret,
    ChangeSet,
    ExportInUse,
    TagLimit,
    TagConflict,
    TagKey,
    TagMissing,
    UnknownType,
    BadSetting,
    MissingSetting,
    FixedSetting,
    VcpuRange,
    DesiredVcpus,
    JobQueues,
    InvalidEnvironment,
    IdleCapacity,
    Architecture,
    Virtualization,
    Ena,
    EnaExpress,
    Efa,
    Nvme,
    NetworkAdapter,
    BootMode,
    Tpm,
    Hibernation,
    SevSnp,
    Enclave,
    ZoneOffering,
    Spot,
    InstanceStoreRoot,
    PublicIp,
    StackOwned,
    Managed,
    Placement,
    Tenancy,
    InterfaceLimit,
    AddressLimit,
    VolumeLimit,
    EbsOptimized,
    EncryptedVolumes,
    CpuOptions,
    Downsize,
    NestedVirtualization,
    Credits,
    BandwidthWeighting,
    Marketplace,
    Reservation,
    FailingChecks,
    Incomplete,
    Mismatch,
    Selector,
    NotInPlace,
    Metadata,
    UserData,
    VolumeTags,
    ShutdownBehavior,
    LoadBalancer,
    MinHealthy,
    Owner,
    Standby,
    Temporary,
    Hook,
    Deadline,
    VolumeGrowth,
    VolumeShrink,
    VolumeBusy,
    VolumeQuota,
    VolumeSpeed,
    Snapshot,
    PassedOver,
    TagCase,
    NotCopied,
    WrongName,
}

impl Code {
    /// The codes that can be allowed.
    pub const RISKS: [Self; 10] = [
        Self::Downtime,
        Self::InstanceStore,
        Self::AutoScaling,
        Self::ForceStop,
        Self::Terminate,
        Self::Replacement,
        Self::Capabilities,
        Self::MinHealthy,
        Self::Ena,
        Self::VolumeGrowth,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it only comments on the change, and so makes no plan stale when it comes up late.
    pub fn is_advice(self) -> bool {
        matches!(
            self,
            Self::Downsize
                | Self::Stopped
                | Self::LoadBalancer
                | Self::Standby
                | Self::Temporary
                | Self::VolumeQuota
        )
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub grade: Grade,
    pub code: Code,
    pub message: String,
    pub remedy: Option<Remedy>,
}

impl Finding {
    pub fn remedy(mut self, remedy: impl Into<Remedy>) -> Self {
        self.remedy = Some(remedy.into());
        self
    }
}
