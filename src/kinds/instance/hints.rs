//! What to tell the operator about an instance once its change has ended.

use super::watch::instance;
use crate::model::{AwsError, AwsErrorKind, Change, Code, Finding, Lookup};

pub fn new_public_ip(change: &Change, lookup: &Lookup<'_>) -> Option<String> {
    let now = &instance(&change.key, lookup)?.public_ip;
    now.clone().filter(|_| *now != change.public_ip)
}

/// What to run for an instance that a failed rollback left stopped.
pub fn restart_hint(change: &Change) -> String {
    let target = format!("--id {} --region {}", change.key.id, change.key.scope.region);
    format!(
        "run `refit start {target}`, or for another type `refit resize {target} --type TYPE --state running`"
    )
}

/// Where to look when an instance fails its status checks. `kept` is whether the change stands.
pub fn checks_hint(change: &Change, kept: bool) -> String {
    let target = format!("--instance-id {} --region {}", change.key.id, change.key.scope.region);
    let keep = if kept { "" } else { "; --no-rollback keeps the new type, so that you can see it fail" };
    format!(
        "its console output may say why: `l` in refit's console, or `aws ec2 get-console-output {target}`{keep}"
    )
}

pub fn force_hint(run: &str) -> String {
    format!(
        "`refit resume {run}` goes on waiting; with --allow force-stop it forces the stop, which can lose unsaved data"
    )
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
