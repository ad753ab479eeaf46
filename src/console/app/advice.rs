//! Reads metrics when the operator asks, and stages what the advice proposes.

use std::collections::BTreeMap;

use super::App;
use crate::advice::exemption;
use crate::console::{
    dialog::{Intent, TypePicker},
    keymap::Command,
    message::{UsageRead, Work},
    pane::{Focus, is_due},
};
use crate::engine::ReadCost;
use crate::kinds::{Kind, Resource};
use crate::model::{AwsError, ResourceKey};
use crate::render::{advice::read_cost, words};

impl App {
    pub(super) fn ask_to_read_metrics(&mut self) {
        if !self.auth.signed_in {
            return self.warn_signed_out();
        }
        if self.panes.focus != Focus::Advice {
            self.panes.go_to(Focus::Advice);
            self.recompute_panes();
        }
        let (pane, cache) = (self.panes.of(Kind::Instance), &self.state.cache);
        let lookup = cache.observation.lookup();
        let rows = pane.metrics_targets();
        let due: Vec<_> = (rows.into_iter().filter_map(Resource::instance))
            .filter(|it| !it.is_gone() && !cache.awaiting_usage.contains(&it.key))
            .filter(|it| lookup.advice(it).value().is_none() || is_due(it, &lookup, self.state.now))
            .collect();
        let cost =
            ReadCost::of(due.iter().copied().filter(|it| exemption(it, &self.config.advice).is_none()));
        let keys: Vec<_> = due.iter().map(|it| it.key.clone()).collect();
        if cost.instances == 0 {
            let is_incomplete = pane.may_grow() || cache.is_reading_metrics();
            self.read_usage(&keys, UsageRead::ForAdvice);
            if is_incomplete {
                let key = self.key(Command::ReadMetrics);
                return self.warn(format!(
                    "The rows are still being read. If any then lack metrics, press {key} again."
                ));
            }
            return self.notify("These rows need no more metrics today.");
        }
        let (instances, price) = (words::count(cost.instances, "instance"), read_cost(cost.dollars()));
        let text = [
            format!("Reading {} metrics of {instances} from CloudWatch costs {price}.", cost.metrics),
            "They are cached, so another look today costs nothing. Stopped, Spot and opted-out instances need none.".to_owned(),
        ];
        self.confirm("Read metrics?", text, "read", Intent::ReadUsage(keys));
    }

    pub(super) fn read_usage(&mut self, keys: &[ResourceKey], purpose: UsageRead) {
        let mut regions = BTreeMap::<_, Vec<_>>::new();
        for resource in keys.iter().filter_map(|key| self.panes.get(key)) {
            if self.state.cache.awaiting_usage.insert(resource.key().clone()) {
                regions.entry(resource.key().scope.clone()).or_default().push(resource.clone());
            }
        }
        regions.into_iter().for_each(|(scope, found)| self.work(Work::ReadUsage(scope, found, purpose)));
    }

    pub(super) fn on_usage_read(&mut self, keys: Vec<ResourceKey>, error: Option<AwsError>) {
        self.state.cache.usage_arrived(keys);
        if let Some(error) = error {
            self.show_error(&error.to_error("read all the metrics"));
        }
    }

    pub(super) fn pick_a_type(&mut self, targets: Vec<ResourceKey>) {
        self.read_usage(&targets[..targets.len().min(TypePicker::MAX_CHARTED)], UsageRead::ForCharts);
        self.open(TypePicker::new(targets));
    }

    pub(super) fn stage_advice(&mut self, targets: &[ResourceKey]) {
        let lookup = self.state.cache.observation.lookup();
        let (mut staged, mut unread) = (Vec::new(), 0);
        for instance in targets.iter().filter_map(|key| self.panes.get(key)?.instance()) {
            match lookup.advice(instance).value().flatten() {
                Some(advice) if advice.has_proposal() => {
                    self.state.staging.edit(&instance.key, |edit| advice.stage(&mut edit.instance));
                    staged.push(instance.key.clone());
                }
                Some(_) => {}
                None => unread += 1,
            }
        }
        let names = self.panes.describe(&staged);
        match (staged.len(), targets.len() - staged.len()) {
            (0, _) if unread > 0 => {
                let [pane, read] = [Command::ShowAdvice, Command::ReadMetrics].map(|it| self.key(it));
                self.warn(format!(
                    "There is no advice here yet. {pane} shows it, and {read} reads the metrics."
                ));
            }
            (0, _) => self.warn(format!("Nothing is proposed for {}.", self.panes.describe(targets))),
            (_, 0) => self.notify(format!("Staged the advice for {names}.")),
            (_, others) => self.notify(format!("Staged the advice for {names}; {others} had no proposal.")),
        }
    }
}
