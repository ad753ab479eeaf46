//! Real processes with homes of their own, and a bucket in moto's S3 that refit deploys itself.

use super::account::Account;
use crate::support::{Sandbox, Signal};

const TEAM: &str = "[team]\nbucket = 'acme-refit'\nlease = '6s'\n[timeouts]\nlag = '0s'";
const RESIZE: &str = "resize --name web-1 --type m5.large --allow downtime --yes";

fn team() -> (Account, [Sandbox; 2]) {
    let account = Account::on_moto();
    let template = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/team-bucket.yaml");
    let deploy =
        format!("deploy --stack refit-team --template '{template}' --parameter BucketName=acme-refit --yes");
    account.sandbox.run(&deploy).exits(0);
    let machine =
        || Sandbox::at(account.sandbox.endpoint(), account.sandbox.variable("AWS_REGION")).with_config(TEAM);
    let machines = [machine(), machine()];
    (account, machines)
}

#[test]
#[ignore = "needs .ci/emulators"]
fn the_shipped_template_makes_a_bucket_whose_locks_work() {
    let (_account, [ann, _]) = team();
    assert_eq!(ann.run("doctor -o json").json()["doctor"]["team"]["locks_work"], true);
}

#[test]
#[ignore = "needs .ci/emulators"]
fn of_two_machines_that_race_one_stops_the_instance_and_one_launches_for_a_count() {
    let (account, [ann, bob]) = team();
    account.launch("web-1", "t3.small", &[]);
    let count = "[[instance]]\nfilters = { 'tag:Role' = 'worker' }\nexact_count = 1\nimage_id = 'ami-12345678'\n\
        instance_type = 't3.small'\ntags = { Role = 'worker' }";
    let image =
        account.granted(account.ec2.describe_images().send()).images.unwrap().remove(0).image_id.unwrap();
    for machine in [&ann, &bob] {
        machine.write("count.toml", count.replace("ami-12345678", &image));
    }
    for (line, write) in [(RESIZE, "StopInstances"), ("apply count.toml --yes", "RunInstances")] {
        let (first, release) = account.wiretap.hold(write, || ann.spawn(line));
        let writes = account.wiretap.writes();
        assert_eq!(bob.run(&format!("{line} -o json")).exits(3).json()["error"]["code"], "busy");
        assert_eq!(account.wiretap.writes(), writes);
        release.send(()).unwrap();
        first.finish().exits(0);
        assert_eq!(bob.run(&format!("{line} -o json")).exits(0).json()["changed"], false);
    }
    assert_eq!(account.granted(account.ec2.describe_instances().send()).reservations().len(), 2);
}

#[test]
#[ignore = "needs .ci/emulators"]
fn the_job_after_a_lost_runner_fails_until_it_has_brought_the_server_back() {
    let (account, [runner, next]) = team();
    let id = account.launch("web-1", "t3.small", &[]);
    let (process, lost) = account.wiretap.hold("StartInstances", || runner.spawn(RESIZE));
    process.signal(Signal::SIGKILL);
    drop((process.finish(), lost, runner));
    assert_eq!(account.type_and_state(&id), "m5.large stopped");

    next.run(RESIZE).exits(3).says("--take-over");
    next.run("resume --take-over --yes").exits(0).says("last heard from");
    assert_eq!(account.type_and_state(&id), "m5.large running");
    next.run(RESIZE).exits(0);
    let run = next.run("history -o json").exits(0).json()["runs"][0]["run"].as_str().unwrap().to_owned();
    next.run(&format!("undo {run} --allow downtime --yes")).exits(0);
    assert_eq!(account.type_and_state(&id), "t3.small running");
}
