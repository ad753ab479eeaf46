//! Prices in a plan, and the cache of prices and types.

use std::{fs, path::PathBuf, time::Duration};

use refit::{
    model::{Code, Fact, Read},
    render,
    sim::{Fault, Rule},
};
use tokio::time::Instant;

use super::{account::*, requests::*};

fn cache_files(account: &Account) -> Vec<PathBuf> {
    let folder = fs::read_dir(&account.setup.paths.cache).unwrap().next().unwrap().unwrap().path();
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

async fn totals(account: &Account) -> String {
    let plan = account.preview(&web(resize(NEW))).await.plan;
    render::diff::totals(&plan, &consent(), "list prices").iter().map(render::Line::text).collect()
}

#[tokio::test(start_paused = true)]
async fn monthly_difference_totals_only_what_will_be_running() {
    let one =
        Account::web(&[""]).await.change(&web(resize(NEW))).await.cost.unwrap().monthly_difference().unwrap();
    assert!((55.0..70.0).contains(&one), "{one}");
    let account = Account::web(&["", "", "state = 'stopped'"]).await;
    assert_has(totals(&account).await, &format!("+${:.0}/month at list prices", one * 2.0));
}

#[tokio::test(start_paused = true)]
async fn price_follows_the_platform() {
    let plan = Account::web(&["", "platform = 'windows'"]).await.preview(&web(resize(NEW))).await.plan;
    let [linux, windows] = [0, 1].map(|index| plan.changes[index].cost.unwrap().after.unwrap());
    assert!(windows > linux);
}

#[tokio::test(start_paused = true)]
async fn denied_prices_are_unknown_and_delay_nothing() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("GetProducts", Fault::Deny));
    let began = Instant::now();
    let preview = account.preview(&web(resize(NEW))).await;
    assert_eq!(
        (began.elapsed(), preview.plan.changes[0].cost.unwrap().monthly_difference()),
        (Duration::ZERO, None)
    );
    assert_eq!(account.apply(preview).await.error, None);
    assert_eq!(account.calls("GetProducts").len(), 2);
}

#[tokio::test(start_paused = true)]
async fn services_that_never_answer_hold_a_preview_up_for_seconds_only() {
    let account = Account::web(&[""]).await;
    account.sim.inject(Rule::on("GetProducts", Fault::Hang));
    account.sim.inject(Rule::on("DescribeAutoScalingInstances", Fault::Hang));
    let began = Instant::now();
    finding(&account.change(&web(resize(NEW))).await.findings, Code::Unchecked);
    assert!(began.elapsed() < Duration::from_secs(10), "{:?}", began.elapsed());
}

#[tokio::test(start_paused = true)]
async fn prices_and_catalogue_come_from_disk_in_the_next_session() {
    let mut account = Account::web(&[""]).await;
    let (expected, catalogue) = (totals(&account).await, account.session.read([Read::Catalogue]).await);
    assert!(matches!(&catalogue[0].1, Ok(Fact::Types(types)) if types.len() > 70));
    account.session = account.open(|_| ()).await;
    account.sim.inject(Rule::on("GetProducts", Fault::Deny));
    assert_eq!(totals(&account).await, expected);
    account.sim.inject(Rule::on("DescribeInstanceTypes", Fault::Deny));
    assert_eq!(account.session.read([Read::Catalogue]).await, catalogue);
}

#[tokio::test(start_paused = true)]
async fn damaged_old_or_foreign_cache_is_read_again() {
    let spoilers: [fn(&str) -> String; 3] = [
        |text| text[..20].to_owned(),
        |text| text.replace(r#""format":1"#, r#""format":2"#),
        |text| text.replace(r#""saved":"20"#, r#""saved":"19"#),
    ];
    for spoil in spoilers {
        let account = Account::web(&[""]).await;
        let expected = totals(&account).await;
        for file in cache_files(&account) {
            let sound = fs::read_to_string(&file).unwrap();
            assert_ne!(spoil(&sound), sound);
            fs::write(&file, spoil(&sound)).unwrap();
        }
        let asked = account.calls("GetProducts").len();
        assert_eq!(totals(&account).await, expected);
        assert_eq!(account.calls("GetProducts").len(), asked + 2);
    }
}

#[tokio::test(start_paused = true)]
async fn unwritable_cache_stops_nothing() {
    let account = Account::web(&[""]).await;
    fs::write(&account.setup.paths.cache, "a file where the folder should be").unwrap();
    assert_has(totals(&account).await, "/month");
}
