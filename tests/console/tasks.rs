//! Everyday jobs on the demo at 80×24: each in under ten keys, and each key named on screen first.

use std::collections::BTreeSet;

use refit::sim::Instance;

use super::Desk;

/// Each step is the hint to wait for, whose first word is the key, and then any text to type.
async fn follow_hints(desk: &mut Desk, steps: &[(&str, &str)]) {
    desk.presses = 0;
    for (hint, text) in steps {
        desk.until_that(hint, |desk| {
            let screen = desk.screen();
            screen.lines().last().unwrap().contains(hint)
                && !["unread", "Loading", "reading"].iter().any(|it| screen.contains(it))
        })
        .await;
        desk.keys(&format!("{} '{text}'", hint.split(' ').next().unwrap())).await;
    }
    desk.until("esc close").await;
    assert!(desk.presses < 10, "it took {} keys", desk.presses);
}

fn ids(desk: &Desk, wanted: impl Fn(&Instance) -> bool) -> BTreeSet<String> {
    desk.sim.instances().into_iter().filter(wanted).map(|instance| instance.id).collect()
}

fn written(desk: &Desk) -> BTreeSet<String> {
    desk.sim.writes().into_iter().flat_map(|call| call.ids).collect()
}

fn has_tag(instance: &Instance, key: &str, value: &str) -> bool {
    instance.tags.get(key).is_some_and(|it| it == value)
}

#[tokio::test(start_paused = true)]
async fn protect_every_unprotected_production_instance() {
    let mut desk = Desk::demo(80, 24).await;
    let exposed = |it: &Instance| has_tag(it, "Env", "prod") && !it.termination_protection;
    let before = ids(&desk, exposed);
    let steps = [
        ("/ filter", "tag:Env=prod"),
        ("enter keep", ""),
        ("f audit", "unprotected"),
        ("enter pick", ""),
        ("* mark all", ""),
        ("p protect", ""),
        ("a review & apply", ""),
        ("y apply", ""),
    ];
    follow_hints(&mut desk, &steps).await;
    assert!(before.len() > 20);
    assert_eq!((written(&desk), ids(&desk, exposed)), (before, BTreeSet::new()));
}

#[tokio::test(start_paused = true)]
async fn give_every_instance_without_an_owner_one() {
    let mut desk = Desk::demo(80, 24).await;
    let before = ids(&desk, |it| !it.tags.contains_key("Owner"));
    let steps = [
        ("f audit", "Owner"),
        ("enter pick", ""),
        ("* mark all", ""),
        ("t tags", ""),
        ("a add", "Owner=unclaimed"),
        ("enter stage", ""),
        ("esc done", ""),
        ("a review & apply", ""),
        ("y apply", ""),
    ];
    follow_hints(&mut desk, &steps).await;
    assert!(before.len() > 5);
    assert_eq!(ids(&desk, |it| has_tag(it, "Owner", "unclaimed")), before);
}

#[tokio::test(start_paused = true)]
async fn move_a_role_to_a_cheaper_type_and_undo_it() {
    let mut desk = Desk::demo(80, 24).await;
    let role = ids(&desk, |it| has_tag(it, "Role", "api") && has_tag(it, "Env", "prod"));
    let types = |desk: &Desk| Vec::from_iter(role.iter().map(|id| desk.type_and_state(id)));
    let before = types(&desk);
    let steps = [
        ("/ filter", "tag:Role=api tag:Env=prod"),
        ("enter keep", ""),
        ("* mark all", ""),
        ("r resize", "cheaper"),
        ("enter stage", ""),
        ("a review & apply", ""),
        ("y apply", ""),
    ];
    follow_hints(&mut desk, &steps).await;
    assert_eq!(written(&desk), role);
    assert_eq!(types(&desk), vec!["m6a.large running"; role.len()]);

    let mut desk = desk.reopen().await;
    follow_hints(desk.resize(80, 24), &[("u undo", ""), ("y apply", "")]).await;
    assert_eq!(types(&desk), before);
}
