//! From a preview to a confirmed plan, which alone may write.

use std::collections::BTreeMap;

use super::{Preview, Session};
use crate::aws::Writer;
use crate::model::{
    Change, ChangeLog, Code, Consent, Error, ErrorCode, Grade, Plan, Purpose, Remedy, Run, Scope, Suggestion,
    remedy,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenBlocked {
    ApplyNothing,
    ApplyTheRest,
}

/// No step is sent but through the writers that this holds.
pub struct Confirmed {
    pub(in crate::engine) preview: Preview,
    pub(in crate::engine) consent: Consent,
    pub(in crate::engine) when_blocked: WhenBlocked,
    /// One for each region that the plan touches.
    pub(in crate::engine) writers: BTreeMap<Scope, Writer>,
}

impl Confirmed {
    /// The run as it stands before its first step, for a front end to follow.
    pub fn run(&self) -> Run {
        let Preview { plan, resuming, .. } = &self.preview;
        let changes = plan.ready(&self.consent).cloned().collect();
        let mut run = Run {
            plan: Plan { changes, ..plan.clone() },
            consent: self.consent.clone(),
            live: true,
            ..Run::default()
        };
        if let Some(earlier) = resuming {
            run.id.clone_from(&earlier.id);
            let reopened = |change| ChangeLog { outcome: None, ..earlier.log(change).clone() };
            run.logs = run.plan.changes.iter().map(|change| (change.key.clone(), reopened(change))).collect();
        }
        run
    }
}

impl Session {
    pub fn confirm(
        &self,
        preview: Preview,
        mut consent: Consent,
        when_blocked: WhenBlocked,
    ) -> Result<Confirmed, Error> {
        // Again, since the plan may have been edited, or made under another config.
        let mut preview = self.guarded(preview);
        if consent.contains(&Code::Capabilities) && preview.resuming.is_none() {
            preview.plan.changes.iter_mut().for_each(Change::allow_capabilities);
        }
        consent.extend(preview.plan.standing_consent());
        self.check_applicable(&preview.plan, &consent)?;
        if preview.plan.scope != self.identity.scope {
            let message = "the plan was made for another account or region";
            return Err(Error::refused(ErrorCode::WrongScope, message).hint("preview it again"));
        }
        let mut writers = BTreeMap::new();
        for scope in preview.plan.changes.iter().map(|change| &change.key.scope) {
            if !writers.contains_key(scope) {
                let there = self.elsewhere(scope)?;
                let access = there.as_deref().unwrap_or(self).access_for(&preview.plan, &consent)?;
                writers.insert(scope.clone(), access.writer());
            }
        }
        if let Some(error) = refusal(&preview.plan, &consent, when_blocked) {
            return Err(error);
        }
        self.check_typed(&preview.plan, &consent, preview.typed.as_deref())?;
        Ok(Confirmed { preview, consent, when_blocked, writers })
    }
}

/// Why the plan may not be applied as it stands.
pub fn refusal(plan: &Plan, consent: &Consent, when_blocked: WhenBlocked) -> Option<Error> {
    let blocked: Vec<_> = plan.blocked(consent).collect();
    let first = blocked.first()?;
    let others_ready = blocked.len() < plan.changes.len();
    // In a resume, one blocked change must not keep another one's instance down.
    if when_blocked == WhenBlocked::ApplyTheRest
        || (others_ready && matches!(plan.purpose, Purpose::Resume { .. }))
    {
        return None;
    }
    let message = match blocked.len() {
        1 => format!("{} is blocked, so nothing was changed", first.title()),
        count => format!("{count} changes are blocked, so nothing was changed"),
    };
    let mut obstacles: Vec<_> =
        blocked.iter().flat_map(|change| change.obstacles(consent).map(move |it| (*change, it))).collect();
    // An unfinished run is often the cause of the other blockers, and outlasts them.
    obstacles.sort_by_key(|(_, finding)| {
        (finding.grade, finding.code != Code::UnfinishedRun && !(plan.in_team && finding.code == Code::Busy))
    });
    let (change, worst) = *obstacles.first()?;
    let hint = if worst.grade == Grade::Risk {
        let risks: Consent = obstacles.iter().map(|(_, risk)| risk.code).collect();
        Some(remedy!["to accept that, use ", Suggestion::Allow(risks)])
    } else {
        worst.remedy.clone()
    };
    let skip = others_ready.then(|| remedy![Suggestion::SkipBlocked, " applies the other changes"]);
    let cause = if blocked.len() == 1 {
        worst.message.clone()
    } else {
        format!("{}: {}", change.label(), worst.message)
    };
    let code = if plan.in_team && worst.code == Code::Busy { ErrorCode::Busy } else { ErrorCode::Blocked };
    Some(Error {
        hint: Remedy::joined(hint.into_iter().chain(skip)),
        ..Error::refused(code, message).cause(cause)
    })
}
