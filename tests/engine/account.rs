//! A simulated account with a session on it, and ways to look at what became of both.

use std::{collections::BTreeMap, sync::Mutex};

use refit::engine::{CallLog, Control, Preview, Session, Setup, Source, WhenBlocked};
use refit::kinds::instance::Attribute;
use refit::model::{
    Change, Code, Consent, Direction, Error, Event, Field, Finding, Hooks, Identity, Outcome, Progress,
    Protection, Report, Request, Rollout, Run, Status, Timeouts, Value, Values,
};
use refit::sim::{Call, Fault, Fleet, Instance, Rule, Sim};
use refit::store::Paths;
use tempfile::TempDir;

use super::requests::consent;

/// Long enough that the first poll after a write sees the state in between.
const TIMING: &str = "timing = { stop = 200, start = 200, checks = 200, terminate = 200 }\n";

/// The one call that opens a session.
pub const SIGN_IN: usize = 1;

pub struct Account {
    pub sim: Sim,
    pub session: Session,
    pub setup: Setup,
    /// What the runs so far have told their front end.
    progress: Mutex<Vec<Progress>>,
    _home: TempDir,
}

impl Account {
    /// `fleet` is written as `assets/demo-fleet.toml` is.
    pub async fn new(fleet: &str) -> Self {
        Self::of(Fleet::from_toml(&format!("{TIMING}{fleet}")).unwrap(), Timeouts::default()).await
    }

    pub async fn of(fleet: Fleet, timeouts: Timeouts) -> Self {
        Self::on(Sim::new(fleet), |setup| setup.timeouts = timeouts).await
    }

