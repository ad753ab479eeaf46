//! Hints and findings about an instance whose change has ended or failed.

use super::watch::instance;
use crate::model::{AwsError, AwsErrorKind, Change, Code, Finding, Lookup, Remedy, Suggestion, remedy};

pub fn new_public_ip(change: &Change, lookup: &Lookup<'_>) -> Option<String> {
    let now = &instance(&change.key, lookup)?.public_ip;
    now.clone().filter(|_| *now != change.public_ip)
}

/// For an instance that a failed rollback left stopped.
pub fn restart_hint(Change { key, .. }: &Change) -> Remedy {
    remedy![
        "start it with ",
        Suggestion::Start(key.clone()),
        ", or on another type with ",
        Suggestion::StartOnAnotherType(key.clone())
    ]
}

pub fn put_back_hint(run: &str) -> Remedy {
    remedy![Suggestion::Undo(run.into()), " puts it back in service"]
}

/// For an instance that fails its status checks. `kept` is whether the change stands.
pub fn checks_hint(change: &Change, kept: bool) -> Remedy {
    let output = remedy!["its console output may say why: ", Suggestion::ConsoleOutput(change.key.clone())];
    if kept {
        output
    } else {
        remedy![output, "; ", Suggestion::NoRollback, " keeps the new type, so that you can see it fail"]
    }
}

pub fn force_hint(run: &str) -> Remedy {
    let (resume, force) = (Suggestion::Resume(run.into()), Suggestion::Allow([Code::ForceStop].into()));
    remedy![resume, " goes on waiting; with ", force, " it forces the stop, which can lose unsaved data"]
}

/// Whether a launch could succeed without the volumes' tags, or has already done so.
pub fn may_be_about_volume_tags(error: &AwsError) -> bool {
    match error.kind {
        // A denial need not say which resource it is about.
        AwsErrorKind::Denied => matches!(error.missing_permission(), "ec2:CreateTags" | "ec2:RunInstances"),
        AwsErrorKind::Refused => error.is_token_in_use() || error.to_string().to_lowercase().contains("tag"),
        _ => false,
    }
}

pub fn untagged_volumes(refusal: &AwsError) -> Finding {
    let cause = match refusal.is_token_in_use() {
        true => "an earlier try launched it without them".to_owned(),
        false => refusal.to_string(),
    };
    Code::VolumeTags
        .warning(format!("its volumes did not get its tags: {cause}"))
        .remedy("tag them yourself; later launches need ec2:CreateTags on volumes")
}
