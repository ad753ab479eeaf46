//! Which profile and region the console is pointed at, and how to say so to other programs.

use std::path::PathBuf;

use crate::{
    engine::{Setup, SignIn, Source},
    model::{Identity, Kind, ResourceKey},
    store::LastContext,
};

/// Any of these means that the operator has chosen for this start, so nothing is recalled.
const CHOOSING_VARIABLES: [&str; 4] =
    ["AWS_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_REGION", "AWS_DEFAULT_REGION"];

#[derive(Clone)]
pub struct Context {
    pub source: Source,
    pub read_only: bool,
    pub log: PathBuf,
    /// Where the region came from, if that was the console and not a flag.
    region_source: Option<&'static str>,
}

impl Context {
    /// `is_set` tells whether an environment variable has a value.
    pub fn new(setup: &Setup, last: &LastContext, is_set: impl Fn(&str) -> bool) -> Self {
        let mut context = Self {
            source: setup.source.clone(),
            read_only: setup.read_only,
            log: setup.paths.log(),
            region_source: None,
        };
        if let Source::Environment(choice @ SignIn { profile: None, region: None, endpoint_url: None }) =
            &mut context.source
            && !CHOOSING_VARIABLES.into_iter().any(is_set)
        {
            choice.profile.clone_from(&last.profile);
            choice.region.clone_from(&last.region);
            context.region_source = last.region.as_ref().map(|_| "last used");
        }
        context
    }

    /// `None` for a connection that has no profiles, and that no other program can share.
    pub fn sign_in(&self) -> Option<&SignIn> {
        match &self.source {
            Source::Environment(choice) => Some(choice),
            Source::Given { .. } => None,
        }
    }

    pub fn in_region(&self, name: &str) -> Self {
        let mut context = Self { region_source: Some("picked"), ..self.clone() };
        let (Source::Environment(SignIn { region, .. }) | Source::Given { region, .. }) = &mut context.source;
        *region = Some(name.to_owned());
        context
    }

    /// A profile brings its own region, if it has one.
    pub fn with_profile(&self, name: &str, region: Option<&str>) -> Self {
        let mut context = region.map_or_else(|| self.clone(), |region| self.in_region(region));
        if let Source::Environment(choice) = &mut context.source {
            choice.profile = Some(name.to_owned());
        }
        context
    }

    /// A start that chose nothing leaves an earlier choice as it was.
    pub fn remembered_in(&self, last: LastContext) -> LastContext {
        match self.sign_in() {
            Some(SignIn { profile, region, endpoint_url: None }) if profile.is_some() || region.is_some() => {
                LastContext { profile: profile.clone(), region: region.clone(), ..last }
            }
            _ => last,
        }
    }

    pub fn describe(&self, identity: &Identity) -> Identity {
        let region_source = self.region_source.map_or_else(|| identity.region_source.clone(), str::to_owned);
        Identity { region_source, ..identity.clone() }
    }

    /// The flags that point refit, or the AWS CLI, at the same place.
    pub fn flags(&self, identity: &Identity) -> Vec<String> {
        let Some(choice) = self.sign_in() else { return vec![format!("--{}", identity.profile)] };
        let region = Some(identity.scope.region.to_string());
        let flags =
            [("--profile", &choice.profile), ("--region", &region), ("--endpoint-url", &choice.endpoint_url)];
        flags
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value.clone()?]))
            .flatten()
            .collect()
    }
}

/// The resource's page in AWS's web console.
pub(super) fn web_link(key: &ResourceKey) -> String {
    let region = &*key.scope.region;
    let site = match region {
        _ if region.starts_with("cn-") => "console.amazonaws.cn".to_owned(),
        _ if region.starts_with("us-gov-") => "console.amazonaws-us-gov.com".to_owned(),
        _ => format!("{region}.console.aws.amazon.com"),
    };
    let id: String = form_urlencoded::byte_serialize(key.id.as_bytes()).collect();
    match key.kind {
        Kind::Instance => format!("https://{site}/ec2/home?region={region}#InstanceDetails:instanceId={id}"),
        Kind::Stack => {
            format!("https://{site}/cloudformation/home?region={region}#/stacks/stackinfo?stackId={id}")
        }
        Kind::Environment => {
            format!("https://{site}/batch/home?region={region}#compute-environments/detail/{}", key.id)
        }
    }
}
