//! The journal's launches, which stand in for instances that reads do not show yet.

use refit::{
    engine::{Control, Session, WhenBlocked},
    store::Journal,
};

use crate::engine::{
    account::*,
    file::{PARTS, request_at, web_fleet},
    requests::consent,
};

#[tokio::test(start_paused = true)]
async fn launch_counts_in_its_own_region_and_not_in_the_plans() {
    let account = Account::new(&format!(
        "{PARTS}\n[[other_region]]\nregion = 'us-east-1'\nparts.images = [{{ id = 'ami-1' }}]"
    ))
    .await;
    let session =
        Session::open_across(&account.setup, &["eu-west-1".into(), "us-east-1".into()]).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let text = format!("region = 'us-east-1'; [[instance]]; {}", web_fleet(2));
    let preview = session.preview(&request_at(&folder.path().join("web.toml"), &text)).await.unwrap();
    assert_eq!(&*preview.plan.scope.region, "eu-west-1");
    let confirmed = session.confirm(preview, consent(), WhenBlocked::ApplyNothing).unwrap();
    assert_eq!(session.apply(confirmed, &Control::default(), &drop).await.error, None);
    assert!(account.sim.writes().iter().all(|call| call.region.as_deref() == Some("us-east-1")));

    let journal = Journal::new(&account.setup.paths.data, session.identity());
    assert_eq!(
        ["us-east-1", "eu-west-1"]
            .map(|region| journal.launches(region, jiff::Timestamp::now()).unwrap().len()),
        [2, 0]
    );
}
