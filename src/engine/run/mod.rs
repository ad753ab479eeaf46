//! Applies a confirmed plan: probes it, journals it, runs it, and reports on it.

mod batcher;
mod change;
mod context;
mod control;
mod error;
mod hook;
mod launch;
mod limits;
mod open;
mod poll;
mod probe;
mod retry;
mod rollout;
mod runner;
mod step;
mod summary;
mod verify;
mod writes;

use self::{
    change::ChangeContext,
    context::RunContext,
    open::Opened,
    probe::{needs_probing, probe},
    rollout::roll_out,
    summary::{left_alone, worst_error},
    writes::Writes,
};
use super::{Confirmed, Session, WhenBlocked};
use crate::aws::Urgency;
use crate::model::{Change, Grade, Outcome, Plan, Progress, Read, Report, ResourceKey, Run, Status};
use crate::plan;
pub use control::Control;

impl Session {
    /// `notify` must not block: no step ever waits for a front end.
    pub async fn apply(
        &self,
        confirmed: Confirmed,
        control: &Control,
        notify: &(dyn Fn(Progress) + Sync),
    ) -> Report {
        let mut run = Run { started: self.clock.now(), who: self.identity.arn.clone(), ..confirmed.run() };
        let Confirmed { preview, consent, when_blocked, writers } = confirmed;
        let mut report = Report { after: Some(preview.observation.clone()), ..Report::default() };
        let blocked = Outcome { status: Status::Blocked, ..Outcome::default() };
        report.outcomes.extend(preview.plan.blocked(&consent).map(|it| (it.key.clone(), blocked.clone())));

        if run.plan.changes.iter().any(needs_probing) {
            notify(Progress::CheckingPermissions);
        }
        let probed = Urgency::Apply.of(probe(&writers, &run.plan)).await;
        let denial =
            |change: &Change| probed.get(&change.key).filter(|finding| finding.grade == Grade::Blocker);
        let opened = match run.plan.changes.iter().find_map(|change| Some((change, denial(change)?))) {
            Some((change, finding)) if when_blocked == WhenBlocked::ApplyNothing => {
                Err(left_alone(change, finding))
            }
            _ if run.plan.changes.is_empty() => return report,
            _ => {
                run.id = preview.resuming.as_ref().map_or_else(Run::new_id, |earlier| earlier.id.clone());
                Box::pin(self.open_run(&run, &preview, notify)).await
            }
        };
        let Opened { journal, lease } = match opened {
            Ok(opened) => opened,
            Err(error) => {
                let skipped = || Outcome::new(Status::Skipped, "nothing was applied");
                let outcome = |change| denial(change).cloned().map_or_else(skipped, Outcome::blocked_by);
                report.outcomes.extend(run.plan.changes.iter().map(|it| (it.key.clone(), outcome(it))));
                return Report { error: Some(error), ..report };
            }
        };
        report.run = journal.is_some().then(|| run.id.clone());
        if let Some(id) = &report.run {
            notify(Progress::Started { run: id.clone() });
        }
        let context = RunContext {
            session: self,
            record: &run,
            previewed: &preview.observation,
            control,
            notify,
            writes: Writes::new(writers, &run.id, preview.resuming.is_some()),
            journal: journal.into(),
            journal_error: Default::default(),
            lease: lease.as_ref(),
            freshness: Default::default(),
            reads: Default::default(),
            events: Default::default(),
        };
        // A resume has already stored the changes that it now leaves out, and must let go of them.
        let is_left_out = |change: &&Change| preview.resuming.is_some() && change.resumed.is_none();
        for change in preview.plan.blocked(&consent).filter(is_left_out) {
            let findings = change.obstacles(&consent).cloned().collect();
            ChangeContext::new(&context, change).end(Outcome { findings, ..blocked.clone() }).await;
        }
        let in_service = plan::InService::of(&preview.plan, &preview.observation.lookup());
        let halt = context.holding_lock(roll_out(&context, in_service, &probed, &mut report)).await;
        if !halt.as_ref().is_some_and(|halt| halt.outcome.resumable) {
            self.refresh_untouched(&preview.plan, &mut report).await;
        }
        report.error = worst_error(&context, &preview, &report, halt.and_then(|halt| halt.error));
        report
    }

    /// A long run outlives its preview's reads of the resources that it did not touch.
    async fn refresh_untouched(&self, plan: &Plan, report: &mut Report) {
        let is_untouched = |key: &&ResourceKey| report.outcomes.get(key).is_none_or(|it| it.now.is_empty());
        let reads: Vec<_> = plan.matched.iter().filter(is_untouched).cloned().map(Read::Resource).collect();
        let readings = Urgency::Apply.of(self.read(reads)).await;
        report.after.get_or_insert_default().extend(readings.into_iter().filter(|(_, it)| it.is_ok()));
    }
}
