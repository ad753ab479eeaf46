//! Batch's writes. Each sends only the settings that its action holds.

use std::collections::HashMap;

use aws_sdk_batch::types as sdk;

use crate::aws::services::{WriteClients, no_such_write};
use crate::kinds::{
    batch::{BatchAction, BatchSetting, Environment},
    instance::TemplateChoice,
};
use crate::model::{Action, AwsError, Field, Values};

pub async fn send(aws: &WriteClients, ids: &[String], action: &Action) -> Result<(), AwsError> {
    let [arn] = ids else { return Err(no_such_write(action)) };
    let (batch, caller, name) = (&aws.batch, &aws.caller, Environment::name_in(arn));
    let action = match action {
        Action::Batch(action) => action,
        Action::SetTags(tags) => {
            let request =
                batch.tag_resource().resource_arn(arn).set_tags(Some(tags.clone().into_iter().collect()));
            return caller.call("batch:TagResource", request.send()).await.map(drop);
        }
        Action::RemoveTags(keys) => {
            let request =
                batch.untag_resource().resource_arn(arn).set_tag_keys(Some(keys.iter().cloned().collect()));
            return caller.call("batch:UntagResource", request.send()).await.map(drop);
        }
        _ => return Err(no_such_write(action)),
    };
    match action {
        BatchAction::Create(values) => {
            let settings = Settings(values);
            let request = batch
                .create_compute_environment()
                .compute_environment_name(name)
                .state(sdk::CeState::Enabled)
                .set_type(settings.word(BatchSetting::Management))
                .set_service_role(settings.word(BatchSetting::ServiceRole))
                .set_compute_resources(settings.resources())
                .set_tags(settings.tags());
            caller.call("batch:CreateComputeEnvironment", request.send()).await.map(drop)
        }
        BatchAction::Update(values) => {
            let settings = Settings(values);
            let request = batch
                .update_compute_environment()
                .compute_environment(name)
                .set_state(settings.word(BatchSetting::State))
                .set_service_role(settings.word(BatchSetting::ServiceRole))
                .set_compute_resources(settings.changed_resources());
            caller.call("batch:UpdateComputeEnvironment", request.send()).await.map(drop)
        }
        BatchAction::Delete => {
            let request = batch.delete_compute_environment().compute_environment(name);
            caller.call("batch:DeleteComputeEnvironment", request.send()).await.map(drop)
        }
    }
}

struct Settings<'a>(&'a Values);

/// The SDK has one builder for a create and another for an update, alike in these members.
macro_rules! with_members {
    ($builder:expr, $settings:ident) => {
        $builder
            .set_type($settings.word(BatchSetting::ResourceType))
            .set_minv_cpus($settings.number(BatchSetting::Min))
            .set_desiredv_cpus($settings.number(BatchSetting::Desired))
            .set_maxv_cpus($settings.number(BatchSetting::Max))
            .set_instance_types($settings.list(BatchSetting::InstanceTypes))
            .set_allocation_strategy($settings.word(BatchSetting::Strategy))
            .set_bid_percentage($settings.number(BatchSetting::Bid))
            .set_subnets($settings.list(BatchSetting::Subnets))
            .set_security_group_ids($settings.list(BatchSetting::SecurityGroups))
            .set_image_id($settings.word(BatchSetting::Image))
            .set_ec2_key_pair($settings.word(BatchSetting::KeyPair))
            .set_launch_template($settings.launch_template())
            .set_instance_role($settings.word(BatchSetting::InstanceRole))
    };
}

impl<'a> Settings<'a> {
    /// Batch removes a setting that is given as an empty string.
    fn text(&self, setting: BatchSetting) -> Option<&'a str> {
        self.0.get(&Field::Batch(setting)).map(|value| value.text().unwrap_or_default())
    }

    fn word<T: From<&'a str>>(&self, setting: BatchSetting) -> Option<T> {
        self.text(setting).map(T::from)
    }

    fn number(&self, setting: BatchSetting) -> Option<i32> {
        self.0.get(&Field::Batch(setting))?.number()?.try_into().ok()
    }

    fn list(&self, setting: BatchSetting) -> Option<Vec<String>> {
        Some(self.0.get(&Field::Batch(setting))?.items().to_vec())
    }

    fn launch_template(&self) -> Option<sdk::LaunchTemplateSpecification> {
        let text = self.text(BatchSetting::LaunchTemplate)?;
        let TemplateChoice { id, name, version } = TemplateChoice::parse(text);
        let template = sdk::LaunchTemplateSpecification::builder().set_launch_template_id(id);
        Some(
            template
                .set_launch_template_name(name)
                .set_version((!text.is_empty()).then_some(version))
                .build(),
        )
    }

    fn tags(&self) -> Option<HashMap<String, String>> {
        let tags = self.0.iter().filter_map(|(field, value)| match field {
            Field::Tag(key) => Some((key.clone(), value.text()?.to_owned())),
            _ => None,
        });
        Some(tags.collect::<HashMap<_, _>>()).filter(|tags| !tags.is_empty())
    }

    #[expect(deprecated, reason = "Batch still takes and returns imageId")]
    fn resources(&self) -> Option<sdk::ComputeResource> {
        let builder = with_members!(sdk::ComputeResource::builder(), self);
        let resources = builder.set_spot_iam_fleet_role(self.word(BatchSetting::SpotFleetRole)).build();
        resources.r#type.is_some().then_some(resources)
    }

    fn changed_resources(&self) -> Option<sdk::ComputeResourceUpdate> {
        let changed = with_members!(sdk::ComputeResourceUpdate::builder(), self).build();
        (changed != sdk::ComputeResourceUpdate::builder().build()).then_some(changed)
    }
}
