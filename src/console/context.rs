//! Which profile and region the console is pointed at, and how to say so to other programs.

use std::path::PathBuf;

use super::{keymap::KeyMap, wording::KeyWording};
use crate::engine::{Accounts, Setup, SignIn, Source};
use crate::model::Identity;
use crate::render::Flags;
use crate::store::LastContext;

/// Any of these means that the operator has chosen for this start, so nothing is recalled.
const CHOOSING_VARIABLES: [&str; 5] =
    ["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_REGION", "AWS_DEFAULT_REGION"];

#[derive(Clone)]
pub struct Context {
    pub source: Source,
    pub reach: Accounts,
    pub read_only: bool,
    pub log: PathBuf,
    /// Where the region came from, if that was the console and not a flag.
    region_source: Option<&'static str>,
}

impl Context {
    /// `is_set` tells whether an environment variable has a value.
    pub fn new(setup: &Setup, reach: Accounts, last: &LastContext, is_set: impl Fn(&str) -> bool) -> Self {
        let mut context = Self {
            source: setup.source.clone(),
            reach,
            read_only: setup.read_only,
            log: setup.paths.log(),
            region_source: None,
        };
        if let Source::Environment(choice @ SignIn { profile: None, region: None, endpoint_url: None }) =
            &mut context.source
            && !context.reach.is_wide()
            && !CHOOSING_VARIABLES.into_iter().any(is_set)
        {
            choice.profile.clone_from(&last.profile);
            choice.region.clone_from(&last.region);
            context.reach = Accounts::new(&last.profiles, &last.regions);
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

    /// Those that were asked for, whether or not they could sign in.
    pub fn chosen_profiles(&self) -> impl Iterator<Item = &str> {
        let first = self.sign_in().and_then(|choice| choice.profile.as_ref());
        first.into_iter().chain(&self.reach.profiles).map(String::as_str)
    }

    pub fn in_regions(&self, names: &[String]) -> Self {
        let mut context = Self { region_source: Some("picked"), ..self.clone() };
        let (Source::Environment(SignIn { region, .. }) | Source::Given { region, .. }) = &mut context.source;
        *region = Accounts::first_region(names).or(region.take());
        context.reach.regions = Accounts::new(&[], names).regions;
        context
    }

    /// A profile brings its own region, unless several are in view.
    pub fn with_profiles(&self, names: &[String], region: Option<&str>) -> Self {
        let own = region.filter(|_| self.reach.regions.is_empty());
        let mut context = own.map_or_else(|| self.clone(), |region| self.in_regions(&[region.to_owned()]));
        if let Source::Environment(choice) = &mut context.source {
            choice.profile = names.first().cloned();
            context.reach.profiles = Accounts::new(names, &[]).profiles;
        }
        context
    }

    /// A start that chose nothing leaves an earlier choice as it was.
    pub fn remembered_in(&self, last: LastContext) -> LastContext {
        let Accounts { profiles, regions } = self.reach.clone();
        match self.sign_in().cloned() {
            Some(SignIn { profile, region, endpoint_url: None })
                if profile.is_some() || region.is_some() || self.reach.is_wide() =>
            {
                LastContext { profile, region, profiles, regions, ..last }
            }
            _ => last,
        }
    }

    pub fn describe(&self, identity: &Identity) -> Identity {
        let region_source = self.region_source.map_or_else(|| identity.region_source.clone(), str::to_owned);
        Identity { region_source, ..identity.clone() }
    }

    /// For what is printed once the console has closed.
    pub fn command_wording(&self, identity: &Identity) -> Flags {
        Flags(if identity.scope.account.is_empty() { Vec::new() } else { self.flags(identity) })
    }

    pub fn wording<'a>(&self, identity: &Identity, keys: &'a KeyMap) -> KeyWording<'a> {
        KeyWording { keys, flags: self.command_wording(identity) }
    }

    /// The flags that point refit, or the AWS CLI, at the same place.
    pub fn flags(&self, identity: &Identity) -> Vec<String> {
        let Some(choice) = self.sign_in() else { return vec![format!("--{}", identity.profile)] };
        let profile = if self.reach.profiles.is_empty() {
            choice.profile.clone()
        } else {
            Some(identity.profile.clone())
        };
        let region = Some(identity.scope.region.to_string());
        let flags =
            [("--profile", &profile), ("--region", &region), ("--endpoint-url", &choice.endpoint_url)];
        flags
            .into_iter()
            .filter_map(|(flag, value)| Some([flag.to_owned(), value.clone()?]))
            .flatten()
            .collect()
    }
}
