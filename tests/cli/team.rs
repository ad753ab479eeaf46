//! Two homes that share a bucket: what the commands say, and how they exit.

use refit::sim::{Fault, Rule};

use super::{hold_stop, sandbox, texts};
use crate::support::{Sandbox, Signal};

const TEAM: &str = "[team]\nbucket = 'acme-refit'\nprefix = 'ops'\nlease = '3s'\n[timeouts]\nlag = '0s'";
const RESIZE: &str = "resize --name web-1 --type t3.large --allow downtime --yes";

fn team(ann: Sandbox) -> (Sandbox, Sandbox) {
    ann.sim().bucket("acme-refit", |_| ());
    let bob = Sandbox::at(ann.endpoint(), ann.variable("AWS_REGION")).with_config(TEAM);
    (ann.with_config(TEAM), bob)
}

#[test]
fn a_lost_runner_is_taken_over_and_the_history_says_by_whom() {
    let (ann, bob) = team(sandbox());
    ann.sim().inject(Rule::on("ModifyInstanceAttribute", Fault::HangAfter).real_only().times(1));
    let process = ann.spawn(RESIZE);
    ann.wait_for_write("ModifyInstanceAttribute");
    process.signal(Signal::SIGKILL);
    process.finish();

    let before = ann.sim().writes().len();
    assert_eq!(bob.run(&format!("{RESIZE} -o json")).exits(3).json()["error"]["code"], "busy");
    bob.run("resume --take-over --check").exits(0).prints("what remains");
    bob.run("resume --take-over").exits(3).says("last heard from");
    assert_eq!(ann.sim().writes().len(), before);

    let run = bob.run("resume --take-over --yes -o json").exits(0).json()["run"].as_str().unwrap().to_owned();
    assert_eq!(ann.type_and_state("web-1"), "t3.large running");
    let acts = &ann.run("history -o json").exits(0).json()["runs"][0]["acts"];
    assert_eq!(texts(acts, "/act"), ["begun", "taken_over", "resumed"]);
    ann.run(&format!("history {run}")).exits(0).prints("taken over by Operator/demo on ");
}

#[test]
fn a_job_that_recovers_whatever_is_unfinished_leaves_a_live_colleague_alone() {
    let (ann, bob) = team(hold_stop("web-1"));
    let process = ann.spawn(RESIZE);
    ann.wait_for_write("StopInstances");
    bob.run("resume --take-over --yes").exits(0).prints("No other run is unfinished");
    super::release_stop(&ann, "web-1");
    process.finish().exits(0);
    assert_eq!(ann.type_and_state("web-1"), "t3.large running");
}

#[test]
fn a_bucket_that_is_not_there_stops_changes_and_resume_and_not_browsing_or_a_start() {
    let sandbox = sandbox().with_config(TEAM);
    sandbox.run("list").exits(0).prints("web-1").says("NoSuchBucket");
    sandbox.run(&RESIZE.replace("--yes", "--check")).exits(0).prints("only a start can be applied");
    for line in [RESIZE, "resume --yes", "doctor"] {
        sandbox.run(line).exits(1).says("check `bucket` under [team]");
    }
    sandbox.assert_no_writes();
    sandbox.run("start --name spare --yes").exits(0);
    assert_eq!(sandbox.writes(), ["StartInstances"]);
    sandbox.run("--demo protect --name web-1 --yes").exits(0);
}

