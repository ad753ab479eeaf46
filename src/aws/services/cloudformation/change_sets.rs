//! The calls on change sets that the reader, the writer and the scratch handle share.

use aws_sdk_cloudformation::{Client, types as sdk};

use super::word;
use crate::aws::{calls::Caller, present, timestamp};
use crate::kinds::stack::{ChangeSet, Deployment, Parameter, Stack, Template};
use crate::model::{AwsError, AwsErrorKind, without_secrets};

pub(super) const CREATE: &str = "cloudformation:CreateChangeSet";

/// The change sets of one stack.
#[derive(Clone, Copy)]
pub(super) struct ChangeSets<'a> {
    pub client: &'a Client,
    pub caller: &'a Caller,
    pub stack: &'a str,
}

impl<'a> ChangeSets<'a> {
    /// AWS takes the name or the id. Some other endpoints file change sets under the name alone.
    fn stack_name(self) -> &'a str {
        Stack::name_in(self.stack)
    }

    /// Succeeds if one of that name exists already, since a reply can be lost; the caller checks it.
    /// `nested` is IncludeNestedStacks.
    pub async fn create(self, name: &str, deployment: &Deployment, nested: bool) -> Result<(), AwsError> {
        let unread =
            || AwsError::new(AwsErrorKind::Refused, CREATE, "a secret or the template was not read again");
        let parameter = |(key, value): (&String, &Parameter)| {
            let parameter = sdk::Parameter::builder().parameter_key(key);
            Ok(match value {
                Parameter::Previous => parameter.use_previous_value(true),
                Parameter::Plain(text) => parameter.parameter_value(text),
                Parameter::Withheld(secret) => parameter.parameter_value(secret.text().ok_or_else(unread)?),
            }
            .build())
        };
        let parameters = deployment.parameters.iter().map(parameter).collect::<Result<Vec<_>, AwsError>>()?;
        let tag = |(key, value): (&String, &String)| sdk::Tag::builder().key(key).value(value).build();
        let capabilities =
            deployment.capabilities.union(&deployment.allowed).map(|it| it.as_str().into()).collect();
        let kind = if deployment.creates { sdk::ChangeSetType::Create } else { sdk::ChangeSetType::Update };
        let request = (self.client.create_change_set().stack_name(self.stack).change_set_name(name))
            .change_set_type(kind)
            .description(deployment.description())
            .include_nested_stacks(nested)
            .set_parameters(Some(parameters))
            .set_tags(Some(deployment.tags.iter().map(tag).collect()))
            .set_capabilities(Some(capabilities))
            .set_role_arn(deployment.role.clone())
            .set_notification_arns(deployment.topics.as_ref().map(|topics| topics.iter().cloned().collect()))
            .set_on_stack_failure(deployment.on_failure.as_deref().map(Into::into));
        let request = match &deployment.template {
            None => request.use_previous_template(true),
            Some(Template::Url(url)) => request.template_url(url),
            Some(body) => request.template_body(body.text().ok_or_else(unread)?),
        };
        let scrub = |text: &str| without_secrets(text, deployment.secrets());
        match self.caller.call_scrubbing(CREATE, request.send(), scrub).await {
            Err(error) if error.code.starts_with("AlreadyExists") && !deployment.creates => Ok(()),
            Err(error) if error.code.starts_with("AlreadyExists") && error.message.contains(name) => Ok(()),
            reply => reply.map(drop),
        }
    }

    pub async fn delete(self, name: &str) -> Result<(), AwsError> {
        let request = self.client.delete_change_set().stack_name(self.stack_name()).change_set_name(name);
        match self.caller.call("cloudformation:DeleteChangeSet", request.send()).await {
            Err(error) if error.kind == AwsErrorKind::NotFound => Ok(()),
            // It cannot be deleted while it is being created.
            Err(error) if has_wrong_status(&error, "CREATE_") => {
                Err(AwsError { kind: AwsErrorKind::Lagging, ..error })
            }
            reply => reply.map(drop),
        }
    }

    /// Those that are waiting, oldest first.
    pub async fn list(self) -> Result<Vec<ChangeSet>, AwsError> {
        let send =
            |token| self.client.list_change_sets().stack_name(self.stack_name()).set_next_token(token).send();
        let found =
            self.caller.paginate("cloudformation:ListChangeSets", send, |it| (it.summaries, it.next_token));
        let summary = |it: sdk::ChangeSetSummary| ChangeSet {
            id: it.change_set_id.unwrap_or_default(),
            name: it.change_set_name.unwrap_or_default(),
            description: present(it.description),
            created: it.creation_time.as_ref().and_then(timestamp),
            status: word(it.status),
            execution: word(it.execution_status),
            reason: present(it.status_reason),
            ..ChangeSet::default()
        };
        let mut sets: Vec<_> = found.await?.into_iter().map(summary).filter(ChangeSet::is_waiting).collect();
        sets.sort_by_key(|set| set.created);
        Ok(sets)
    }

    /// With the changes inside its nested stacks. `None` unless it is waiting.
    pub async fn describe(self, name: &str) -> Result<Option<ChangeSet>, AwsError> {
        match self.expand(Some(self.stack_name()), name.to_owned(), 0).await {
            Err(error) if error.kind == AwsErrorKind::NotFound => Ok(None),
            found => found.map(|set| Some(set).filter(ChangeSet::is_waiting)),
        }
    }

    /// The stack's template as it was written, or that of one of its change sets.
    pub async fn template(self, name: Option<&str>) -> Result<Option<String>, AwsError> {
        let request = (self.client.get_template().stack_name(self.stack))
            .set_change_set_name(name.map(str::to_owned))
            .template_stage(sdk::TemplateStage::Original);
        Ok(self.caller.call("cloudformation:GetTemplate", request.send()).await?.template_body)
    }
}

/// Whether AWS refused the call because the change set has a status that begins with `prefix`.
pub(super) fn has_wrong_status(error: &AwsError, prefix: &str) -> bool {
    error.code.starts_with("InvalidChangeSetStatus") && error.message.contains(prefix)
}
