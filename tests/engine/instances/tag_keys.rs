//! Keys that merge, and keys that instance metadata cannot serve.

use refit::{
    engine::WhenBlocked,
    model::{Code, Status, TagEdit, Tags},
};

use crate::engine::{account::*, file::SMALL, requests::*};

#[tokio::test(start_paused = true)]
async fn keys_merge_into_one_except_where_their_values_differ() {
    let account = Account::web(&[
        "tags = { Env = 'prod', env = 'prod' }",
        "tags = { env = 'test' }",
        "tags = { Env = 'prod', env = 'staging' }",
        "tags = { Env = 'prod', env = 'prod', Environment = 'dev' }",
    ])
    .await;
    let mut edit = rename("Env", "Environment");
    edit.tags.rename.insert("env".into(), "Environment".into());
    let preview = account.preview(&web(edit)).await;
    let blocked: Vec<_> = preview.plan.changes.iter().map(blockers).collect();
    assert_eq!(blocked, [vec![], vec![], vec![Code::TagConflict], vec![Code::TagConflict]]);
    account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Default::default()).await;
    for (name, value) in [("web-1", "prod"), ("web-2", "test")] {
        assert_eq!(account.instance(name).tags, pairs(&format!("Name={name} Environment={value}")).to_map());
    }
    account.assert_no_write_to("web-3");
    account.assert_no_write_to("web-4");
}

fn pairs(text: &str) -> Tags {
    text.split(' ')
        .filter_map(|pair| pair.split_once('='))
        .map(|(key, value)| (key.into(), value.into()))
        .collect()
}

#[test]
fn no_order_of_staged_edits_loses_a_value_in_silence() {
    let tags = pairs("a=1 b=2 c=1");
    // `a>x` renames, `a=3` sets and `a` removes. A result of nothing means a conflict.
    for (script, result) in [
        ("a>x c>x", "b=2 x=1"),
        ("a>x b>x", ""),
        ("a>x x>b", ""),
        ("a>x b>x x>y", ""),
        ("a>x b>x x>a", ""),
        ("a>x b>x b", "c=1 x=1"),
        ("a>x b>x a", "c=1 x=2"),
        ("a>x b>x x=3", "c=1 x=3"),
        ("a>x x>a", "a=1 b=2 c=1"),
        ("a>x b>a x>b", "a=2 b=1 c=1"),
        ("x=3 a>x", ""),
        ("a=3 a>b", ""),
        ("a=2 a>b", "b=2 c=1"),
        ("b a>b", "b=1 c=1"),
    ] {
        let (mut edit, mut refused) = (TagEdit::default(), false);
        for step in script.split(' ') {
            match (step.split_once('>'), step.split_once('=')) {
                (Some((old, new)), _) => refused |= edit.then_rename(&tags, old, new).is_err(),
                (_, Some((key, value))) => edit.then_set(&tags, key, value),
                _ => edit.then_remove(&tags, step),
            }
        }
        let blocked = refused || !edit.conflicts(&tags).is_empty();
        assert_eq!(if blocked { Tags::new() } else { edit.applied_to(&tags) }, pairs(result), "{script}");
        let request = web(refit::model::Edit { tags: edit, ..Default::default() });
        assert_eq!(refit::engine::validate(&request), Ok(()), "{script}");
    }
}

#[tokio::test(start_paused = true)]
async fn instance_metadata_takes_only_plain_keys() {
    let account = Account::with_parts(&["metadata_tags = true", "tags.'R&D' = 'x'"]).await;
    for key in ["R&D", "Größe", "a#b", "(x)", ".", "..", "_index"] {
        assert_eq!(blockers(&account.change(&named("web-1", tag(key, "x"))).await), [Code::TagKey], "{key}");
    }
    let serving = "metadata_options.instance_metadata_tags = 'enabled'";
    account.sim.edit(|fleet| fleet.parts.launch_templates[0].metadata_tags = true);
    for table in [
        format!("name = 'web-2'; {serving}"),
        format!("name = 'new'; {SMALL}; tags.'R&D' = 'x'; {serving}"),
        "name = 'new'; launch_template.name = 'base'; tags.'R&D' = 'x'".to_owned(),
    ] {
        assert_eq!(blockers(&account.table(&table).await.plan.changes[0]), [Code::TagKey], "{table}");
    }
    assert_eq!(statuses(&account.run(&named("web-1", tag("a+-=.,_:@Z9", "R&D"))).await), [Status::Applied]);
    assert_eq!(account.instance("web-1").tags["a+-=.,_:@Z9"], "R&D");
}
