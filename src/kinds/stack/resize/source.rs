//! Where in a template an instance or a group gets its type from, and what a group does with a new one.

use std::fmt;

use super::deployed::Deployed;
use crate::kinds::stack::{Outline, StackResource};

pub(super) const INSTANCE: &str = "AWS::EC2::Instance";
pub(super) const GROUP: &str = "AWS::AutoScaling::AutoScalingGroup";
pub(super) const LAUNCH_CONFIGURATION: &str = "AWS::AutoScaling::LaunchConfiguration";
const LAUNCH_TEMPLATE: &str = "AWS::EC2::LaunchTemplate";

/// A path into a template, which need not lead to anything.
#[derive(Clone)]
pub(super) struct Place<'a> {
    template: &'a Deployed<'a>,
    path: String,
    node: Option<&'a Outline>,
    /// Where the last part that exists begins, in bytes.
    start: Option<usize>,
}

pub(super) enum Source<'a> {
    Parameter(&'a str),
    Literal(&'a str),
    /// Why refit cannot tell, as words that follow the place.
    Opaque(String),
}

/// What a group's `UpdatePolicy` does about its members when it is to launch another type.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum UpdatePolicy {
    Keep,
    RollingUpdate,
    InstanceRefresh,
    ReplaceGroup,
    Computed,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.path)?;
        let before = self.start.and_then(|start| self.template.text.get(..start));
        before.map_or(Ok(()), |text| write!(out, " (line {})", text.matches('\n').count() + 1))
    }
}

impl<'a> Place<'a> {
    /// A function hides what is inside it, so the path ends there.
    pub fn at(&self, key: &str) -> Self {
        if self.is_computed() {
            return self.clone();
        }
        let path = if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) };
        self.step(path, self.node.and_then(|node| node.get(key)))
    }

    fn step(&self, path: String, node: Option<&'a Outline>) -> Self {
        let start = node.and_then(Outline::span).map(|span| span.start).or(self.start);
        Self { template: self.template, path, node, start }
    }

    fn exists(&self) -> bool {
        self.node.is_some()
    }

    fn is_computed(&self) -> bool {
        self.node.and_then(Outline::function).is_some()
    }

    pub fn text(&self) -> Option<&'a str> {
        self.node?.text()
    }

    pub fn items(&self) -> &'a [Outline] {
        self.node.map_or(&[], Outline::items)
    }

    fn reference(&self) -> Option<&'a str> {
        self.node?.function().filter(|(name, _)| *name == "Ref")?.1.text()
    }

    /// The resource and attribute of a `Fn::GetAtt`, in either of its forms.
    fn attribute(&self) -> Option<(&'a str, &'a str)> {
        let (_, argument) = self.node?.function().filter(|(name, _)| *name == "Fn::GetAtt")?;
        match argument.items() {
            [resource, attribute] => resource.text().zip(attribute.text()),
            _ => argument.text()?.split_once('.'),
        }
    }

    pub fn source(&self) -> Source<'a> {
        if let Some(name) = self.reference().filter(|name| self.template.parameter(name).exists()) {
            return Source::Parameter(name);
        }
        match (self.text(), self.node.and_then(Outline::function)) {
            (Some(text), _) if text.contains("{{resolve:") => Source::Opaque("is a dynamic reference".into()),
            (Some(text), _) => Source::Literal(text),
            (_, Some((function, _))) => Source::Opaque(format!("is computed by {function}")),
            _ => Source::Opaque("is not set".into()),
        }
    }
}

type Traced<'a> = (Place<'a>, Source<'a>);

fn traced(place: Place<'_>) -> Traced<'_> {
    let source = place.source();
    (place, source)
}

fn opaque<'a>(place: Place<'a>, why: &str) -> Traced<'a> {
    (place, Source::Opaque(why.to_owned()))
}

