//! Evaluates a template's conditions and intrinsic functions into resources and outputs.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use serde_json::{Map, Value};

use super::{
    Pairs,
    template::{Template, is_list, text},
    transforms::expand,
};
use crate::sim::{
    Fleet,
    fleet::{Built, LAUNCH_CONFIGURATION, LAUNCH_TEMPLATE, NESTED, Output, Resource, fingerprint},
};

/// Stops a cycle of conditions, or of nested templates.
const MAX_DEPTH: usize = 32;

pub fn build(template: &Template, fleet: &Fleet, stack: &str, parameters: Pairs) -> Result<Built, String> {
    Scope::new(&expand(template, &parameters)?, fleet, stack, parameters).build()
}

struct Scope<'a> {
    template: &'a Template,
    fleet: &'a Fleet,
    stack: &'a str,
    parameters: Pairs,
    /// The parameters that have been referred to.
    used: RefCell<BTreeSet<String>>,
    imports: RefCell<BTreeSet<String>>,
    /// Of the launch templates and launch configurations, by logical id.
    revisions: BTreeMap<String, u32>,
    /// How many stacks this one is nested in.
    nesting: usize,
}

impl<'a> Scope<'a> {
    fn new(template: &'a Template, fleet: &'a Fleet, stack: &'a str, parameters: Pairs) -> Self {
        let (used, imports, revisions) = Default::default();
        Scope { template, fleet, stack, parameters, used, imports, revisions, nesting: 0 }
    }

    fn build(mut self) -> Result<Built, String> {
        let template = self.template;
        self.revisions = self.revisions()?;
        let (mut resources, mut outputs) = (Vec::new(), Vec::new());
        for (name, declared) in template.section("Resources") {
            if self.holds(&declared["Condition"], 0)? {
                resources.push(self.resource(name, declared)?);
            }
        }
        for (key, declared) in template.section("Outputs") {
            if self.holds(&declared["Condition"], 0)? {
                outputs.push(self.output(key, declared)?);
            }
        }
        let nested_needs =
            resources.iter().filter_map(|it| it.nested.as_ref()).flat_map(|it| it.needs.clone());
        let secret = template.section("Parameters").filter(|(_, it)| text(&it["NoEcho"]) == "true");
        Ok(Built {
            template: template.text.clone(),
            description: template.tree["Description"].as_str().map(str::to_owned),
            needs: nested_needs.chain(template.capability().map(|(needed, _)| needed.to_owned())).collect(),
            no_echo: secret.map(|(key, _)| key.clone()).collect(),
            parameters: self.parameters,
            imports: self.imports.into_inner(),
            resources,
            outputs,
        })
    }

    /// These come first, since a change to one changes whatever refers to it.
    fn revisions(&self) -> Result<BTreeMap<String, u32>, String> {
        let deployed = self.fleet.stack(self.stack).map(|stack| &stack.record.built);
        let mut revisions = BTreeMap::new();
        for (name, declared) in self.template.section("Resources") {
            let is_versioned =
                [LAUNCH_TEMPLATE, LAUNCH_CONFIGURATION].iter().any(|it| declared["Type"] == *it);
            if let Some(old) = deployed.and_then(|built| built.resource(name)).filter(|_| is_versioned) {
                let has_changed = old.properties != self.resource(name, declared)?.properties;
                revisions.insert(name.clone(), old.revision + u32::from(has_changed));
            }
        }
        Ok(revisions)
    }

    fn revision(&self, name: &str) -> u32 {
        self.revisions.get(name).copied().unwrap_or_default()
    }

    fn output(&self, key: &str, declared: &Value) -> Result<Output, String> {
        Ok(Output {
            key: key.to_owned(),
            value: text(&self.evaluate(&declared["Value"], 0)?),
            description: declared["Description"].as_str().map(str::to_owned),
            export: self.evaluate(&declared["Export"]["Name"], 0)?.as_str().map(str::to_owned),
        })
    }

    fn resource(&self, name: &str, declared: &Value) -> Result<Resource, String> {
        let policy = self.evaluate(&declared["UpdatePolicy"], 0)?;
        let mut resource = Resource {
            revision: self.revision(name),
            replaces_members: text(&policy["AutoScalingReplacingUpdate"]["WillReplace"]) == "true"
                || ["AutoScalingRollingUpdate", "AutoScalingInstanceRefresh"]
                    .iter()
                    .any(|it| !policy[it].is_null()),
            logical_id: name.to_owned(),
            kind: text(&declared["Type"]),
            deletion_policy: declared["DeletionPolicy"].as_str().map(str::to_owned),
            replace_policy: declared["UpdateReplacePolicy"].as_str().map(str::to_owned),
            physical_id: self.physical_id(name),
            ..Resource::default()
        };
        for (key, value) in declared["Properties"].as_object().into_iter().flatten() {
            self.used.take();
            let value = self.evaluate(value, 0)?;
            resource.properties.extend((!value.is_null()).then(|| (key.clone(), text(&value))));
            resource.causes.insert(key.clone(), self.used.take());
        }
        if resource.kind == NESTED {
            resource.nested = Some(Box::new(self.nested(&resource, declared)?));
        }
        Ok(resource)
    }

