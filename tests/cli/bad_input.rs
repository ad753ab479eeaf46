//! Mistakes in the arguments and the config. Each names its cause and its fix, and writes nothing.

use super::sandbox;

#[test]
fn bad_arguments_are_refused_before_any_call() {
    let sandbox = sandbox();
    let (long_key, long_value) = ("k".repeat(129), "é".repeat(257));
    let mistakes: [(&str, &str, &str); _] = [
        ("stop --yes", "no selector was given", "choose with --id, --name"),
        ("stop --name '' --yes", "empty id, name or key", "shell variable"),
        ("stop --tag =web --yes", "empty id, name or key", "shell variable"),
        ("stop --tag Role --yes", "'Role'", "needs an ="),
        ("stop web-1 --yes", "'web-1'", "--name web-1"),
        ("stop --name web-1 web-2 --yes -o json", "'web-2'", "--name web-2"),
        ("stop --nmae web-1 -o json", "'--nmae'", "'--name'"),
        ("stop --stack billing --yes", "a stack takes only tags", "--tag aws:cloudformation"),
        ("stop --name web-1 --allow all", "'all'", "downtime"),
        ("stop --name web-1 --yes -o csv", "only `list` and `advise` print CSV", "-o json"),
        ("resize --name web-1 --yes", "required", "--type"),
        ("resize --name web-1 --type '' --yes", "type is empty", "m7i.large"),
        ("resize --name web-1 --type t3.large --batch 0", "'0' for '--batch", "1 or more"),
        ("tag --name web-1 --yes", "no tag edit", "--set"),
        (&format!("tag --name web-1 --set {long_key}=v --yes"), "AWS allows 128", "shorten it by 1"),
        (&format!("tag --name web-1 --set K={long_value} --yes"), "AWS allows 256", "shorten it by 1"),
        ("tag --name web-1 --set aws:owner=me --yes", "AWS reserves", "another prefix"),
        ("tag --name web-1 --set A=1 --set A=2 --yes", "both \"1\" and \"2\"", "keep one"),
        ("tag --name web-1 --set A=1 --remove A --yes", "more than once", "each key once"),
        ("list stacks --name web-1", "select instances, not stacks", "--stack NAME"),
        ("list instances --region ''", "value is required", "--region"),
        ("list instances --profile ''", "value is required", "--profile"),
        ("list instances --endpoint-url ''", "value is required", "--endpoint-url"),
        ("history --limit 0", "'0' for '--limit", "1 or more"),
        ("list --endpoint-url http://127.0.0.1:99999", "is not a URL", "1 to 65535"),
        ("list --endpoint-url http://127.0.0.1:0", "is not a URL", "1 to 65535"),
        ("resume --rollback --abandon", "cannot be used with", "--abandon"),
        ("--demo fresh", "'fresh'", "--demo=fresh"),
        ("--demo --profile prod list instances", "there is no profile prod", "demo and demo-test"),
        ("list --except-region us-east-1", "--except-region needs --region all", "add"),
    ];
    for (line, cause, fix) in mistakes {
        sandbox.run(line).exits(2).says(cause).says(fix);
    }
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn a_type_that_cannot_be_is_refused_before_any_stop() {
    let sandbox = sandbox();
    let resize =
        |name: &str| sandbox.run(&format!("resize --name web-1 --type {name} --allow downtime --yes"));
    resize("t3.lage").exits(3).says("no instance type t3.lage").says("did you mean t3.large");
    resize("t3.lrage").exits(3).says("did you mean t3.large?");
    resize("m7g.large").exits(3).says("arm64").says("m7i.large");
    sandbox.assert_no_writes();
}

#[test]
fn an_unknown_filter_points_to_the_list_of_them() {
    sandbox()
        .run("stop --filter colour=red --yes")
        .exits(1)
        .says("'colour' is invalid")
        .says("a filter takes");
}

#[test]
fn a_broken_config_names_its_file_and_line() {
    for (config, cause) in [
        ("\nread_onyl = true", "read_onyl"),
        ("\nread_only = 'yes'", "true or false"),
        ("\n[rollout", "[rollout"),
    ] {
        let sandbox = sandbox().with_config(config);
        sandbox
            .run("stop --name web-1 --yes")
            .exits(2)
            .says("config.toml")
            .says("line 2")
            .says(cause)
            .says("hint:");
        assert_eq!(sandbox.sim().calls(), []);
    }
}

#[test]
fn a_time_out_that_no_step_could_meet_is_refused() {
    for key in ["stop", "start", "checks", "batch"] {
        let sandbox = sandbox().with_config(&format!("[timeouts]\n{key} = '0s'"));
        sandbox.run("list").exits(2).says("line 2").says("longer than zero");
    }
}

#[test]
fn a_share_that_is_no_fraction_is_refused() {
    for share in ["0", "50", "-1", "nan"] {
        let sandbox = sandbox().with_config(&format!("[pacing]\nshare = {share}"));
        sandbox.run("list").exits(2).says("a fraction from 0.05 to 1");
    }
}

#[test]
fn a_guard_that_could_never_match_is_refused() {
    for (line, cause) in [
        ("accounts = ['11112222333']", "12 digits"),
        ("accounts = ['prod']", "not an account id"),
        ("off_limits = ['Env=prod*']", "no wildcards"),
        ("off_limits = ['tag:Env=prod']", "without \"tag:\""),
        ("off_limits = ['']", "expected a tag"),
        ("confirm = ' '", "1 to 24"),
        ("max_resources = 0", "at least 1"),
        ("colour = 'pink'", "purple"),
        ("readonly = true", "read_only"),
    ] {
        let sandbox = sandbox().with_config(&format!("[[guard]]\n{line}"));
        sandbox.run("stop --name web-1 --yes").exits(2).says(cause);
        assert_eq!(sandbox.sim().calls(), []);
    }
}

#[test]
fn a_filter_that_cannot_match_keeps_the_console_shut_but_not_the_verbs() {
    let sandbox = sandbox().with_config("filters.exposed = 'is:unprotectd'");
    sandbox.run("").exits(2).says("the filter exposed").says("[filters]");
    sandbox.run("list").exits(0);
}

#[test]
fn a_config_saved_on_windows_is_read_or_its_encoding_named() {
    let sandbox = sandbox().with_config("\u{feff}# größe\r\nread_only = true\r\n");
    sandbox.run("stop --name web-1 --yes").exits(3).says("read-only mode");
    let utf16: Vec<_> = "\u{feff}read_only = true".encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("wide.toml", utf16);
    sandbox.run("stop --name web-1 --yes --config wide.toml").exits(2).says("save it as UTF-8");
    sandbox.assert_no_writes();
}

#[test]
fn a_no_break_space_in_the_config_is_made_visible() {
    sandbox().with_config("read_only =\u{a0}true").run("list").exits(2).says("read_only =‹U+00A0›true");
}

#[test]
fn a_config_that_was_named_must_exist() {
    sandbox()
        .run("list instances --config missing.toml")
        .exits(2)
        .says("missing.toml")
        .says("check the path");
}

#[test]
fn help_and_version_need_no_account_and_no_sound_config() {
    let sandbox = sandbox().with_config("broken");
    sandbox.run("--help").exits(0).prints("Exit status");
    sandbox.run("resize --help -o json").exits(0).prints("Example: refit resize");
    sandbox.run("--version").exits(0).prints(env!("CARGO_PKG_VERSION"));
    assert_eq!(sandbox.sim().calls(), []);
}

#[test]
fn a_flag_on_both_sides_of_the_verb_cannot_drop_a_guard_or_an_endpoint() {
    let sandbox = sandbox();
    sandbox.write("guarded.toml", "[[guard]]\nread_only = true");
    sandbox.write("empty.toml", "");
    let endpoint = format!("--endpoint-url {}", sandbox.endpoint());
    for (before, after) in [("--config guarded.toml", "--config=empty.toml"), (&endpoint, &endpoint)] {
        let line = format!("{before} tag --name web-1 --set A=b --yes {after}");
        sandbox.run(&line).exits(2).says("both before and after the command");
    }
    sandbox.assert_no_writes();
}

#[test]
fn a_config_that_was_pasted_or_mistyped_is_answered_in_plain_words() {
    for (text, words) in [
        ("```toml\nread_only = true", "Markdown fence"),
        ("[console]\ntheme = “dark”", "curly quotes"),
        ("[rollout]\nbatch = '2'", "expected a whole number, one or more"),
        ("format = 0", "write format = 1"),
    ] {
        sandbox().with_config(text).run("list").exits(2).says(words);
    }
}
