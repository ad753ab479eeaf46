//! Each kind of trouble at each API call of a Batch update, create and delete.

use std::time::Duration;

use refit::engine::Preview;
use refit::kinds::batch::BatchSetting;
use refit::model::{Direction, Field, Report, Status, Value};
use refit::sim::{Call, Environment, Fault, Rule};

use super::{NEEDED, account, table};
use crate::engine::account::{Account, SIGN_IN, error, refusal, statuses};

const HAS: &str = "desired = 8; tags = { Old = 'x' }";
const UPDATE: &str = "maxv_cpus = 64; instance_types = 'm7i'; tags = { New = 'y' }; purge_tags = true";

/// What the simulator holds for a field that one of these changes reads back.
fn value(environment: Option<&Environment>, field: &Field) -> Value {
    let Some(it) = environment else {
        return if *field == Field::State { "absent".into() } else { Value::Absent };
    };
    match field {
        Field::State => "present".into(),
        Field::Tag(key) => it.tags.get(key).into(),
        Field::Batch(BatchSetting::State) => it.state.as_str().into(),
        Field::Batch(BatchSetting::Management) => "MANAGED".into(),
        Field::Batch(BatchSetting::ResourceType) => it.resource_type.as_str().into(),
        Field::Batch(BatchSetting::Min) => Value::Number(it.min),
        Field::Batch(BatchSetting::Max) => Value::Number(it.max),
        Field::Batch(BatchSetting::InstanceTypes) => it.instance_types.iter().collect(),
        Field::Batch(BatchSetting::Strategy) => it.strategy.as_str().into(),
        Field::Batch(BatchSetting::Subnets) => it.subnets.iter().collect(),
        Field::Batch(BatchSetting::SecurityGroups) => it.security_groups.iter().collect(),
        Field::Batch(BatchSetting::InstanceRole) => it.instance_role.as_ref().into(),
        _ => panic!("no change here touches {field}"),
    }
}

/// The run as it goes when nothing is wrong.
struct Rehearsal {
    name: &'static str,
    preview: Preview,
    calls: Vec<Call>,
    before: Option<Environment>,
    after: Option<Environment>,
}

impl Rehearsal {
    async fn new(name: &'static str, keys: &str) -> Self {
        let account = account(HAS).await;
        let before = account.sim.environment(name);
        let preview = account.preview(&table(name, keys)).await;
        let previewed = account.sim.calls().len();
        assert_eq!(statuses(&account.apply(preview.clone()).await), [Status::Applied]);
        let (calls, after) = (account.sim.calls().split_off(previewed), account.sim.environment(name));
        assert!(before != after && calls.len() > 5);
        Self { name, preview, calls, before, after }
    }

    async fn of_each_kind() -> [Self; 3] {
        let create = format!("{NEEDED}; compute_environment_state = 'DISABLED'");
        [
            Self::new("render", UPDATE).await,
            Self::new("new", &create).await,
            Self::new("render", "state = 'absent'").await,
        ]
    }

    async fn at_each(&self, trial: impl AsyncFn(&Account, usize)) {
        for (index, call) in self.calls.iter().enumerate() {
            // Shown only if the test fails, and then the last line says where.
            println!("{} at call {index}: {}", self.name, call.action);
            trial(&account(HAS).await, index).await;
        }
    }

    /// Once whatever Batch still had under way has come to rest.
    async fn now(&self, account: &Account) -> Option<Environment> {
        tokio::time::sleep(Duration::from_secs(1)).await;
        account.sim.environment(self.name)
    }

    async fn is_as_before(&self, account: &Account) -> bool {
        let mut now = self.now(account).await;
        now.iter_mut().for_each(|it| it.replacements = 0);
        now == self.before
    }

    /// Whatever the report says is so. Equal environments have had their instances replaced equally often.
    async fn check(&self, account: &Account, report: &Report) {
        let outcome = report.outcomes.values().next().unwrap();
        let story = format!("{outcome:#?}\n{:#?}", account.sim.writes());
        let now = self.now(account).await;
        for (field, reported) in &outcome.now {
            assert_eq!(value(now.as_ref(), field), *reported, "{field}: {story}");
        }
        match outcome.status {
            Status::Applied => assert_eq!(now, self.after, "{story}"),
            Status::Unknown => assert!(outcome.resumable, "{story}"),
            Status::Failed => assert!(self.is_as_before(account).await || !outcome.now.is_empty(), "{story}"),
            _ => assert!(self.is_as_before(account).await, "{story}"),
        }
        assert_eq!(outcome.status == Status::Applied, report.error.is_none(), "{story}");
        assert_eq!(account.has_unfinished_run(), outcome.resumable, "{story}");
    }