    fn nested(&self, resource: &Resource, declared: &Value) -> Result<Built, String> {
        let url = resource.properties.get("TemplateURL");
        let body = url.and_then(|url| self.fleet.templates.get(url)).filter(|_| self.nesting < MAX_DEPTH);
        let template = Template::parse(body.ok_or("S3 error: Access Denied")?)?;
        let given = self.evaluate(&declared["Properties"]["Parameters"], 0)?;
        let given = given.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), text(value)));
        let parameters = template.bind(&given.collect())?;
        let template = expand(&template, &parameters)?;
        let existing = self.fleet.child(self.stack, &resource.logical_id);
        let name = existing.map_or(&resource.physical_id, |position| &self.fleet.stacks[position].name);
        Scope { nesting: self.nesting + 1, ..Scope::new(&template, self.fleet, name, parameters) }.build()
    }

    fn physical_id(&self, name: &str) -> String {
        format!("{}-{name}-{:012X}", self.stack, fingerprint(self.stack, fingerprint(name, 0)) >> 16)
    }

    fn holds(&self, condition: &Value, depth: usize) -> Result<bool, String> {
        let Some(name) = condition.as_str() else { return Ok(true) };
        Ok(text(&self.evaluate(&self.template.tree["Conditions"][name], depth + 1)?) == "true")
    }

    fn named(&self, name: &str) -> Result<Value, String> {
        if let Some(value) = self.parameters.get(name) {
            self.used.borrow_mut().insert(name.to_owned());
            return Ok(if is_list(&self.template.tree["Parameters"][name]) {
                value.split(',').map(str::trim).collect()
            } else {
                value.as_str().into()
            });
        }
        let (resource, attribute) = name.split_once('.').unwrap_or((name, ""));
        Ok(match name {
            "AWS::NoValue" => Value::Null,
            "AWS::StackName" | "AWS::StackId" => self.stack.into(),
            "AWS::Region" => self.fleet.region.as_str().into(),
            "AWS::AccountId" => self.fleet.account.as_str().into(),
            "AWS::Partition" => "aws".into(),
            "AWS::URLSuffix" => "amazonaws.com".into(),
            _ if self.template.tree["Resources"].get(resource).is_none() => {
                return Err(format!("Template format error: Unresolved resource dependencies [{resource}]"));
            }
            _ if attribute == "LatestVersionNumber" => (self.revision(resource) + 1).to_string().into(),
            // Every change replaces a launch configuration, and the new one has a new name.
            _ if self.template.tree["Resources"][resource]["Type"] == LAUNCH_CONFIGURATION => {
                format!("{}-{}", self.physical_id(resource), self.revision(resource)).into()
            }
            _ if attribute.is_empty() => self.physical_id(resource).into(),
            _ => format!("{}.{attribute}", self.physical_id(resource)).into(),
        })
    }

    fn evaluate(&self, value: &Value, depth: usize) -> Result<Value, String> {
        let inner = |value| self.evaluate(value, depth + 1);
        let map = match value {
            _ if depth > MAX_DEPTH => return Err("Template format error: Circular dependency".into()),
            Value::Array(items) => {
                return items.iter().map(inner).filter(|it| *it != Ok(Value::Null)).collect();
            }
            Value::Object(map) => map,
            scalar => return Ok(scalar.clone()),
        };
        let is_call = |(name, argument): &(&String, &Value)| {
            let is_condition = *name == "Condition" && argument.is_string();
            map.len() == 1 && (name.starts_with("Fn::") || *name == "Ref" || is_condition)
        };
        let Some((function, argument)) = map.iter().find(is_call) else {
            let entries = map.iter().map(|(key, value)| Ok((key.clone(), inner(value)?)));
            return entries.collect::<Result<Map<_, _>, String>>().map(Value::Object);
        };
        if function == "Fn::If" {
            return inner(&argument[if self.holds(&argument[0], depth)? { 1 } else { 2 }]);
        }
        self.call(function, inner(argument)?, depth)
    }

    /// `it` is the argument, already evaluated.
    fn call(&self, function: &str, it: Value, depth: usize) -> Result<Value, String> {
        let texts = |list: &Value| list.as_array().into_iter().flatten().map(text).collect::<Vec<_>>();
        Ok(match function {
            "Ref" => self.named(&text(&it))?,
            "Condition" => self.holds(&it, depth)?.into(),
            "Fn::GetAtt" => self.named(&if it.is_array() { texts(&it).join(".") } else { text(&it) })?,
            "Fn::Sub" => self.substitute(it.as_str().or(it[0].as_str()).unwrap_or_default(), &it[1])?.into(),
            "Fn::Join" => texts(&it[1]).join(&text(&it[0])).into(),
            "Fn::Split" => text(&it[1]).split(&text(&it[0])).collect(),
            "Fn::Select" => it[1][text(&it[0]).parse::<usize>().unwrap_or_default()].clone(),
            "Fn::FindInMap" => {
                self.template.tree["Mappings"][text(&it[0])][text(&it[1])][text(&it[2])].clone()
            }
            "Fn::GetAZs" => self.fleet.zones().into_iter().collect(),
            "Fn::Equals" => (text(&it[0]) == text(&it[1])).into(),
            "Fn::Not" => (text(&it[0]) != "true").into(),
            "Fn::And" => texts(&it).iter().all(|it| it == "true").into(),
            "Fn::Or" => texts(&it).iter().any(|it| it == "true").into(),
            "Fn::ImportValue" => {
                let name = text(&it);
                self.imports.borrow_mut().insert(name.clone());
                self.fleet.export(&name).ok_or_else(|| format!("No export named {name} found."))?.into()
            }
            // The result of any other function only has to change when its argument does.
            _ => it,
        })
    }

    fn substitute(&self, pattern: &str, variables: &Value) -> Result<String, String> {
        let mut parts = pattern.split("${");
        let mut result = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let (name, rest) = part.split_once('}').unwrap_or((part, ""));
            result += &match (name.strip_prefix('!'), variables.get(name)) {
                (Some(literal), _) => format!("${{{literal}}}"),
                (_, Some(value)) => text(value),
                _ => text(&self.named(name)?),
            };
            result += rest;
        }
        Ok(result)
    }
}