    /// A machine with a home of its own.
    pub async fn on(sim: Sim, adjust: impl FnOnce(&mut Setup)) -> Self {
        // The journal syncs every commit, which on a disk would take most of the suite's time.
        let home = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).unwrap();
        let path = |name| home.path().join(name);
        let mut setup = Setup {
            team: None,
            advice: Default::default(),
            hooks: Default::default(),
            source: source(&sim),
            paths: Paths { config: path("config.toml"), data: path("data"), cache: path("cache") },
            read_only: false,
            timeouts: Timeouts::default(),
            calls: CallLog::default(),
            warnings: Default::default(),
            pacer: Default::default(),
            keyring: Default::default(),
            guards: Vec::new(),
        };
        adjust(&mut setup);
        let session = Session::open(&setup).await.unwrap();
        Self { sim, session, setup, progress: Mutex::default(), _home: home }
    }

    /// Instances `web-1`, `web-2` and so on, each with these keys beside its name.
    pub async fn web(instances: &[&str]) -> Self {
        let table = |(index, keys)| format!("[[instance]]\nname = 'web-{}'\n{keys}\n", index + 1);
        let tables = instances.iter().map(|keys| keys.replace("; ", "\n")).enumerate().map(table);
        Self::new(&tables.collect::<String>()).await
    }

    /// Another session, as a second process on the same machine would open it.
    pub async fn open(&self, adjust: impl FnOnce(&mut Setup)) -> Session {
        let mut setup = self.setup.clone();
        adjust(&mut setup);
        Session::open(&setup).await.unwrap()
    }

    /// As if refit were started again with these flags.
    pub async fn with_hooks(mut self, hooks: Hooks) -> Self {
        self.setup.hooks = hooks;
        self.session = self.open(|_| ()).await;
        self
    }

    pub async fn open_in(&self, region: &str) -> Session {
        self.open(|setup| setup.source = setup.source.clone().in_region(Some(region.into()))).await
    }

    pub async fn preview(&self, request: &Request) -> Preview {
        self.session.preview(request).await.unwrap()
    }

    /// The one change that the request plans.
    pub async fn change(&self, request: &Request) -> Change {
        let mut changes = self.preview(request).await.plan.changes;
        assert_eq!(changes.len(), 1, "{changes:#?}");
        changes.remove(0)
    }

    pub async fn apply_with(
        &self,
        preview: Preview,
        consent: Consent,
        when_blocked: WhenBlocked,
        control: &Control,
    ) -> Report {
        let confirmed = self.session.confirm(preview, consent, when_blocked).unwrap();
        let tell = |news| self.progress.lock().unwrap().push(news);
        Box::pin(self.session.apply(confirmed, control, &tell)).await
    }

    pub async fn apply(&self, preview: Preview) -> Report {
        self.apply_with(preview, consent(), WhenBlocked::ApplyNothing, &Control::default()).await
    }

    pub async fn run(&self, request: &Request) -> Report {
        self.apply(self.preview(request).await).await
    }

    /// Applies the preview, and does something else once the simulator has had such a call.
    pub async fn apply_and(
        &self,
        preview: Preview,
        moment: impl Fn(&Sim) -> bool,
        meanwhile: impl AsyncFnOnce(&Control),
    ) -> Report {
        let control = Control::default();
        let aside = async {
            self.sim.wait_for(moment).await;
            meanwhile(&control).await;
        };
        let mut run =
            std::pin::pin!(self.apply_with(preview, consent(), WhenBlocked::ApplyNothing, &control));
        tokio::select! {
            biased;
            () = aside => run.await,
            _ = &mut run => panic!("the run ended first: {:?}", self.writes()),
        }
    }

    /// Applies the preview until `rule` swallows a call, then drops the run where it stands.
    /// Like a killed process, it writes nothing more and loses its lock.
    pub async fn crash(&self, preview: Preview, rule: Rule, moment: impl Fn(&Sim) -> bool) {
        self.sim.inject(rule);
        tokio::select! {
            biased;
            () = self.sim.wait_for(moment) => self.sim.clear_faults(),
            _ = self.apply(preview) => panic!("the run ended first: {:?}", self.writes()),
        }
    }

    /// Crashes just after this write, as [`Self::writes`] words it, has taken effect.
    pub async fn crash_after(&self, request: &Request, write: &str) -> Run {
        let preview = self.preview(request).await;
        tokio::select! {
            biased;
            () = self.sim.wait_for(wrote(write)) => {}
            _ = self.apply(preview) => panic!("the run ended first: {:?}", self.writes()),
        }
        self.session.run("last").unwrap()
    }

    pub async fn preview_resume(&self, direction: Direction) -> Preview {
        let runs = self.session.unfinished_runs().unwrap();
        self.session.preview_resume(&runs.first().expect("no run is unfinished").id, direction).await.unwrap()
    }

    /// Accepts no risk beyond those of the run itself.
    pub async fn resume(&self, direction: Direction) -> Report {
        let preview = self.preview_resume(direction).await;
        self.apply_with(preview, Consent::new(), WhenBlocked::ApplyNothing, &Control::default()).await
    }

    pub async fn preview_undo(&self) -> Preview {
        self.session.preview_undo("last", Rollout::default()).await.unwrap()
    }

    pub fn has_unfinished_run(&self) -> bool {
        !self.session.unfinished_runs().unwrap().is_empty()
    }

    pub fn journal(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.setup.paths.data.join("journal.sqlite")).unwrap()
    }

    pub fn instance(&self, name: &str) -> Instance {
        self.sim.instance(name).unwrap()
    }

    /// Changes an instance as another operator would.
    pub fn edit(&self, name: &str, change: impl FnOnce(&mut Instance)) {
        self.sim.edit(|fleet| change(fleet.instance_mut(name).unwrap()));
    }

    pub fn sell_out(&self, types: &[&str]) {
        self.sim.edit(|fleet| fleet.sold_out = types.iter().map(|name| (*name).to_owned()).collect());
    }

    /// Such as `t3.small running`, for each instance.
    pub fn fleet(&self) -> Vec<String> {
        self.sim.instances().iter().map(|it| format!("{} {}", it.instance_type, it.state.name())).collect()
    }

    /// The [`values`] of each instance, by id.
    pub fn settings(&self) -> BTreeMap<String, Values> {
        self.sim.instances().iter().map(|it| (it.id.clone(), values(it))).collect()
    }

    /// The writes that were granted, such as `web-1 stop`.
    pub fn writes(&self) -> Vec<String> {
        granted(&self.sim)
    }

    /// The names of the calls that were granted, such as `StopInstances`.
    pub fn actions(&self) -> Vec<String> {
        self.sim.writes().into_iter().filter(|call| call.error.is_none()).map(|call| call.action).collect()
    }

    pub fn calls(&self, action: &str) -> Vec<Call> {
        self.sim.calls().into_iter().filter(|call| call.action == action && !call.dry_run).collect()
    }

    pub fn events(&self) -> Vec<Event> {
        let event = |news: &Progress| match news {
            Progress::Change { event, .. } => Some(event.clone()),
            _ => None,
        };
        self.progress().iter().filter_map(event).collect()
    }

    pub fn progress(&self) -> Vec<Progress> {
        self.progress.lock().unwrap().clone()
    }

    #[track_caller]
    pub fn assert_no_write_to(&self, name: &str) {
        let id = self.instance(name).id;
        assert_eq!(self.sim.writes().into_iter().find(|call| call.ids.contains(&id)), None, "{name}");
    }

    #[track_caller]
    pub fn assert_no_writes(&self) {
        assert_eq!(self.sim.writes(), []);
    }
}

pub fn source(sim: &Sim) -> Source {
    Source::Given { config: Box::new(sim.sdk_config()), identity: Identity::default(), region: None }
}

