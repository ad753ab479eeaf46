//! One entry in the log of what the simulator was asked.

use std::collections::BTreeMap;
use std::time::Duration;

use super::wire::Request;

const WRITES: &[&str] = &[
    "AssociateIamInstanceProfile",
    "AttachNetworkInterface",
    "DetachNetworkInterface",
    "DisassociateIamInstanceProfile",
    "ModifyInstanceCreditSpecification",
    "ModifyInstanceMetadataOptions",
    "ModifyNetworkInterfaceAttribute",
    "MonitorInstances",
    "ReplaceIamInstanceProfileAssociation",
    "RunInstances",
    "UnmonitorInstances",
    "CreateTags",
    "DeleteTags",
    "ModifyInstanceAttribute",
    "RebootInstances",
    "StartInstances",
    "StopInstances",
    "TerminateInstances",
    "UpdateTerminationProtection",
    "CreateChangeSet",
    "DeleteChangeSet",
    "DeleteStack",
    "DetectStackDrift",
    "ExecuteChangeSet",
    "SetStackPolicy",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Call {
    pub action: String,
    /// The region that the request was signed for.
    pub region: Option<String>,
    /// The instances or stack named, also by an instance-id filter or a metric's dimension.
    pub ids: Vec<String>,
    /// As in a query string (`InstanceType.Value`, `Tag.1.Key`). JSON and CBOR are flattened alike.
    pub params: BTreeMap<String, String>,
    pub dry_run: bool,
    /// The error code: `DryRunOperation` for a permitted dry run, `Offline` or `Hang` for a call
    /// that those faults swallowed. A call whose reply was lost has the code it would have had.
    pub error: Option<String>,
    /// Time since the simulator started.
    pub at: Duration,
}

impl Call {
    pub(super) fn new(request: &Request, at: Duration) -> Call {
        Call {
            action: request.action.clone(),
            region: request.region.clone(),
            ids: request.resource_ids(),
            params: request.params.clone(),
            dry_run: request.flag("DryRun"),
            error: None,
            at,
        }
    }

    pub fn is_write(&self) -> bool {
        let action = self.action.as_str();
        !self.dry_run && (WRITES.contains(&action) || super::batch::WRITES.contains(&action))
    }
}
