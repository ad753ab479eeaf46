//! The transforms AWS::LanguageExtensions and AWS::Serverless.

use serde_json::{Map, Value, json};

use super::{
    Pairs,
    template::{Template, is_list, text},
};

pub const LANGUAGE_EXTENSIONS: &str = "AWS::LanguageExtensions";
pub const FOR_EACH: &str = "Fn::ForEach::";

/// Expands the tree, and keeps the text as it was written.
pub fn expand(template: &Template, parameters: &Pairs) -> Result<Template, String> {
    let mut tree = template.tree.clone();
    for transform in template.transforms() {
        if transform == LANGUAGE_EXTENSIONS {
            tree = unroll(&tree, &|value| with_values(value, template, parameters))?;
        } else if transform.starts_with("AWS::Serverless") {
            expand_functions(&mut tree);
        }
    }
    Ok(Template { text: template.text.clone(), tree })
}

/// What UsePreviousTemplate means. After AWS::LanguageExtensions it is the expanded template, in which
/// the values that the parameters had then are fixed.
pub fn previous(body: &str, parameters: &Pairs) -> Result<Template, String> {
    let template = Template::parse(body)?;
    if !template.transforms().iter().any(|it| it == LANGUAGE_EXTENSIONS) {
        return Ok(template);
    }
    let mut tree = with_values(&expand(&template, parameters)?.tree, &template, parameters);
    tree.as_object_mut().and_then(|sections| sections.remove("Transform"));
    Ok(Template { text: tree.to_string(), tree })
}

/// Replaces each Ref to a parameter that is not NoEcho.
fn with_values(value: &Value, template: &Template, parameters: &Pairs) -> Value {
    let inner = |value| with_values(value, template, parameters);
    let declared = |name: &str| &template.tree["Parameters"][name];
    let name = value["Ref"].as_str().filter(|name| text(&declared(name)["NoEcho"]) != "true");
    match (name.and_then(|name| parameters.get_key_value(name)), value) {
        (Some((name, given)), _) if is_list(declared(name)) => given.split(',').collect(),
        (Some((_, given)), _) => given.as_str().into(),
        (None, Value::Array(items)) => items.iter().map(inner).collect(),
        (None, Value::Object(map)) => map.iter().map(|(key, value)| (key.clone(), inner(value))).collect(),
        (None, scalar) => scalar.clone(),
    }
}

/// Repeats the body of each Fn::ForEach for every item of its collection.
fn unroll(value: &Value, resolve: &dyn Fn(&Value) -> Value) -> Result<Value, String> {
    let map = match value {
        Value::Object(map) => map,
        Value::Array(items) => return items.iter().map(|item| unroll(item, resolve)).collect(),
        scalar => return Ok(scalar.clone()),
    };
    let mut unrolled = Map::new();
    for (key, value) in map {
        if !key.starts_with(FOR_EACH) {
            unrolled.insert(key.clone(), unroll(value, resolve)?);
            continue;
        }
        let (Some(name), Value::Array(items), true) =
            (value[0].as_str(), resolve(&value[1]), value[2].is_object())
        else {
            return Err(format!("Transform {LANGUAGE_EXTENSIONS} failed with: {key} layout is incorrect"));
        };
        for item in items {
            let body = unroll(&with_item(&value[2], name, &text(&item)), resolve)?;
            unrolled.extend(body.as_object().cloned().unwrap_or_default());
        }
    }
    Ok(unrolled.into())
}

fn with_item(value: &Value, name: &str, item: &str) -> Value {
    let inner = |value| with_item(value, name, item);
    let plain: String = item.chars().filter(char::is_ascii_alphanumeric).collect();
    let filled =
        |text: &str| text.replace(&format!("${{{name}}}"), item).replace(&format!("&{{{name}}}"), &plain);
    match value {
        _ if value["Ref"] == name => item.into(),
        Value::String(text) => filled(text).into(),
        Value::Array(items) => items.iter().map(inner).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (filled(key), inner(value))).collect(),
        scalar => scalar.clone(),
    }
}

/// A function that names no role gets one of its own.
fn expand_functions(tree: &mut Value) {
    let Some(resources) = tree.get_mut("Resources").and_then(Value::as_object_mut) else { return };
    let mut roles = Vec::new();
    for (name, function) in resources.iter_mut().filter(|(_, it)| it["Type"] == "AWS::Serverless::Function") {
        roles.extend(function["Properties"].get("Role").is_none().then(|| format!("{name}Role")));
        function["Type"] = "AWS::Lambda::Function".into();
    }
    resources.extend(roles.into_iter().map(|name| (name, json!({ "Type": "AWS::IAM::Role" }))));
}
