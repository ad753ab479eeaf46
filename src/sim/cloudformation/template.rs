//! A template as it is written: its form, its parameters and the capabilities it needs.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    Pairs,
    transforms::{FOR_EACH, LANGUAGE_EXTENSIONS},
    yaml,
};

const MAX_IN_SECTION: [(&str, usize); 3] = [("Resources", 500), ("Parameters", 200), ("Outputs", 200)];
const MAX_VALUE_BYTES: usize = 4096;

pub struct Template {
    pub text: String,
    pub tree: Value,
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
        let template = tree.and_then(|tree| Template { text: text.to_owned(), tree }.checked());
        template.map_err(|cause| format!("Template format error: {cause}"))
    }

    fn checked(self) -> Result<Template, String> {
        if self.section("Resources").next().is_none() {
            return Err("At least one Resources member must be defined.".into());
        }
        for (section, max) in MAX_IN_SECTION {
            if self.section(section).count() > max {
                return Err(format!("Number of {section} is greater than maximum allowed, {max}"));
            }
        }
        let transforms = self.transforms();
        let is_loop =
            |name: &str| name.starts_with(FOR_EACH) && transforms.iter().any(|it| it == LANGUAGE_EXTENSIONS);
        for section in ["Resources", "Parameters"] {
            let mut entries = self.section(section);
            if let Some((name, _)) = entries.find(|(name, it)| !it["Type"].is_string() && !is_loop(name)) {
                return Err(format!(
                    "[/{section}/{name}] Every {section} object must contain a Type member."
                ));
            }
        }
        let is_declared = |name: &&str| {
            // A transform may yet declare it.
            !transforms.is_empty()
                || name.starts_with("AWS::")
                || ["Resources", "Parameters"].iter().any(|it| self.tree[it].get(name).is_some())
        };
        let Some(name) = references(&self.tree["Resources"]).into_iter().find(|name| !is_declared(name))
        else {
            return Ok(self);
        };
        Err(format!("Unresolved resource dependencies [{name}] in the Resources block of the template"))
    }

    pub fn section(&self, name: &str) -> impl Iterator<Item = (&String, &Value)> {
        self.tree[name].as_object().into_iter().flatten()
    }

    pub fn transforms(&self) -> Vec<String> {
        match &self.tree["Transform"] {
            Value::Array(all) => all.iter().map(text).collect(),
            declared => Vec::from_iter(declared.as_str().map(str::to_owned)),
        }
    }

    /// The capability that its own resources need, and their types.
    pub fn capability(&self) -> Option<(&'static str, BTreeSet<String>)> {
        let declared = self.section("Resources").map(|(_, it)| it);
        let iam: Vec<_> = declared.filter(|it| text(&it["Type"]).starts_with("AWS::IAM::")).collect();
        let name_keys = ["RoleName", "UserName", "GroupName", "ManagedPolicyName"];
        let is_named = |it: &&Value| name_keys.iter().any(|key| !it["Properties"][key].is_null());
        let needed = if iam.iter().any(is_named) { "CAPABILITY_NAMED_IAM" } else { "CAPABILITY_IAM" };
        (!iam.is_empty()).then(|| (needed, iam.iter().map(|it| text(&it["Type"])).collect()))
    }

    /// Every parameter's value: one that is not given has its default.
    pub fn bind(&self, given: &Pairs) -> Result<Pairs, String> {
        if let Some(key) = given.keys().find(|key| self.tree["Parameters"].get(key).is_none()) {
            return Err(format!("Parameters: [{key}] do not exist in the template"));
        }
        let bind = |(key, declared): (&String, &Value)| {
            let value = given.get(key).cloned().or_else(|| declared.get("Default").map(text));
            let value = value.ok_or_else(|| format!("Parameters: [{key}] must have values"))?;
            let items = || value.split(',').map(str::trim).collect::<Vec<_>>().join(",");
            let value = if is_list(declared) { items() } else { value };
            match broken_constraint(declared, &value) {
                Some(constraint) => Err(format!("Parameter '{key}' must {constraint}")),
                None => Ok((key.clone(), value)),
            }
        };
        self.section("Parameters").map(bind).collect()
    }
}

pub fn is_list(parameter: &Value) -> bool {
    text(&parameter["Type"]).contains("List")
}

/// The end of a sentence that begins "It must".
fn broken_constraint(declared: &Value, value: &str) -> Option<String> {
    let limit = |name: &str| text(&declared[name]).parse::<f64>().ok();
    let (number, length) = (value.parse::<f64>().ok(), value.chars().count() as f64);
    let allowed = declared["AllowedValues"].as_array().filter(|_| !is_list(declared));
    Some(if value.len() > MAX_VALUE_BYTES {
        format!("contain at most {MAX_VALUE_BYTES} bytes")
    } else if allowed.is_some_and(|allowed| allowed.iter().all(|it| text(it) != value)) {
        "be one of AllowedValues".into()
    } else if declared["Type"] == "Number" && number.is_none() {
        "be a number.".into()
    } else if let Some(least) = limit("MinValue").filter(|least| number.is_some_and(|it| it < *least)) {
        format!("be a number not less than {least}")
    } else if let Some(most) = limit("MaxValue").filter(|most| number.is_some_and(|it| it > *most)) {
        format!("be a number not greater than {most}")
    } else {
        format!("contain at least {} characters", limit("MinLength").filter(|least| length < *least)?)
    })
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Object(map) => {
            value["Ref"].as_str().into_iter().chain(map.values().flat_map(references)).collect()
        }
        Value::Array(items) => items.iter().flat_map(references).collect(),
        _ => Vec::new(),
    }
}
