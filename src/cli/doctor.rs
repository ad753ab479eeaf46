//! The `doctor` verb: who refit is signed in as, where its files are, and what it may read.

use std::{collections::BTreeSet, path::PathBuf};

use serde_json::{Value, json};

use super::{Context, bad_arguments};
use crate::engine;
use crate::engine::{Session, Setup};
use crate::model::{Access, Error, ErrorCode, Guard, Identity, Permission};
use crate::render::{Line, Tone, words};

/// If more reads than this fail for the same cause, they share one line.
const MAX_SAME_CAUSE: usize = 3;
/// Reads that only add to what refit does. A script may run `doctor` under a policy that has none of them.
const OPTIONAL: [&str; 10] = [
    "autoscaling:DescribeAutoScalingGroups",
    "cloudformation:DescribeEvents",
    "cloudtrail:LookupEvents",
    "cloudwatch:ListMetrics",
    "ec2:DescribeReservedInstances",
    "ec2:DescribeSnapshots",
    "ec2:DescribeVolumesModifications",
    "elasticloadbalancing:DescribeTargetGroupAttributes",
    "elasticloadbalancing:DescribeTargetGroups",
    "elasticloadbalancing:DescribeTargetHealth",
];

pub(super) async fn run(context: &mut Context) -> Result<(), Error> {
    if context.accounts.is_wide() {
        let message = "doctor checks one profile and one region at a time";
        return Err(bad_arguments(message, "run it once for each"));
    }
    // First, since they matter most when signing in fails.
    let files: Vec<_> =
        context.setup.paths.all().into_iter().chain(engine::aws_files(&context.setup.source)).collect();
    context.output.result(&section("Files", files.iter().map(file)));
    let paths: serde_json::Map<_, _> = files
        .iter()
        .map(|(name, path)| (name.to_lowercase().replace(' ', "_"), path.display().to_string().into()))
        .collect();
    let unknown = unknown_profiles(&context.setup).await;
    for name in &unknown {
        let message = format!("a guard names profile {name}, which the AWS files lack");
        let hint = "if it is misspelt, the profile that you meant is unguarded; see [[guard]] in the config";
        context.output.warn(&Error::bad_input(ErrorCode::Config, message).hint(hint));
    }
    context.document.doctor =
        json!({ "files": paths, "unknown_profiles": unknown, "sign_in": null, "reads": [], "team": null });

    let session = context.connect().await?;
    let identity = session.identity();
    context.output.result(&section("Sign-in", sign_in(identity, context.setup.read_only)));
    let reads = context.interrupts.cancellable(async { Ok(session.check_reads().await) }).await?;
    context.output.result(&permissions(&reads));
    let Identity { arn, profile, method, region_source, endpoint, guard, .. } = identity;
    context.document.doctor["sign_in"] = json!({
        "arn": arn, "profile": profile, "method": method, "region_source": region_source,
        "endpoint": Some(endpoint).filter(|it| !it.is_empty()),
        "guards": guards(guard, context.setup.read_only),
    });
    context.document.doctor["reads"] = reads.iter().map(read_json).collect();
    session.recent_runs(1)?;
    check_team(context, &session).await?;
    let (optional, needed): (Vec<_>, Vec<_>) =
        reads.into_iter().partition(|it| OPTIONAL.contains(&it.action));
    check_access(&needed)?;
    check_access(&optional).unwrap_or_else(|error| context.output.warn(&error));
    Ok(())
}

async fn check_team(context: &mut Context, session: &Session) -> Result<(), Error> {
    let Some(place) = session.team_place() else { return Ok(()) };
    let checked = context.interrupts.cancellable(session.check_bucket()).await;
    let locks = match checked {
        Ok(true) => Line::of(Tone::Good, "work").aside("conditional writes are enforced"),
        Ok(false) => Line::of(Tone::Warn, "unknown").aside("in read-only mode, refit only reads the bucket"),
        Err(_) => Line::of(Tone::Bad, "do not work"),
    };
    context.output.result(&[Line::default()]);
    context.output.result(&section("Team", [("journal", Line::of(Tone::Plain, place)), ("locks", locks)]));
    let conditional_writes = checked.as_ref().map_or(Some(false), |were_tried| were_tried.then_some(true));
    context.document.doctor["team"] = json!({ "journal": place, "locks_work": conditional_writes });
    checked.map(drop)
}

fn check_access(reads: &[Permission]) -> Result<(), Error> {
    let count = |is: fn(&Access) -> bool| reads.iter().filter(|read| is(&read.access)).count();
    let denied = count(|access| matches!(access, Access::Denied(_)));
    if denied > 0 {
        let hint = match count(|access| matches!(access, Access::Denied(Some(_)))) {
            0 => "all else works without them; refit's assets/iam-browse.json allows every one",
            _ => "where a policy is named, no grant can overrule it; ask whoever manages that policy",
        };
        let message = format!("IAM denies {}", words::count(denied, "read"));
        return Err(Error::failed(ErrorCode::Denied, message).hint(hint));
    }
    let failed = match count(|access| *access == Access::Allowed) {
        0 => reads.len(),
        _ => count(|access| matches!(access, Access::Failed(_))),
    };
    if failed == 0 {
        return Ok(());
    }
    Err(Error::failed(ErrorCode::Aws, format!("{} could not be checked", words::count(failed, "read")))
        .hint("mend the cause that is listed under Reads, or try again shortly"))
}

