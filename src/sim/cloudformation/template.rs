//! A template, and the resources and outputs that it comes to with given parameters.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::yaml;
use crate::sim::Fleet;
use crate::sim::fleet::{Built, NESTED, Output, Resource, fingerprint};

const DEEPEST: usize = 32;

pub struct Template {
    text: String,
    tree: Value,
}

/// A scalar as its text, and anything else as JSON.
pub fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

impl Template {
    pub fn parse(text: &str) -> Result<Template, String> {
        let tree = if text.trim_start().starts_with('{') {
            serde_json::from_str(text)
                .map_err(|error| format!("JSON not well-formed. (line {})", error.line()))
        } else {
            yaml::parse(text).map_err(|line| format!("YAML not well-formed. (line {line})"))
        };
        let malformed = |cause: String| format!("Template format error: {cause}");
        let template = Template { text: text.to_owned(), tree: tree.map_err(malformed)? };
        if template.section("Resources").next().is_none() {
            return Err(malformed("At least one Resources member must be defined.".into()));
        }
        for section in ["Resources", "Parameters"] {
            if let Some((name, _)) = template.section(section).find(|(_, it)| !it["Type"].is_string()) {
                return Err(malformed(format!(
                    "[/{section}/{name}] Every {section} object must contain a Type member."
                )));
            }
        }
        let is_declared = |name: &&str| {
            name.starts_with("AWS::")
                || ["Resources", "Parameters"].iter().any(|it| template.tree[it].get(name).is_some())
        };
        match references(&template.tree["Resources"]).into_iter().find(|name| !is_declared(name)) {
            Some(name) => Err(malformed(format!(
                "Unresolved resource dependencies [{name}] in the Resources block of the template"
            ))),
            None => Ok(template),
        }
    }

    pub fn section(&self, name: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.tree[name].as_object().into_iter().flatten()
    }

    pub fn transforms(&self) -> Vec<String> {
        let declared = &self.tree["Transform"];
        declared.as_array().map_or_else(
            || Vec::from_iter(declared.as_str().map(str::to_owned)),
            |all| all.iter().map(text).collect(),
        )
    }

    /// The capability that its own resources need, and their types.
    pub fn capability(&self) -> Option<(&'static str, BTreeSet<String>)> {
        let iam: Vec<_> = self
            .section("Resources")
            .map(|(_, it)| it)
            .filter(|it| text(&it["Type"]).starts_with("AWS::IAM::"))
            .collect();
        let is_named = |it: &&Value| {
            ["RoleName", "UserName", "GroupName", "ManagedPolicyName"]
                .iter()
                .any(|key| !it["Properties"][key].is_null())
        };
        let needed = if iam.iter().any(is_named) { "CAPABILITY_NAMED_IAM" } else { "CAPABILITY_IAM" };
        (!iam.is_empty()).then(|| (needed, iam.iter().map(|it| text(&it["Type"])).collect()))
    }

    /// Every parameter's value: one that is not given has its default.
    pub fn bind(&self, given: &BTreeMap<String, String>) -> Result<BTreeMap<String, String>, String> {
        if let Some(key) = given.keys().find(|key| self.tree["Parameters"].get(key).is_none()) {
            return Err(format!("Parameters: [{key}] do not exist in the template"));
        }
        let bind = |(key, declared): (&String, &Value)| {
            let value = given.get(key).cloned().or_else(|| declared.get("Default").map(text));
            let value = value.ok_or_else(|| format!("Parameters: [{key}] must have values"))?;
            let limit = |name: &str| text(&declared[name]).parse::<f64>().ok();
            let (number, length) = (value.parse::<f64>().ok(), value.chars().count() as f64);
            let is_list = text(&declared["Type"]).contains("List");
            let broken = match declared["AllowedValues"].as_array() {
                Some(allowed) if !is_list && allowed.iter().all(|it| text(it) != value) => {
                    "be one of AllowedValues".into()
                }
                _ if declared["Type"] == "Number" && number.is_none() => "be a number.".into(),
                _ if limit("MinValue").zip(number).is_some_and(|(least, it)| it < least) => {
                    format!("be a number not less than {}", text(&declared["MinValue"]))
                }
                _ if limit("MaxValue").zip(number).is_some_and(|(most, it)| it > most) => {
                    format!("be a number not greater than {}", text(&declared["MaxValue"]))
                }
                _ if limit("MinLength").is_some_and(|least| length < least) => {
                    format!("contain at least {} characters", text(&declared["MinLength"]))
                }
                _ => return Ok((key.clone(), value)),
            };
            Err(format!("Parameter '{key}' must {broken}"))
        };
        self.section("Parameters").map(bind).collect()
    }

    pub fn build(
        &self,
        fleet: &Fleet,
        stack: &str,
        parameters: BTreeMap<String, String>,
    ) -> Result<Built, String> {
        self.build_at(fleet, stack, parameters, 0)
    }

