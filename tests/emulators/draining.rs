//! Registration and standby on moto. Both are instant there, so their waits are tested on the simulator only.

use aws_sdk_autoscaling::types::LaunchTemplateSpecification;
use aws_sdk_ec2::types::RequestLaunchTemplateData;
use aws_sdk_elasticloadbalancingv2::types::{Action, ActionTypeEnum, ProtocolEnum, TargetDescription};
use serde_json::json;

use super::account::Account;

#[test]
#[ignore = "needs .ci/emulators"]
fn a_drained_resize_puts_each_target_back_on_its_port() {
    let account = Account::on_moto();
    let (client, ids) = (
        &account.load_balancing,
        ["web-1", "web-2"].map(|it| account.launch(it, "t3.small", &[("Role", "web")])),
    );
    let subnets = account.granted(account.ec2.describe_subnets().send()).subnets.unwrap();
    let balancer = client.create_load_balancer().name("web").subnets(subnets[0].subnet_id().unwrap());
    let balancer = account
        .granted(balancer.subnets(subnets[1].subnet_id().unwrap()).send())
        .load_balancers
        .unwrap()
        .remove(0);
    let group = client
        .create_target_group()
        .name("web")
        .protocol(ProtocolEnum::Http)
        .port(80)
        .set_vpc_id(account.instance(&ids[0]).vpc_id);
    let group = account.granted(group.send()).target_groups.unwrap().remove(0).target_group_arn.unwrap();
    let forward = Action::builder().r#type(ActionTypeEnum::Forward).target_group_arn(&group).build();
    let listener = client
        .create_listener()
        .set_load_balancer_arn(balancer.load_balancer_arn)
        .protocol(ProtocolEnum::Http);
    account.granted(listener.port(80).default_actions(forward).send());
    let targets = ids.iter().map(|id| TargetDescription::builder().id(id).port(8080).build()).collect();
    account.granted(client.register_targets().target_group_arn(&group).set_targets(Some(targets)).send());

    let line = "resize --tag Role=web --type m5.large --drain --allow downtime --yes -o json";
    let steps = &account.sandbox.run(line).exits(0).json()["changes"][0]["steps"];
    assert_eq!(json!([steps[0], steps[5]]), json!(["drain from web", "register in web"]));
    let listed = account.granted(client.describe_target_health().target_group_arn(&group).send());
    for id in &ids {
        let mut targets = listed.target_health_descriptions().iter().filter_map(|it| it.target());
        assert_eq!(targets.find(|it| it.id() == Some(id)).unwrap().port, Some(8080));
        assert_eq!(account.type_and_state(id), "m5.large running");
    }
}

#[test]
#[ignore = "needs .ci/emulators"]
fn members_of_a_group_at_its_minimum_go_on_standby_and_the_group_ends_as_it_began() {
    let account = Account::on_moto();
    let data = RequestLaunchTemplateData::builder().image_id("ami-12345678").instance_type("t3.small".into());
    let template = account.ec2.create_launch_template().launch_template_name("web");
    account.granted(template.launch_template_data(data.build()).send());
    let template = LaunchTemplateSpecification::builder().launch_template_name("web").version("1").build();
    let group = account.scaling.create_auto_scaling_group().auto_scaling_group_name("web");
    let group = group.launch_template(template).availability_zones("us-east-1a");
    account.granted(group.min_size(2).max_size(2).desired_capacity(2).send());
    let read = || {
        let reply = account.granted(account.scaling.describe_auto_scaling_groups().send());
        let group = &reply.auto_scaling_groups()[0];
        let member = |it: &aws_sdk_autoscaling::types::Instance| {
            (it.instance_id.clone().unwrap(), it.lifecycle_state().unwrap().to_string())
        };
        let members = std::collections::BTreeMap::from_iter(group.instances().iter().map(member));
        ([group.min_size, group.desired_capacity, group.max_size], members)
    };
    let before = read();

    let line = "resize --tag aws:autoscaling:groupName=web --type m5.large --drain --allow downtime --yes";
    account.sandbox.run(line).exits(0);
    assert_eq!((read(), before.1.len()), (before.clone(), 2));
    for id in before.1.keys() {
        assert_eq!(account.type_and_state(id), "m5.large running");
    }
    let writes = account.wiretap.writes();
    let count = |action| writes.iter().filter(|it| *it == action).count();
    assert_eq!(["EnterStandby", "ExitStandby", "UpdateAutoScalingGroup"].map(count), [2, 2, 4], "{writes:?}");
}