/// All that refit can change, as the simulator holds it.
pub fn values(it: &Instance) -> Values {
    let switch = |on| Value::from(if on { "enabled" } else { "disabled" });
    let mut groups = it.security_groups.clone();
    groups.sort();
    let attributes = [
        (Attribute::SecurityGroups, groups.into_iter().collect()),
        (Attribute::Profile, it.profile.as_ref().into()),
        (Attribute::SourceDestCheck, it.source_dest_check.into()),
        (Attribute::Monitoring, it.monitoring.into()),
        (Attribute::Credits, it.credits.as_str().into()),
        (Attribute::HttpTokens, if it.metadata_tokens { "required" } else { "optional" }.into()),
        (Attribute::HttpEndpoint, switch(it.metadata_endpoint)),
        (Attribute::HttpPutResponseHopLimit, Value::Number(it.metadata_hops.into())),
        (Attribute::HttpProtocolIpv6, switch(it.metadata_ipv6)),
        (Attribute::InstanceMetadataTags, switch(it.metadata_tags)),
        (Attribute::ShutdownBehavior, if it.shutdown_terminates { "terminate" } else { "stop" }.into()),
    ];
    let mut values = Values::from([
        (Field::InstanceType, it.instance_type.as_str().into()),
        (Field::EbsOptimized, it.ebs_optimized.into()),
        (Field::State, it.state.name().into()),
        (Field::Protection(Protection::Termination), it.termination_protection.into()),
        (Field::Protection(Protection::Stop), it.stop_protection.into()),
    ]);
    values.extend(attributes.map(|(attribute, value)| (Field::Attribute(attribute), value)));
    values.extend(it.attached.values().map(|id| (Field::Interface(id.clone()), true.into())));
    values.extend(it.tags.iter().map(|(key, value)| (Field::Tag(key.clone()), value.as_str().into())));
    values.retain(|_, value| *value != Value::Absent);
    values
}

fn granted(sim: &Sim) -> Vec<String> {
    let describe = |call: &Call| {
        let name = |id: &String| {
            sim.instance(id)
                .map(|it| it.name)
                .or_else(|| Some(sim.stack(id)?.name))
                .unwrap_or_else(|| id.clone())
        };
        let names: Vec<_> = call.ids.iter().map(name).collect();
        let what = match call.action.as_str() {
            "ModifyInstanceAttribute" => {
                let setting =
                    |(key, value): (&String, _)| Some(format!("{}={value}", key.strip_suffix(".Value")?));
                call.params.iter().find_map(setting).unwrap()
            }
            "StopInstances" if call.params.contains_key("Force") => "force-stop".to_owned(),
            action => action.strip_suffix("Instances").map_or(action.to_owned(), str::to_lowercase),
        };
        format!("{} {what}", names.join("+"))
    };
    sim.writes().iter().filter(|call| call.error.is_none() && !call.is_to_bucket()).map(describe).collect()
}

/// The moment at which this write has been granted.
pub fn wrote(write: &str) -> impl Fn(&Sim) -> bool {
    move |sim| granted(sim).iter().any(|it| it == write)
}

pub fn refusal() -> Fault {
    Fault::refuse(400, "OperationNotPermitted", "refused for the test")
}

/// In the order of the instances.
pub fn statuses(report: &Report) -> Vec<Status> {
    report.outcomes.values().map(|outcome| outcome.status).collect()
}

pub fn first(report: &Report) -> &Outcome {
    report.outcomes.values().next().unwrap()
}

pub fn message(report: &Report) -> &str {
    first(report).message.as_deref().unwrap_or_default()
}

/// The code of the report's problem, or nothing.
pub fn error(report: &Report) -> &'static str {
    report.error.as_ref().map_or("", |error| error.code.name())
}

#[track_caller]
pub fn finding(findings: &[Finding], code: Code) -> &Finding {
    findings
        .iter()
        .find(|finding| finding.code == code)
        .unwrap_or_else(|| panic!("no {code} in {findings:#?}"))
}

pub fn blockers(change: &Change) -> Vec<Code> {
    change.obstacles(&consent()).map(|finding| finding.code).collect()
}

#[track_caller]
pub fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// For tests with many cases, each of which wants a runtime of its own.
pub fn on_a_paused_clock<T>(work: impl Future<Output = T>) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(work)
}

/// Whole runs, newest first, where the product lists only their summaries.
pub trait WholeRuns {
    /// It fails if any is damaged.
    fn history(&self, limit: usize) -> Result<Vec<Run>, Error>;
    /// Those that stopped part-way and that nobody is working on.
    fn unfinished_runs(&self) -> Result<Vec<Run>, Error>;
}

impl WholeRuns for Session {
    fn history(&self, limit: usize) -> Result<Vec<Run>, Error> {
        self.recent_runs(limit)?.whole()?.iter().map(|run| self.run(&run.id)).collect()
    }

    fn unfinished_runs(&self) -> Result<Vec<Run>, Error> {
        let open = self.open_runs()?.sound;
        open.iter().filter(|run| run.holder.is_none()).map(|run| self.run(&run.id)).collect()
    }
}