    fn build_at(
        &self,
        fleet: &Fleet,
        stack: &str,
        parameters: BTreeMap<String, String>,
        depth: usize,
    ) -> Result<Built, String> {
        let scope = Scope {
            template: self,
            fleet,
            stack,
            parameters: &parameters,
            used: RefCell::default(),
            imports: RefCell::default(),
            depth,
        };
        let mut built = Built {
            template: self.text.clone(),
            description: self.tree["Description"].as_str().map(str::to_owned),
            ..Built::default()
        };
        for (name, declared) in self.section("Resources") {
            if scope.holds(&declared["Condition"], 0)? {
                built.resources.push(scope.resource(name, declared)?);
            }
        }
        for (key, declared) in self.section("Outputs") {
            if scope.holds(&declared["Condition"], 0)? {
                built.outputs.push(Output {
                    key: key.clone(),
                    value: text(&scope.evaluate(&declared["Value"], 0)?),
                    description: declared["Description"].as_str().map(str::to_owned),
                    export: scope.evaluate(&declared["Export"]["Name"], 0)?.as_str().map(str::to_owned),
                });
            }
        }
        let nested =
            built.resources.iter().filter_map(|it| it.nested.as_ref()).flat_map(|it| it.needs.clone());
        built.needs = nested.chain(self.capability().map(|(needed, _)| needed.to_owned())).collect();
        built.no_echo = self
            .section("Parameters")
            .filter(|(_, it)| text(&it["NoEcho"]) == "true")
            .map(|(key, _)| key.clone())
            .collect();
        built.imports = scope.imports.into_inner();
        Ok(Built { parameters, ..built })
    }
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(map) => map
            .get("Ref")
            .and_then(Value::as_str)
            .into_iter()
            .chain(map.values().flat_map(references))
            .collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}

struct Scope<'a> {
    template: &'a Template,
    fleet: &'a Fleet,
    stack: &'a str,
    parameters: &'a BTreeMap<String, String>,
    /// The parameters that have been referred to.
    used: RefCell<BTreeSet<String>>,
    imports: RefCell<BTreeSet<String>>,
    depth: usize,
}

impl Scope<'_> {
    fn resource(&self, name: &str, declared: &Value) -> Result<Resource, String> {
        let mut resource = Resource {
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
            let url = resource.properties.get("TemplateURL");
            let body = url.and_then(|url| self.fleet.templates.get(url)).filter(|_| self.depth < DEEPEST);
            let child = Template::parse(body.ok_or("S3 error: Access Denied")?)?;
            let given = self.evaluate(&declared["Properties"]["Parameters"], 0)?;
            let given = given
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, value)| (key.clone(), text(value)))
                .collect();
            let existing = self.fleet.child(self.stack, name).map(|at| self.fleet.stacks[at].name.clone());
            let child_name = existing.unwrap_or_else(|| resource.physical_id.clone());
            resource.nested = Some(Box::new(child.build_at(
                self.fleet,
                &child_name,
                child.bind(&given)?,
                self.depth + 1,
            )?));
        }
        Ok(resource)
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
            let is_list = text(&self.template.tree["Parameters"][name]["Type"]).contains("List");
            return Ok(if is_list {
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
            _ if attribute.is_empty() => self.physical_id(resource).into(),
            _ => format!("{}.{attribute}", self.physical_id(resource)).into(),
        })
    }

    fn evaluate(&self, value: &Value, depth: usize) -> Result<Value, String> {
        let inner = |value| self.evaluate(value, depth + 1);
        let map = match value {
            _ if depth > DEEPEST => return Err("Template format error: Circular dependency".into()),
            Value::Array(items) => {
                return items.iter().map(inner).filter(|it| *it != Ok(Value::Null)).collect();
            }
            Value::Object(map) => map,
            scalar => return Ok(scalar.clone()),
        };
        let is_call = |(name, argument): &(&String, &Value)| {
            map.len() == 1
                && (name.starts_with("Fn::")
                    || *name == "Ref"
                    || (*name == "Condition" && argument.is_string()))
        };
        let Some((function, argument)) = map.iter().find(is_call) else {
            let entries = map.iter().map(|(key, value)| Ok((key.clone(), inner(value)?)));
            return entries.collect::<Result<Map<_, _>, String>>().map(Value::Object);
        };
        if function == "Fn::If" {
            return inner(&argument[if self.holds(&argument[0], depth)? { 1 } else { 2 }]);
        }
        let it = inner(argument)?;
        let texts = |list: &Value| list.as_array().into_iter().flatten().map(text).collect::<Vec<_>>();
        Ok(match function.as_str() {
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
                self.imports.borrow_mut().insert(text(&it));
                self.fleet
                    .export(&text(&it))
                    .ok_or_else(|| format!("No export named {} found.", text(&it)))?
                    .into()
            }
            // The others only ever have to differ when their arguments do.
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
