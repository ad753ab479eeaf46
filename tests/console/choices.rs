//! What the operator can make their own, and the ways out of the console.

use refit::{
    console::{Context, KeyMap},
    engine::{CallLog, Setup, SignIn, Source},
    model::Draft,
    store::{Config, LastContext, Paths},
};

use super::{Desk, FLEET};

#[tokio::test(start_paused = true)]
async fn a_remapped_key_works_and_shows_in_hints_help_and_the_palette() {
    let mut desk = Desk::configured(FLEET, "[keys]\nprotect = 'ctrl-t'\napply = ['Z', 'f5']").await;
    desk.shows("ctrl-t protect")
        .keys("p")
        .await
        .lacks("staged")
        .keys("?")
        .await
        .shows("ctrl-t toggle termination protection");
    desk.keys("esc : 'protect'").await.shows("› ctrl-t toggle termination protection");
    desk.keys("esc ctrl-t a")
        .await
        .until("Z apply")
        .await
        .keys("y")
        .await
        .wrote_nothing()
        .keys("f5")
        .await
        .until("esc close")
        .await;
    assert!(!desk.instance("db").termination_protection);
}

#[test]
fn keys_that_conflict_or_do_not_exist_are_reported() {
    for (keys, cause) in [
        ("resize = 't'", "t is the key of both resize and tags"),
        ("quit = 'ctrl-c'", "interrupt, which is fixed"),
        #[cfg(unix)]
        ("undo = 'ctrl-z'", "suspend, which is fixed"),
        ("apply = 'a'", "both review and apply"),
        ("apply = '1'", "accepting a risk"),
        ("apply = 'enter'", "Enter does nothing in the review"),
        ("resise = 'e'", "there is no command resise"),
        ("resize = 'hyper-banana'", "is not a key"),
    ] {
        let error = KeyMap::new(&Config::parse(&format!("[keys]\n{keys}")).unwrap().keys).err().unwrap();
        assert!(error.brief().contains(cause), "{keys}: {error:?}");
    }
    assert!(KeyMap::new(&Config::parse("[keys]\nresize = 't'\ntags = 'r'").unwrap().keys).is_ok());
}

#[tokio::test(start_paused = true)]
async fn the_palette_runs_commands_but_not_on_a_pane_out_of_focus() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys(": 'stop prot' enter").await.shows("stop protection no → yes");
    desk.keys(": 'unprotect'")
        .await
        .shows("› p toggle")
        .keys("ctrl-u 'logs'")
        .await
        .shows("› l show")
        .lacks("shell");
    desk.keys("ctrl-u 'rsz'").await.shows("› r resize").keys("esc").await;
    desk.keys("X 2 : 'resize' enter").await.shows("choose a row, and press r").lacks("Resize db");
}

#[tokio::test(start_paused = true)]
async fn columns_come_from_the_config_and_take_any_tag() {
    let mut desk =
        Desk::configured(FLEET, "console.instance_columns = ['name', 'tag:Owner', 'private-ip']").await;
    desk.shows("NAME Owner PRIVATE IP").shows("web-1 shop 10.").lacks("STATE");
}

#[tokio::test(start_paused = true)]
async fn the_imds_column_names_the_oldest_version_that_is_allowed() {
    let fleet = "instance = [
        { name = 'a', metadata_tokens = false }, { name = 'b' }, { name = 'c', metadata_endpoint = false },
    ]";
    let mut desk = Desk::configured(fleet, "console.instance_columns = ['name', 'imds']").await;
    desk.shows("NAME IMDS").shows("a v1").shows("b v2").shows("c off");
}

#[tokio::test(start_paused = true)]
async fn picked_columns_and_the_pane_are_remembered() {
    let mut desk = Desk::open(FLEET).await;
    desk.resize(80, 24).keys("C 'id' enter ctrl-u 'tag:Owner' enter esc 2").await;
    let mut desk = desk.reopen().await;
    desk.resize(80, 24).shows("billing").keys("1").await.shows("PROTECTED Env Owner").lacks(" ID ");
}