/// The profiles that guards name and that nothing can sign in as.
async fn unknown_profiles(setup: &Setup) -> BTreeSet<String> {
    let mut named: BTreeSet<_> = setup.guards.iter().flat_map(|guard| guard.profiles.clone()).collect();
    // These need no entry in the files.
    named.retain(|name| !["default", engine::ENVIRONMENT_KEYS].contains(&name.as_str()));
    // A sign-in that uses no AWS files has no profiles to compare with.
    if named.is_empty() || engine::aws_files(&setup.source).is_empty() {
        return BTreeSet::new();
    }
    for profile in engine::profiles(&setup.source).await {
        named.remove(&profile.name);
    }
    named
}

fn section(title: &str, rows: impl IntoIterator<Item = (&'static str, Line)>) -> Vec<Line> {
    let mut lines = vec![Line::of(Tone::Strong, title)];
    lines.extend(rows.into_iter().map(|(name, value)| row(Tone::Dim, name).join(value)));
    lines.push(Line::default());
    lines
}

fn row(tone: Tone, label: &str) -> Line {
    Line::of(tone, format!("  {label:<17}")).hang()
}

fn file((name, path): &(&'static str, PathBuf)) -> (&'static str, Line) {
    let line = Line::of(Tone::Plain, path.display().to_string());
    (name, line.dim(if path.exists() { "" } else { " (not there)" }))
}

fn sign_in(identity: &Identity, read_only: bool) -> [(&'static str, Line); 6] {
    let with = |text: &str, aside: &str| Line::of(Tone::Plain, text).aside(aside);
    let or = |text: &str, otherwise| with(if text.is_empty() { otherwise } else { text }, "");
    [
        ("account", with(&identity.scope.account, "")),
        ("identity", with(&identity.arn, "")),
        ("credentials", with(&identity.profile, &identity.method)),
        ("region", with(&identity.scope.region, &identity.region_source)),
        ("endpoint", or(&identity.endpoint, "the default")),
        ("guards", or(&guards(&identity.guard, read_only).join(", "), "none")),
    ]
}

fn guards(guard: &Guard, read_only: bool) -> Vec<String> {
    let settings = [
        guard.label.as_deref().map(|label| format!("labelled {label}")),
        guard.colour.map(|colour| format!("{colour:?} header").to_lowercase()),
        (read_only || guard.read_only).then(|| "read-only".to_owned()),
        guard.confirm.as_deref().map(|word| format!("type \"{word}\" to confirm")),
        guard.max_resources.map(|most| format!("at most {} a plan", words::count(most.get(), "resource"))),
    ];
    let off_limits = guard.off_limits.iter().map(|tag| format!("{tag} is off limits"));
    settings.into_iter().flatten().chain(off_limits).collect()
}

/// Only what needs attention is listed.
fn permissions(reads: &[Permission]) -> Vec<Line> {
    let allowed = reads.iter().filter(|read| read.access == Access::Allowed).count();
    let mut lines = vec![
        Line::of(Tone::Strong, "Reads"),
        row(Tone::Good, "allowed").plain(format!("{allowed} of {}", reads.len())),
    ];
    // Causes that differ only in the action that they name count as the same.
    let cause = |read: &Permission| match &read.access {
        Access::Failed(why) | Access::Unknown(why) => Some(why.replace(read.action, "each")),
        Access::Allowed | Access::Denied(_) => None,
    };
    let causes: Vec<_> = reads.iter().map(cause).collect();
    for (place, Permission { action, needed_for, access }) in reads.iter().enumerate() {
        let shared = &causes[place];
        let alike = causes.iter().filter(|other| *other == shared).count();
        let unknown = |what: &str, why: &str| row(Tone::Warn, "unknown").plain(what).dim(format!(" ({why})"));
        lines.push(match (access, shared) {
            (Access::Allowed, _) => continue,
            (Access::Denied(policy), _) => {
                let by = policy.map(|policy| format!(" by {policy}")).unwrap_or_default();
                row(Tone::Bad, "denied").plain(format!("{action}{by}")).aside(&format!("for {needed_for}"))
            }
            _ if alike > MAX_SAME_CAUSE && causes[..place].contains(shared) => continue,
            (_, Some(why)) if alike > MAX_SAME_CAUSE => unknown(&words::count(alike, "read"), why),
            (Access::Failed(why) | Access::Unknown(why), _) => unknown(action, why),
        });
    }
    lines
}

fn read_json(read: &Permission) -> Value {
    let (access, cause) = match &read.access {
        Access::Allowed => ("allowed", None),
        Access::Denied(policy) => ("denied", *policy),
        Access::Failed(why) | Access::Unknown(why) => ("unknown", Some(why.as_str())),
    };
    json!({ "action": read.action, "needed_for": read.needed_for, "access": access, "cause": cause })
}