#[test]
fn the_bucket_holds_no_secret_user_data_hook_or_key() {
    let (ann, _) = team(sandbox().with("DB_PASSWORD", "hunter2-secret"));
    ann.sim().edit(|fleet| fleet.parts = refit::sim::Fleet::demo().unwrap().parts);
    let image = ann.sim().fleet().parts.images[0].id.clone();
    ann.write("app.yaml", "Parameters: { Password: { Type: String, NoEcho: true } }\nResources: { Queue: { Type: AWS::SQS::Queue } }");
    ann.run("deploy --stack app --template app.yaml --secret Password=DB_PASSWORD --yes").exits(0);
    let launch = format!(
        "[[instance]]\nname = 'new'\nimage_id = '{image}'\ninstance_type = 't3.small'\nuser_data = 'hunter2-boot'"
    );
    ann.write("request.toml", launch);
    ann.run("apply request.toml --yes").exits(0);
    ann.run(&format!("{RESIZE} --before 'echo hunter2-hook'")).exits(0);
    let objects = ann.sim().bucket("acme-refit", |it| it.objects.clone());
    assert_eq!(objects.len(), 7, "{:?}", objects.keys());
    for (key, object) in objects {
        let text = String::from_utf8(object.body).unwrap();
        assert!(key.starts_with("ops/111122223333/") && text.starts_with(r#"{"format":1,"#), "{key}");
        for secret in ["hunter2", ann.variable("AWS_ACCESS_KEY_ID"), ann.variable("AWS_SECRET_ACCESS_KEY")] {
            assert!(!text.contains(secret), "{key} holds {secret}");
        }
    }
}

#[test]
fn the_bucket_can_have_a_profile_of_its_own() {
    let (ann, _) = team(sandbox());
    let ann = ann.with_config(&TEAM.replace("prefix", "profile = 'tools'\nprefix"));
    ann.run(RESIZE).exits(1).says("tools");
    ann.write(".aws/credentials", "[tools]\naws_access_key_id = TOOLS\naws_secret_access_key = secret");
    ann.run(RESIZE).exits(0);
    assert!(ann.sim().writes().iter().all(|it| it.is_to_bucket() == (it.access_key == "TOOLS")));
}

#[test]
fn one_command_recovers_every_lost_job_and_none_is_done_while_the_bucket_is_out() {
    let (ann, next) = team(sandbox());
    ann.sim().inject(Rule::on("ModifyInstanceAttribute", Fault::HangAfter).real_only().times(2));
    for name in ["web-1", "web-2"] {
        let runner = Sandbox::at(ann.endpoint(), ann.variable("AWS_REGION")).with_config(TEAM);
        let process = runner.spawn(&RESIZE.replace("web-1", name));
        ann.wait_for(|sim| sim.instance(name).unwrap().instance_type == "t3.large");
        process.signal(Signal::SIGKILL);
        process.finish();
    }
    ann.sim().inject(Rule::on("GetObject", Fault::Throttle));
    assert_eq!(ann.run(&format!("{RESIZE} -o json")).exits(1).json()["error"]["code"], "bucket");
    ann.sim().clear_faults();
    next.run("resume --take-over --yes").exits(0);
    assert_eq!(["web-1", "web-2"].map(|it| ann.type_and_state(it)), ["t3.large running"; 2]);
}

#[test]
fn the_history_has_a_colleagues_runs_that_the_locks_no_longer_name() {
    let (ann, bob) = team(sandbox());
    let [older, newer] = ["A=1", "A=2"].map(|it| super::apply(&ann, &format!("tag --name web-1 --set {it}")));
    ann.sim().bucket("acme-refit", |it| it.objects.retain(|key, _| !key.ends_with("locks.json")));
    bob.run(&format!("history {older}")).exits(0).prints("tag web-1");
    assert_eq!(super::runs(&bob, ""), [newer, older]);
}

#[test]
fn a_filter_and_a_timeline_reach_a_colleagues_older_runs() {
    let (ann, bob) = team(sandbox());
    let run = super::apply(&ann, "protect --name web-1");
    super::apply(&ann, "protect --name web-2");
    let timeline =
        &bob.run("history --name web-1 --limit 1 --cloudtrail -o json").exits(0).json()["timeline"];
    assert_eq!(texts(&timeline["entries"], "/run"), [run]);
    assert_eq!(texts(&timeline["entries"][0]["calls"], "/action"), ["ModifyInstanceAttribute"]);

    ann.sim().inject(Rule::any(Fault::Deny).param("list-type", "2"));
    assert_eq!(bob.run("history -o json").exits(0).json()["partial"], true);
}
