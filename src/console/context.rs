//! The profile and region that the console uses, and the flags that pass them to other programs.

use std::{collections::BTreeSet, path::PathBuf};

use super::{keymap::KeyMap, wording::KeyWording};
use crate::engine::{Accounts, Setup, SignIn, Source};
use crate::model::Identity;
use crate::render::Flags;
use crate::store::LastContext;

/// If any of these is set, the last used profile and region are not restored.
const AWS_VARIABLES: [&str; 5] =
    ["AWS_PROFILE", "AWS_DEFAULT_PROFILE", "AWS_ACCESS_KEY_ID", "AWS_REGION", "AWS_DEFAULT_REGION"];

#[derive(Clone)]
pub struct Context {
    pub source: Source,
    pub accounts: Accounts,
    pub read_only: bool,
    pub log: PathBuf,
    /// Where the region came from, if that was the console and not a flag.
    region_source: Option<&'static str>,
}

impl Context {
    /// `is_set` tells whether an environment variable has a value.
    pub fn new(
        setup: &Setup,
        mut accounts: Accounts,
        last: &LastContext,
        is_set: impl Fn(&str) -> bool,
    ) -> Self {
        let (mut source, mut region_source) = (setup.source.clone(), None);
        if let Source::Environment(choice @ SignIn { profile: None, region: None, endpoint_url: None }) =
            &mut source
            && !accounts.is_wide()
            && !AWS_VARIABLES.into_iter().any(is_set)
        {
            choice.profile.clone_from(&last.profile);
            choice.region.clone_from(&last.region);
            accounts = Accounts::new(&last.profiles, &last.regions);
            region_source = last.region.as_ref().map(|_| "last used");
        }
        Self { source, accounts, read_only: setup.read_only, log: setup.paths.log(), region_source }
    }

    /// `None` for a connection that no other program can share.
    pub fn sign_in(&self) -> Option<&SignIn> {
        match &self.source {
            Source::Environment(choice) => Some(choice),
            Source::Given { .. } | Source::Builtin { .. } => None,
        }
    }

    /// Includes profiles that failed to sign in.
    pub fn chosen_profiles(&self) -> impl Iterator<Item = &str> {
        let first = self.source.choice().and_then(|choice| choice.profile.as_ref());
        first.into_iter().chain(&self.accounts.profiles).map(String::as_str)
    }

    /// One for each account, in the order in which they are changed: that in which their profiles were chosen.
    pub fn in_turn<'a>(&self, identities: &'a [Identity]) -> Vec<&'a Identity> {
        let mut seen = BTreeSet::new();
        let mut accounts: Vec<_> = identities.iter().filter(|it| seen.insert(&it.scope.account)).collect();
        accounts.sort_by_key(|it| self.chosen_profiles().position(|name| name == it.profile));
        accounts
    }

    pub fn in_regions(&self, names: &[String]) -> Self {
        let mut context = Self { region_source: Some("picked"), ..self.clone() };
        if let Some(first) = Accounts::first_region(names) {
            context.source = context.source.in_region(Some(first));
        }
        context.accounts.regions = Accounts::new(&[], names).regions;
        context
    }

    /// Also switches to `region`, unless several regions are in view.
    pub fn with_profiles(&self, names: &[String], region: Option<&str>) -> Self {
        let own = region.filter(|_| self.accounts.regions.is_empty());
        let mut context = own.map_or_else(|| self.clone(), |region| self.in_regions(&[region.to_owned()]));
        if let Some(first) = names.first() {
            context.source = context.source.with_profile(first);
        }
        context.accounts.profiles = Accounts::new(names, &[]).profiles;
        context
    }

    /// If no profile or region was chosen, the earlier choice is kept.
    pub fn remembered_in(&self, last: LastContext) -> LastContext {
        let Accounts { profiles, regions } = self.accounts.clone();
        match self.sign_in().cloned() {
            Some(SignIn { profile, region, endpoint_url: None })
                if profile.is_some() || region.is_some() || self.accounts.is_wide() =>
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
        let Some(choice) = self.source.choice() else { return Vec::new() };
        let is_single = self.accounts.profiles.is_empty();
        let profile = if is_single { choice.profile.as_deref() } else { Some(identity.profile.as_str()) };
        let (mut region, url) = (Some(&*identity.scope.region), choice.endpoint_url.as_deref());
        let mut builtin = None;
        if let Source::Builtin { flag, .. } = self.source {
            // No variable or file can move its default region.
            region = region.filter(|_| choice.region.is_some() || !self.accounts.regions.is_empty());
            builtin = Some(flag);
        }
        let flags = [("--profile", profile), ("--region", region), ("--endpoint-url", url)];
        let given = flags.into_iter().filter_map(|(flag, value)| Some([flag, value?]));
        builtin.into_iter().chain(given.flatten()).map(str::to_owned).collect()
    }
}
