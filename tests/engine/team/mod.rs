//! Several machines, each with a home of its own, that share a journal in a bucket.

mod input;
mod locks;
mod outages;
mod recovery;
mod simulation;

use std::{pin::pin, time::Duration};

use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use refit::engine::{Source, Wanted, WhenBlocked};
use refit::model::{Code, Direction, Error, Report, Request, RunSummary};
use refit::sim::{Call, Fault, Rule, Sim};
use refit::store::Config;

use super::{account::*, file::PARTS, requests::*};

const BUCKET: &str = "acme-refit";
const LEASE: Duration = Duration::from_secs(30);

/// `name` is its access key, by which the simulator tells its calls apart.
async fn machine(sim: &Sim, name: &str) -> Account {
    let keys = SharedCredentialsProvider::new(Credentials::new(name, "secret", None, None, "test"));
    let config = Box::new(sim.sdk_config().into_builder().credentials_provider(keys).build());
    Account::on(sim.clone(), |setup| {
        setup.source = Source::Given { config, identity: Default::default(), region: None };
        setup.team = Config::parse(&format!("[team]\nbucket = '{BUCKET}'")).unwrap().team;
    })
    .await
}

/// An account with a bucket, the parts for a launch, and instances `web-1` and so on. `more` is further tables.
async fn cloud(instances: usize, more: &str) -> Sim {
    let tables: String = (1..=instances).map(|it| format!("[[instance]]\nname = 'web-{it}'\n")).collect();
    let sim = Account::new(&format!("{PARTS}{tables}{more}")).await.sim;
    sim.bucket(BUCKET, |_| ());
    sim
}

async fn pair(instances: usize) -> (Account, Account) {
    let sim = cloud(instances, "").await;
    (machine(&sim, "ann").await, machine(&sim, "bob").await)
}

fn on_bucket(fault: Fault) -> Rule {
    Rule::any(fault).param("Bucket", BUCKET)
}

/// The writes to anything but the bucket.
fn writes_by(sim: &Sim, name: &str) -> Vec<Call> {
    sim.writes().into_iter().filter(|it| it.access_key == name && !it.is_to_bucket()).collect()
}

/// The first object whose name has this in it.
fn object(sim: &Sim, part: &str) -> (String, String) {
    sim.bucket(BUCKET, |bucket| {
        let (key, object) = bucket.objects.iter().find(|(key, _)| key.contains(part)).unwrap();
        (key.clone(), String::from_utf8(object.body.clone()).unwrap())
    })
}

fn rewrite(sim: &Sim, part: &str, change: impl FnOnce(String) -> String) {
    let (key, text) = object(sim, part);
    let changed = change(text.clone());
    assert_ne!(changed, text);
    sim.bucket(BUCKET, |bucket| bucket.objects.get_mut(&key).unwrap().body = changed.into());
}

/// Polls the run until the moment comes. Until it is polled again, it is as good as suspended.
async fn until(sim: &Sim, run: impl Future<Output = Report>, moment: impl Fn(&Sim) -> bool) {
    tokio::select! {
        biased;
        () = sim.wait_for(moment) => {}
        report = pin!(run) => panic!("the run ended first: {report:?}"),
    }
}

impl Account {
    /// As a new command would find them.
    async fn open_runs(&self) -> Vec<RunSummary> {
        self.session.sync(Wanted::Newest(10)).await.unwrap();
        self.session.open_runs().unwrap().whole().unwrap()
    }

    async fn take_over(&self, run: &str) {
        self.session.take_over(run, true, &|| {}).await.unwrap();
    }

    async fn take_over_and_resume(&self, run: &str, direction: Direction) -> Report {
        self.take_over(run).await;
        self.resume(direction).await
    }

    async fn refusal(&self, request: &Request) -> Error {
        self.open_runs().await;
        let preview = self.preview(request).await;
        assert!(
            preview.plan.changes.iter().any(|it| blockers(it).contains(&Code::Busy)),
            "{:#?}",
            preview.plan
        );
        self.session.confirm(preview, consent(), WhenBlocked::ApplyNothing).err().unwrap()
    }

    fn count_of_workers(&self, count: usize) -> Request {
        let table = super::file::web_fleet(count).replace("web", "worker");
        super::file::request_at(
            &self.setup.paths.config.with_file_name("request.toml"),
            &format!("[[instance]]; {table}"),
        )
    }
}

fn workers(sim: &Sim) -> usize {
    sim.instances().iter().filter(|it| it.tags.get("Role").is_some_and(|role| role == "worker")).count()
}
