use std::fs;

use refit::{
    model::*,
    sim::{Fault as F, Rule, Sim},
    store::SavedPlan,
};

use super::every_kind;
use crate::engine::{account::*, batch::NEEDED, file::*, requests::*};
fn req(text: &str) -> Request {
    request_at(std::path::Path::new("/tmp/gen/requests/r.toml"), text)
}
#[tokio::test(start_paused = true)]
async fn make_fixtures() {
    fs::create_dir_all("/tmp/gen/requests").unwrap();
    let a = every_kind().await;
    let r = req(&format!(
        "account = '111122223333'; [[instance]]; filters = {{ 'tag:Role' = 'web', 'instance-state-name' = ['running'] }}; exact_count = 2; image_id = 'ami-1'; instance_type = 'm7i.large'; state = 'running'; wait_timeout = 600; termination_protection = true; detailed_monitoring = true; tags = {{ Role = 'web', Name = 'web-{{n}}' }}; remove_tags = 'Old'; [[stack]]; stack_name = 'new'; template_url = 'https://templates.example/queue'; tags = {{ Env = 'prod' }}; [[compute_environment]]; compute_environment_name = 'render'; maxv_cpus = 99"
    ));
    let p = a.preview(&r).await;
    SavedPlan::new(a.session.identity(), r.clone(), p.plan.clone(), [Code::Downtime].into())
        .write("/tmp/gen/plan.json".as_ref())
        .unwrap();
    a.crash(p, Rule::on("Nothing", F::Hang), |s: &Sim| {
        s.writes().iter().any(|c| c.action == "ExecuteChangeSet")
    })
    .await;
    a.sim.edit(|f| {
        fs::write("/tmp/gen/fleet.json", serde_json::json!({"format": 1, "fleet": f}).to_string()).unwrap()
    });

    let a = every_kind().await;
    let go = async |text: &str| {
        let r = a.run(&req(text)).await;
        println!("{text}: {:?}", r.problem);
        assert!(r.run.is_some(), "{text}");
    };
    fs::write("/tmp/gen/requests/app.yaml", include_str!("../../fixtures/app.yaml")).unwrap();
    fs::write("/tmp/gen/requests/p.json", r#"["Password=not-stored"]"#).unwrap();
    fs::write(
        "/tmp/gen/requests/policy.json",
        r#"{"Statement":[{"Effect":"Deny","Action":"Update:Delete","Principal":"*","Resource":"*"}]}"#,
    )
    .unwrap();
    go("[[instance]]; name = 'web-1'; key_name = 'deploy'; security_groups = ['web', 'ssh']; iam_instance_profile = 'new'; detailed_monitoring = true; cpu_credit_specification = 'standard'; network.source_dest_check = false; metadata_options = { http_tokens = 'optional', http_endpoint = 'disabled', http_put_response_hop_limit = 3, http_protocol_ipv6 = 'enabled', instance_metadata_tags = 'enabled' }").await;
    go(&format!("[[instance]]; filters = {{ 'tag:Role' = 'app' }}; exact_count = 1; launch_template = {{ name = 'base', version = 1 }}; {SMALL}; key_name = 'deploy'; vpc_subnet_id = 'subnet-b'; security_groups = 'web'; network = {{ assign_public_ip = true, private_ip_address = '10.0.64.9' }}; cpu_options = {{ core_count = 1, threads_per_core = 1 }}; metadata_options.http_tokens = 'required'; user_data = 'echo hello'; stop_protection = true; volumes = [{{ device_name = '/dev/sdf', ebs = {{ volume_type = 'gp3', volume_size = 20, encrypted = true }} }}]; tags = {{ Role = 'app', Name = 'app-{{n}}' }}; [[instance]]; name = 'web-1'; key_name = 'deploy'")).await;
    go("[[instance]]; name = 'app-1'; network.interfaces = 'eni-1'").await;
    go("[[instance]]; name = 'app-1'; network.detach_interfaces = 'eni-1'; wait = false; state = 'rebooted'")
        .await;
    go("[[instance]]; name = 'app-1'; stop_protection = false; state = 'absent'").await;
    go("[[stack]]; stack_name = 'app'; template = 'app.yaml'; parameters_file = 'p.json'; template_parameters = { Size = '1' }; stack_policy = 'policy.json'; on_create_failure = 'DELETE'; role_arn = 'arn:aws:iam::111122223333:role/deploy'; notification_arns = ['arn:aws:sns:eu-west-1:111122223333:ops']; tags = { Env = 'prod' }").await;
    go("[[stack]]; stack_name = 'app'; template_parameters = { QueueName = 'other', Password = 'not-stored-either' }").await;
    go("[[stack]]; stack_name = 'app'; template_parameters = { Size = '2' }; create_changeset = true; changeset_name = 'later'").await;
    a.apply(a.preview_undo().await).await;
    go("[[stack]]; stack_name = 'app'; template_parameters = { Size = '3' }; create_changeset = true; changeset_name = 'soon'").await;
    a.run(&stack(
        "app",
        Edit {
            stack: StackEdit { waiting: Some(Waiting::Execute("soon".into())), ..Default::default() },
            ..Default::default()
        },
    ))
    .await;
    go("[[stack]]; stack_name = 'app'; state = 'absent'").await;
    go(&format!("[[compute_environment]]; compute_environment_name = 'spot'; {NEEDED}; compute_resource_type = 'SPOT'; bid_percentage = 60; desiredv_cpus = 2; image_id = 'ami-1'; ec2_key_pair = 'deploy'; launch_template = {{ name = 'base' }}; spot_iam_fleet_role = 'fleet'; service_role = 'batch'; tags = {{ Env = 'prod' }}")).await;
    go("[[compute_environment]]; compute_environment_name = 'spot'; minv_cpus = 1; compute_environment_state = 'DISABLED'").await;
    go("[[compute_environment]]; compute_environment_name = 'spot'; state = 'absent'").await;
    a.edit("web-1", |it| it.stuck_stop = true);
    a.apply_with(
        a.preview(&named("web-1", power(Power::Stop))).await,
        Code::RISKS.into(),
        refit::engine::WhenBlocked::ApplyNothing,
        &Default::default(),
    )
    .await;
    let p = a.preview(&req(&format!("[[instance]]; name = 'late'; {SMALL}; [[stack]]; stack_name = 'late'; template_url = 'https://templates.example/queue'; [[compute_environment]]; compute_environment_name = 'late'; {NEEDED}"))).await;
    let n = a.sim.writes().len();
    for action in ["RunInstances", "CreateChangeSet"] {
        a.sim.inject(Rule::on(action, F::Hang));
    }
    a.crash(p, Rule::on("CreateComputeEnvironment", F::Hang), |s: &Sim| s.writes().len() >= n + 3).await;
    fs::copy(a.setup.paths.data.join("journal.sqlite"), "/tmp/gen/journal.sqlite").unwrap();
}