#[tokio::test(start_paused = true)]
async fn filters_are_saved_in_the_config_or_from_the_console() {
    let mut desk = Desk::configured(FLEET, "filters.fleet = 'tag:Role=web'").await;
    assert_eq!(desk.keys("f 'fleet' enter").await.names(), ["web-1", "web-2", "web-10"]);
    desk.keys("/ 'type:m5' enter f 'big' down enter").await.shows("Saved the filter big");
    let mut desk = desk.reopen().await;
    assert_eq!(desk.keys("f 'big' enter").await.names(), ["db"]);
    desk.keys("f 'forget' enter esc f").await.lacks("saved: big");
}

#[tokio::test(start_paused = true)]
async fn saved_filters_of_format_1_open_and_a_file_that_cannot_be_read_is_kept() {
    let desk = Desk::open(FLEET).await;
    let file = desk.data().join("filters.json");
    std::fs::write(&file, r#"{"format":1,"filters":{"big":"type:m5"}}"#).unwrap();
    let mut desk = desk.reopen().await;
    assert_eq!(desk.keys("f 'big' enter").await.names(), ["db"]);
    std::fs::write(&file, r#"{"format":3,"filters":{}}"#).unwrap();
    desk.keys("/ 'web' enter f 'mine' down enter").await.shows("it is format 3");
    assert_eq!(std::fs::read_to_string(file).unwrap(), r#"{"format":3,"filters":{}}"#);
}

#[tokio::test(start_paused = true)]
async fn an_audit_narrows_a_filter_with_alternatives() {
    let mut desk = Desk::open(FLEET).await;
    desk.keys("/ 'db or state:stopped' enter f").await.shows("Audits within /db or state:stopped");
}

#[tokio::test(start_paused = true)]
async fn audits_count_within_the_filter_and_replace_each_other() {
    let fleet = FLEET.replace(
        r#""i4i.large""#,
        r#""i4i.large", failing_checks = true, scheduled_event = "system-reboot""#,
    );
    let mut desk = Desk::open(&fleet).await;
    desk.keys("f")
        .await
        .shows("unprotected 5 stopped 1 failing a status check 1 with a scheduled event 1")
        .shows("missing the tag Owner 4");
    desk.keys("esc / 'tag:Env=prod' enter f").await.shows("unprotected 2");
    assert_eq!(desk.keys("enter f 'Role' enter").await.names(), ["db"]);
}

#[test]
fn the_last_profile_and_region_apply_only_when_nothing_else_chooses() {
    let last = LastContext {
        profile: Some("prod".into()),
        region: Some("us-west-2".into()),
        ..LastContext::default()
    };
    let opened = |flags: SignIn, variable: &str| {
        let paths = Paths { config: "".into(), data: "".into(), cache: "".into() };
        let setup = Setup {
            team: None,
            advice: Default::default(),
            hooks: Default::default(),
            source: Source::Environment(flags),
            paths,
            read_only: false,
            timeouts: Default::default(),
            calls: CallLog::default(),
            warnings: Default::default(),
            pacer: Default::default(),
            keyring: Default::default(),
            guards: Vec::new(),
        };
        Context::new(&setup, Default::default(), &last, |name| name == variable).sign_in().cloned().unwrap()
    };
    assert_eq!(
        opened(SignIn::default(), ""),
        SignIn { profile: last.profile.clone(), region: last.region.clone(), endpoint_url: None }
    );
    assert_eq!(opened(SignIn::default(), "AWS_ACCESS_KEY_ID"), SignIn::default());
    let chosen = SignIn { profile: Some("test".into()), ..SignIn::default() };
    assert_eq!(opened(chosen.clone(), ""), chosen);
}

#[tokio::test(start_paused = true)]
async fn ids_addresses_links_and_the_staged_plan_are_copied() {
    let mut desk = Desk::open(FLEET).await;
    let id = desk.instance("db").id;
    desk.keys("Y 1 Y 2 Y 3 r 'm7i.large' enter t a 'Note=a; b' enter esc Y G enter").await;
    let there = "--profile prod --region eu-west-1";
    assert_eq!(desk.copied[0], id);
    assert!(desk.copied[1].parse::<std::net::Ipv4Addr>().is_ok() && desk.screen().contains(&desk.copied[1]));
    assert_eq!(
        desk.copied[2],
        format!(
            "https://eu-west-1.console.aws.amazon.com/ec2/home?region=eu-west-1#InstanceDetails:instanceId={id}"
        )
    );
    assert_eq!(
        desk.copied[3],
        format!(
            "refit tag '--set=Note=a; b' --id {id} {there}\nrefit resize --type m7i.large --id {id} --allow downtime {there}"
        )
    );
}

#[tokio::test(start_paused = true)]
async fn console_output_is_read_on_request_and_never_stored() {
    let mut desk = Desk::open(FLEET).await;
    assert_eq!(desk.calls_to("GetConsoleOutput"), 0);
    desk.keys("l").await.shows("Console output of db").shows("DMI: Amazon EC2 m5.large").keys("R").await;
    assert_eq!(desk.calls_to("GetConsoleOutput"), 2);
    let mut folders = vec![desk.data().to_owned()];
    while let Some(path) = folders.pop() {
        match std::fs::read_dir(&path) {
            Ok(entries) => folders.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => {
                assert!(!String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("DMI:"), "{path:?}")
            }
        }
    }
}

#[test]
fn copied_command_says_that_it_leaves_out_ebs_optimisation() {
    let mut draft = Draft::default();
    draft.stage(&Default::default(), |edit| edit.instance.ebs_optimized = Some(true));
    let text = refit::render::command::commands(&draft, &Default::default(), &[]);
    assert_eq!(text, "# Left out, since only a request file sets them: ebs_optimized");
}

#[tokio::test(start_paused = true)]
async fn filters_of_format_1_keep_their_meaning_beside_one_that_is_saved_today() {
    let fleet = "instance = [
        { name = 'db-orders', origin.private_ip = '10.9.0.1' }, { name = 'db', origin.private_ip = '10.9.0.12' },
        { name = 'w*b x' }, { name = 'web' }, { name = 'cpu<5' }, { name = 'tagged', tags = { 'cpu<' = '5' } },
    ]";
    let meant = [
        ("db or orders", &["db-orders"][..]),
        ("name:w*b", &["w*b"]),
        ("\"name:*b x\"", &["w*b"]),
        ("cpu<5", &["cpu<5"]),
        ("cpu<=5", &["tagged"]),
        ("ip:10.9.0.1", &["db", "db-orders"]),
        ("!ip:10.9.0.1 !name:w*b !cpu<5", &["tagged", "web"]),
    ];
    let desk = Desk::open(fleet).await;
    let filters: serde_json::Map<_, _> =
        meant.iter().enumerate().map(|(index, (text, _))| (format!("old{index}"), (*text).into())).collect();
    let file = serde_json::json!({ "format": 1, "filters": filters });
    std::fs::write(desk.data().join("filters.json"), file.to_string()).unwrap();
    let mut desk = desk.reopen().await;
    for _ in ["as format 1", "as rewritten"] {
        for (index, (text, names)) in meant.iter().enumerate() {
            assert_eq!(desk.keys(&format!("f 'old{index}' enter")).await.names(), *names, "{text}");
        }
        refit::store::saved_filters::change(desk.data(), "either".into(), Some("web or tagged".into()))
            .unwrap();
        desk = desk.reopen().await;
    }
    assert_eq!(desk.keys("f 'either' enter").await.names(), ["tagged", "web"]);
}