impl Deployed<'_> {
    fn root(&self) -> Place<'_> {
        Place { template: self, path: String::new(), node: Some(&self.outline), start: None }
    }

    pub fn parameter(&self, name: &str) -> Place<'_> {
        self.root().at("Parameters").at(name)
    }

    fn declaration(&self, logical_id: &str) -> Place<'_> {
        self.root().at("Resources").at(logical_id)
    }

    /// What this stack gives a nested stack as one of its parameters.
    pub fn passed(&self, nested: &StackResource, parameter: &str) -> Traced<'_> {
        traced(self.declaration(&nested.logical_id).at("Properties").at("Parameters").at(parameter))
    }

    /// The parameters of a nested stack that this stack sets.
    pub fn passed_names(&self, nested: &StackResource) -> impl Iterator<Item = &String> {
        let properties = self.declaration(&nested.logical_id).at("Properties").node;
        properties.into_iter().flat_map(|it| it.section("Parameters")).map(|(name, _)| name)
    }

    /// Whether an instance has no type of its own, and takes its launch template's.
    pub fn has_type_from_launch_template(&self, instance: &StackResource) -> bool {
        let properties = self.declaration(&instance.logical_id).at("Properties");
        !properties.at("InstanceType").exists() && properties.at("LaunchTemplate").exists()
    }

    pub fn type_of(&self, resource: &StackResource) -> Traced<'_> {
        let declared = self.declaration(&resource.logical_id);
        if !declared.exists() {
            return opaque(Place { start: None, ..declared }, "is made by a transform");
        }
        let properties = declared.at("Properties");
        match resource.resource_type.as_str() {
            GROUP => self.type_of_group(&properties),
            _ if self.has_type_from_launch_template(resource) => {
                self.type_in_launch_template(properties.at("LaunchTemplate"))
            }
            _ => traced(properties.at("InstanceType")),
        }
    }

    fn type_of_group<'a>(&'a self, properties: &Place<'a>) -> Traced<'a> {
        let mixed = properties.at("MixedInstancesPolicy").at("LaunchTemplate");
        let configuration = properties.at("LaunchConfigurationName");
        if mixed.exists() {
            // Overrides beat the launch template's type.
            let overrides = mixed.at("Overrides");
            match overrides.items() {
                [] if overrides.is_computed() => traced(overrides),
                [] => self.type_in_launch_template(mixed.at("LaunchTemplateSpecification")),
                [only] => {
                    traced(overrides.step(format!("{}.0", overrides.path), Some(only)).at("InstanceType"))
                }
                _ => opaque(overrides, "lists several types"),
            }
        } else if configuration.exists() {
            match self.own(&configuration, LAUNCH_CONFIGURATION) {
                Some(name) => traced(self.declaration(name).at("Properties").at("InstanceType")),
                None => opaque(configuration, "does not refer to a launch configuration of this stack"),
            }
        } else {
            self.type_in_launch_template(properties.at("LaunchTemplate"))
        }
    }

    fn type_in_launch_template<'a>(&'a self, choice: Place<'a>) -> Traced<'a> {
        if choice.is_computed() || !choice.exists() {
            return traced(choice);
        }
        let named = ["LaunchTemplateId", "LaunchTemplateName"].map(|key| choice.at(key));
        let version = choice.at("Version");
        // One that is chosen by its name is known by the attribute that gives its version.
        let by_version =
            version.attribute().map(|(name, _)| name).filter(|it| self.is_a(it, LAUNCH_TEMPLATE));
        let Some(name) = named.iter().find_map(|it| self.own(it, LAUNCH_TEMPLATE)).or(by_version) else {
            return opaque(choice, "does not refer to a launch template of this stack");
        };
        // An update adds a version, and leaves the default as it is.
        if version.attribute() != Some((name, "LatestVersionNumber")) {
            return opaque(version, &format!("does not follow {name}.LatestVersionNumber"));
        }
        traced(self.declaration(name).at("Properties").at("LaunchTemplateData").at("InstanceType"))
    }

    /// The logical id that a `Ref` names, if that is a resource of this type.
    fn own<'a>(&self, place: &Place<'a>, resource_type: &str) -> Option<&'a str> {
        place.reference().filter(|name| self.is_a(name, resource_type))
    }

    fn is_a(&self, logical_id: &str, resource_type: &str) -> bool {
        self.declaration(logical_id).at("Type").text() == Some(resource_type)
    }

    pub fn update_policy(&self, group: &StackResource) -> UpdatePolicy {
        let declared = self.declaration(&group.logical_id);
        let policy = declared.at("UpdatePolicy");
        let will_replace = policy.at("AutoScalingReplacingUpdate").at("WillReplace");
        let [rolling, refresh] =
            ["AutoScalingRollingUpdate", "AutoScalingInstanceRefresh"].map(|it| policy.at(it));
        // WillReplace takes precedence over the others.
        if will_replace.text().is_some_and(|it| it.eq_ignore_ascii_case("true")) {
            UpdatePolicy::ReplaceGroup
        } else if !declared.exists() || [&will_replace, &rolling, &refresh].iter().any(|it| it.is_computed())
        {
            UpdatePolicy::Computed
        } else if rolling.exists() {
            UpdatePolicy::RollingUpdate
        } else if refresh.exists() {
            UpdatePolicy::InstanceRefresh
        } else {
            UpdatePolicy::Keep
        }
    }
}
