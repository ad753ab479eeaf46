//! The `doctor` verb: who refit is signed in as, where its files are, and what it may read.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::Context;
use crate::{
    engine,
    model::{Access, Guard, Identity, Permission, Problem},
    render::{Line, Tone, words},
};

pub(super) async fn run(context: &mut Context) -> Result<(), Problem> {
    // First, since they matter most when signing in fails.
    let files: Vec<_> =
        context.setup.paths.all().into_iter().chain(engine::aws_files(&context.setup.source)).collect();
    context.output.result(&section("Files", files.iter().map(file)));
    let paths: serde_json::Map<_, _> = files
        .iter()
        .map(|(name, path)| (name.to_lowercase().replace(' ', "_"), path.display().to_string().into()))
        .collect();
    context.document.set_doctor(json!({ "files": paths, "sign_in": null, "reads": [] }));

    let session = context.connect(true).await?;
    let identity = session.identity();
    context.output.result(&section("Sign-in", sign_in(identity, context.setup.read_only)));
    let reads = context.interrupts.cancelling(async { Ok(session.check_reads().await) }).await?;
    context.output.result(&permissions(&reads));
    let Identity { arn, profile, method, region_source, endpoint, guard, .. } = identity;
    let sign_in = json!({
        "arn": arn, "profile": profile, "method": method, "region_source": region_source,
        "endpoint": Some(endpoint).filter(|it| !it.is_empty()),
        "guards": guards(guard, context.setup.read_only),
    });
    let entries: Vec<_> = reads.iter().map(entry).collect();
    context.document.set_doctor(json!({ "files": paths, "sign_in": sign_in, "reads": entries }));
    match reads.iter().filter(|read| read.access == Access::Denied).count() {
        0 => Ok(()),
        denied => Err(Problem::failed("denied", format!("IAM denies {}", words::count(denied, "read")))
            .hint("all else works without them; refit's assets/iam-browse.json allows every one")),
    }
}

fn section(title: &str, rows: impl IntoIterator<Item = (&'static str, Line)>) -> Vec<Line> {
    let row = |(name, value): (&str, Line)| Line::of(Tone::Dim, format!("  {name:<17}")).hang().join(value);
    [Line::of(Tone::Strong, title)]
        .into_iter()
        .chain(rows.into_iter().map(row))
        .chain([Line::default()])
        .collect()
}

fn file((name, path): &(&'static str, PathBuf)) -> (&'static str, Line) {
    let line = Line::of(Tone::Plain, path.display().to_string());
    (name, line.add(Tone::Dim, if path.exists() { "" } else { " (not there)" }))
}

fn sign_in(identity: &Identity, read_only: bool) -> [(&'static str, Line); 6] {
    let with = |text: &str, aside: &str| {
        Line::of(Tone::Plain, text)
            .add(Tone::Dim, if aside.is_empty() { String::new() } else { format!(" ({aside})") })
    };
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
    settings
        .into_iter()
        .flatten()
        .chain(guard.off_limits.iter().map(|tag| format!("{tag} is off limits")))
        .collect()
}

/// Only what needs attention is listed.
fn permissions(reads: &[Permission]) -> Vec<Line> {
    let allowed = reads.iter().filter(|read| read.access == Access::Allowed).count();
    let row = |tone, word: &str| Line::of(tone, format!("  {word:<17}")).hang();
    let mut lines = vec![
        Line::of(Tone::Strong, "Reads"),
        row(Tone::Good, "allowed").plain(format!("{allowed} of {}", reads.len())),
    ];
    for Permission { action, needed_for, access } in reads {
        lines.push(match access {
            Access::Allowed => continue,
            Access::Denied => {
                row(Tone::Bad, "denied").plain(action).add(Tone::Dim, format!(" (for {needed_for})"))
            }
            Access::Unknown(why) => {
                row(Tone::Warn, "unknown").plain(action).add(Tone::Dim, format!(" ({why})"))
            }
        });
    }
    lines
}

fn entry(read: &Permission) -> Value {
    let (access, cause) = match &read.access {
        Access::Allowed => ("allowed", None),
        Access::Denied => ("denied", None),
        Access::Unknown(why) => ("unknown", Some(why)),
    };
    json!({ "action": read.action, "needed_for": read.needed_for, "access": access, "cause": cause })
}
