//! Request files at and beyond their limits.

use super::{named, sandbox};

const WEB: &str = "[[instance]]\nname = 'web-1'\n";

#[test]
fn nesting_past_the_limit_is_refused_with_its_line() {
    let sandbox = sandbox();
    let dotted = ["a"; 78].join(".");
    let toml = format!("{WEB}tags = {}1{}\n", format!("{{ {dotted} = ").repeat(78), " }".repeat(78));
    let json = format!("{{\n\n\"instance\": {}{}}}", "[".repeat(5000), "]".repeat(5000));
    for (name, text) in
        [("r.toml", toml.clone()), ("r.toml", toml.clone() + "tags = 1\n= ="), ("r.json", json)]
    {
        sandbox.write(name, text);
        sandbox.run(&format!("plan {name}")).exits(2).says(&format!("{name}:3")).says("more than 32 deep");
    }
    sandbox.with_config(&toml).run("list").exits(2).says("line 3").says("more than 32 deep");
}

#[test]
fn a_long_key_above_many_others_is_placed_like_any_other() {
    let sandbox = sandbox();
    let many: String = (0..40_000).map(|number| format!("k{number}=1\n")).collect();
    sandbox.write("r.toml", format!("{WEB}[{}]\n{many}", "a".repeat(500_000)));
    let ran = sandbox.run("plan r.toml").exits(2).says("r.toml:3").says("a…: there is no such key");
    assert!(ran.stderr.len() < 500);
}

#[test]
fn too_many_tags_groups_or_volumes_are_refused_before_any_call() {
    let sandbox = sandbox();
    let list = |count, item: fn(usize) -> String| (0..count).map(item).collect::<Vec<_>>().join(", ");
    let tags = |count| format!("{WEB}tags = {{ {} }}", list(count, |n| format!("k{n} = 'v'")));
    for text in [
        tags(501),
        format!("{WEB}remove_tags = [{}]", list(501, |n| format!("'k{n}'"))),
        format!("{WEB}security_groups = [{}]", list(501, |n| format!("'g{n}'"))),
        format!("{WEB}volumes = [{}]", list(129, |n| format!("{{ device_name = 'd{n}', ebs = {{}} }}"))),
    ] {
        sandbox.write("r.toml", text);
        sandbox.run("plan r.toml").exits(2).says("r.toml:3").says("the limit is");
    }
    assert_eq!(sandbox.sim().calls(), []);
    sandbox.write("r.toml", tags(500));
    sandbox.run("plan r.toml").exits(3).prints("allows 50");
}

#[test]
fn many_overlapping_tables_merge_up_to_the_limit() {
    let sandbox = named((0..200).map(|number| format!("web-{number}")));
    let table = |rest: &str| format!("[[instance]]\nfilters = {{ 'tag:Name' = 'web-*' }}\n{rest}\n");
    let tables =
        |count| (0..count).map(|n: usize| table(&format!("tags.k{} = 'v'", n % 40))).collect::<String>();
    sandbox.write("r.toml", tables(300));
    let plan = sandbox.run("plan r.toml -o json").exits(0).json();
    let fields = plan["changes"].as_array().unwrap().iter().map(|it| it["fields"].as_array().unwrap().len());
    assert_eq!(fields.collect::<Vec<_>>(), [40; 200]);

    for (last, cause) in [
        ("tags.k7 = 'w'", "r.toml:22 and r.toml:121"),
        ("tags.k0 = 'v'\npurge_tags = true", "r.toml:121 purges"),
        ("state = 'absent'", "r.toml:121 terminates"),
    ] {
        sandbox.write("r.toml", tables(40) + &table(last));
        sandbox.run("plan r.toml").exits(2).says(cause);
    }
    sandbox.write("r.toml", tables(5000));
    sandbox.run("plan r.toml").exits(2).says("too many tables select the same resources");
}