    async fn crash_and_resume(&self, fault: Fault, direction: Direction) {
        self.at_each(async |account, index| {
            let rule = Rule::any(fault.clone()).skip(index);
            account.crash(self.preview.clone(), rule, |sim| sim.calls().len() > SIGN_IN + index).await;
            assert_eq!(account.resume(direction).await.error, None);
            assert!(!account.has_unfinished_run());
            match direction {
                Direction::Forward => assert_eq!(self.now(account).await, self.after),
                Direction::Back => assert!(self.is_as_before(account).await),
            }
        })
        .await;
    }
}

#[tokio::test(start_paused = true)]
async fn refusal_of_any_one_call_is_outlasted_or_rolled_back() {
    for rehearsal in Rehearsal::of_each_kind().await {
        let trial = async |account: &Account, index: usize| {
            account.sim.inject(Rule::any(refusal()).skip(index).times(1));
            let report = account.apply(rehearsal.preview.clone()).await;
            rehearsal.check(account, &report).await;
            assert_eq!(report.error.is_some(), rehearsal.calls[index].is_write(), "{report:#?}");
        };
        rehearsal.at_each(trial).await;
    }
}

#[tokio::test(start_paused = true)]
async fn action_denied_for_good_from_any_call_is_reported_truly() {
    let rehearsal = Rehearsal::new("render", UPDATE).await;
    let trial = async |account: &Account, index: usize| {
        let action = &rehearsal.calls[index].action;
        let earlier = rehearsal.calls[..index].iter().filter(|call| call.action == *action).count();
        account.sim.inject(Rule::on(action, Fault::Deny).skip(earlier));
        rehearsal.check(account, &account.apply(rehearsal.preview.clone()).await).await;
    };
    rehearsal.at_each(trial).await;
}

#[tokio::test(start_paused = true)]
async fn throttling_or_a_lost_reply_at_any_call_only_delays_the_run() {
    for rehearsal in Rehearsal::of_each_kind().await {
        for (fault, times) in [(Fault::Throttle, 5), (Fault::LoseReply, 1), (Fault::Offline, 1)] {
            let trial = async |account: &Account, index| {
                account.sim.inject(Rule::any(fault.clone()).skip(index).times(times));
                let report = account.apply(rehearsal.preview.clone()).await;
                assert_eq!(error(&report), "", "{fault:?}: {report:#?}");
                rehearsal.check(account, &report).await;
            };
            rehearsal.at_each(trial).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn crash_at_any_call_resumes_to_the_end() {
    for rehearsal in Rehearsal::of_each_kind().await {
        rehearsal.crash_and_resume(Fault::Hang, Direction::Forward).await;
        rehearsal.crash_and_resume(Fault::HangAfter, Direction::Forward).await;
    }
}

#[tokio::test(start_paused = true)]
async fn crash_at_any_call_of_an_update_can_be_rolled_back() {
    let rehearsal = Rehearsal::new("render", UPDATE).await;
    rehearsal.crash_and_resume(Fault::Hang, Direction::Back).await;
    rehearsal.crash_and_resume(Fault::HangAfter, Direction::Back).await;
}

#[tokio::test(start_paused = true)]
async fn credentials_expiring_at_any_call_leave_a_run_that_resumes() {
    for rehearsal in Rehearsal::of_each_kind().await {
        let trial = async |account: &Account, index| {
            account.sim.inject(Rule::any(Fault::Expired).skip(index));
            rehearsal.check(account, &account.apply(rehearsal.preview.clone()).await).await;
            account.sim.clear_faults();
            if account.sim.writes().iter().all(|call| call.error.is_some()) {
                return assert!(!account.has_unfinished_run());
            }
            assert_eq!(account.resume(Direction::Forward).await.error, None);
            assert_eq!(rehearsal.now(account).await, rehearsal.after);
        };
        rehearsal.at_each(trial).await;
    }
}
