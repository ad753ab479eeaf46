//! The config's guards, which the engine enforces whatever a front end does.

use refit::{
    engine::{Preview, WhenBlocked},
    model::{Code, Direction, Power, Protection, Request, Status},
    store::Config,
};

use super::{
    account::*,
    batch,
    file::{request_at, web_fleet},
    requests::*,
};

const EVERYTHING: &str = "confirm = 'prod'; max_resources = 1; off_limits = ['Name']";

impl Account {
    async fn guard(&mut self, keys: &str) {
        let guards = Config::parse(&format!("[[guard]]\n{}", keys.replace("; ", "\n"))).unwrap().guards;
        self.session = self.open(|setup| setup.guards = guards).await;
    }

    /// The code of the problem that keeps the plan from being confirmed, or nothing.
    fn refuses(&self, preview: Preview) -> &'static str {
        self.session
            .confirm(preview, consent(), WhenBlocked::ApplyNothing)
            .err()
            .map_or("", |it| it.code.name())
    }

    async fn refuses_request(&self, request: &Request) -> &'static str {
        self.refuses(self.preview(request).await)
    }
}

#[tokio::test(start_paused = true)]
async fn a_guard_holds_for_its_accounts_however_the_id_is_written() {
    let mut account = Account::web(&[""]).await;
    for (names, refusal) in [
        ("", "read-only"),
        ("accounts = ['111122223333']", "read-only"),
        ("accounts = [111122223333]", "read-only"),
        ("accounts = ['1111-2222-3333']; profiles = ['other']", "read-only"),
        ("accounts = ['999988887777']", ""),
        ("profiles = ['other']", ""),
    ] {
        account.guard(&format!("read_only = true; {names}")).await;
        assert_eq!(account.refuses_request(&web(tag("A", "b"))).await, refusal, "{names}");
        assert_eq!(
            account.session.in_region("us-east-1").unwrap().check_writable().is_ok(),
            refusal.is_empty()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_guard_cannot_loosen_an_earlier_one() {
    let mut account = Account::web(&["", ""]).await;
    account
        .guard("read_only = true; max_resources = 1; [[guard]]; read_only = false; max_resources = 9")
        .await;
    let preview = account.preview(&web(tag("A", "b"))).await;
    assert_eq!(blockers(&preview.plan.changes[0]), [Code::TooMany]);
    assert_eq!(account.refuses(preview), "read-only");
}

#[tokio::test(start_paused = true)]
async fn only_the_right_word_confirms_a_plan() {
    let mut account = Account::web(&[""]).await;
    account.guard("confirm = 'prod'").await;
    let preview = account.preview(&web(tag("A", "b"))).await;
    for (typed, refusal) in [(None, "not-confirmed"), (Some("y"), "not-confirmed"), (Some("prod"), "")] {
        assert_eq!(account.refuses(preview.clone().with_typed(typed.map(str::to_owned))), refusal);
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_over_the_cap_is_not_applied_even_in_part() {
    let mut account = Account::web(&["", "", "tags = { A = 'b' }"]).await;
    account.guard("max_resources = 2").await;
    let preview = account.preview(&web(tag("A", "c"))).await;
    account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Default::default()).await;
    account.assert_no_writes();
    // What matches and needs no change does not count.
    assert_eq!(statuses(&account.run(&web(tag("A", "b"))).await), [Status::Applied; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_tag_puts_any_kind_of_resource_off_limits_and_cannot_be_removed() {
    let mut account = Account::new(
        "instance = [{ name = 'web-1', tags = { Tier = 'db' } }, { name = 'web-2', tags = { Tier = 'web' } }]
         stack = [{ name = 'vault', tags = { hands-off = 'x' } }]",
    )
    .await;
    account.guard("off_limits = ['hands-off', 'Tier = db']").await;
    for request in [stack("vault", protect(Protection::Termination, true)), named("web-1", tag("Tier", "x"))]
    {
        assert_eq!(blockers(&account.change(&request).await), [Code::OffLimits]);
    }
    let preview = account.preview(&web(power(Power::Stop))).await;
    account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Default::default()).await;
    assert_eq!(account.writes(), ["web-2 stop"]);
}

#[tokio::test(start_paused = true)]
async fn a_tag_that_is_added_after_the_preview_still_counts() {
    let mut account = Account::web(&[""]).await;
    account.guard("off_limits = ['hands-off']").await;
    let preview = account.preview(&web(power(Power::Stop))).await;
    account.edit("web-1", |instance| drop(instance.tags.insert("hands-off".into(), String::new())));
    assert_eq!(error(&account.apply(preview).await), "blocked");
    account.assert_no_writes();
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_was_made_without_the_guard_is_held_to_it() {
    let mut account = Account::web(&["", ""]).await;
    let mut preview = account.preview(&web(power(Power::Stop))).await;
    preview.plan.changes.iter_mut().for_each(|change| change.findings.push(Code::Restart.warning("")));
    assert_eq!(account.refuses(preview.clone()), "");
    for (keys, code, cause) in [
        ("max_resources = 1", "blocked", "changes 2 resources"),
        ("off_limits = ['Name']", "blocked", "off limits"),
        ("confirm = 'prod'", "not-confirmed", "asks for \"prod\""),
        ("read_only = true", "read-only", "a guard makes account"),
    ] {
        account.guard(keys).await;
        let refused =
            account.session.confirm(preview.clone(), consent(), WhenBlocked::ApplyNothing).err().unwrap();
        assert_eq!(refused.code.name(), code, "{keys}");
        assert_has(refused.brief(), cause);
    }
}

#[tokio::test(start_paused = true)]
async fn no_guard_keeps_down_what_refit_stopped() {
    let mut account = Account::web(&["", ""]).await;
    account.crash_after(&rolling(|it| it.batch = 2.try_into().unwrap()), "web-1+web-2 stop").await;
    account.guard(&format!("{EVERYTHING}; read_only = true")).await;
    assert_eq!(account.refuses(account.preview_resume(Direction::Forward).await), "read-only");
    account.run(&web(power(Power::Start))).await;
    assert_eq!(account.fleet(), ["t3.small running"; 2]);

    // Somebody else's stop is not refit's to reverse.
    account.edit("web-1", |instance| instance.state = refit::sim::State::Stopped);
    assert_eq!(account.refuses_request(&named("web-1", power(Power::Start))).await, "read-only");
}

#[tokio::test(start_paused = true)]
async fn a_resume_ends_the_outage_and_begins_no_other_that_is_off_limits() {
    for (direction, first) in
        [(Direction::Forward, "m7i.large running"), (Direction::Back, "t3.small running")]
    {
        let mut account = Account::web(&["", ""]).await;
        account.crash_after(&web(resize(NEW)), "web-1 InstanceType=m7i.large").await;
        account.guard(EVERYTHING).await;
        account.resume(direction).await;
        assert_eq!(account.fleet(), [first, "t3.small running"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_read_only_flag_makes_no_exception() {
    let mut account = Account::web(&[""]).await;
    account.run(&web(power(Power::Stop))).await;
    account.setup.read_only = true;
    account.guard("read_only = true").await;
    assert_eq!(account.refuses_request(&web(power(Power::Start))).await, "read-only");
}

#[tokio::test(start_paused = true)]
async fn a_launch_counts_towards_the_cap_and_may_not_bear_a_tag_that_is_off_limits() {
    for (guard, code) in
        [("max_resources = 1", Code::TooMany), ("off_limits = ['Role=web']", Code::OffLimits)]
    {
        let mut account = Account::with_parts(&[]).await;
        account.guard(guard).await;
        let preview = account.table(&web_fleet(2)).await;
        assert_eq!(preview.plan.changes.iter().map(blockers).collect::<Vec<_>>(), [[code]; 2]);
        account.apply_with(preview, consent(), WhenBlocked::ApplyTheRest, &Default::default()).await;
        account.assert_no_writes();
        account.converge(&web_fleet(1).replace("'web'", "'api'")).await;
        assert_eq!(account.living().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_damaged_run_lets_through_a_guard_only_the_starts_of_what_it_touched() {
    let mut account = Account::web(&["", "state = 'stopped'"]).await;
    account.run(&named("web-1", power(Power::Stop))).await;
    account.journal().execute("UPDATE events SET event = '{'", []).unwrap();
    account.guard("read_only = true").await;
    assert_eq!(account.refuses_request(&named("web-2", power(Power::Start))).await, "read-only");
    account.run(&named("web-1", power(Power::Start))).await;
    assert_eq!(account.fleet(), ["t3.small running", "t3.small stopped"]);
}

#[tokio::test(start_paused = true)]
async fn nothing_of_any_kind_is_created_with_a_tag_that_is_off_limits() {
    let mut account =
        Account::new("templates = { 'https://t.example/a' = 'Resources: {Q: {Type: AWS::SQS::Queue}}' }")
            .await;
    account.guard("off_limits = ['Frozen']").await;
    let stack =
        "[[stack]]; stack_name = 'new'; template_url = 'https://t.example/a'; tags = { Frozen = 'yes' }";
    let stack = request_at(&account.setup.paths.config, stack);
    for request in [stack, batch::table("new", &format!("{}; tags = {{ Frozen = 'yes' }}", batch::NEEDED))] {
        assert_eq!(blockers(&account.change(&request).await), [Code::OffLimits]);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_stop_that_may_have_acted_lets_a_start_through_a_guard() {
    use refit::sim::{Fault, Rule, State};
    for request in [web(power(Power::Stop)), web(resize(NEW))] {
        for fault in [refusal(), Fault::Deny, Fault::Expired] {
            let mut account = Account::web(&[""]).await;
            account.sim.inject(Rule::on("StopInstances", fault.clone()).real_only());
            account.run(&request).await;
            account.edit("web-1", |it| it.state = State::Stopped);
            account.guard("read_only = true").await;
            assert_eq!(account.refuses_request(&web(power(Power::Start))).await, "read-only", "{fault:?}");
        }
        let mut account = Account::web(&[""]).await;
        let preview = account.preview(&request).await;
        account.sim.inject(Rule::on("StopInstances", Fault::LoseReply).real_only().times(1));
        account
            .apply_and(preview, wrote("web-1 stop"), async |_| account.sim.inject(Rule::any(Fault::Offline)))
            .await;
        account.sim.clear_faults();
        account.guard("read_only = true").await;
        account.run(&web(power(Power::Start))).await;
        assert_eq!(account.fleet(), ["t3.small running"]);
    }
}
