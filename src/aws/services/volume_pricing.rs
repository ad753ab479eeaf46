//! The list prices of EBS volumes, from the Price List API.

use std::collections::BTreeMap;

use aws_sdk_pricing::types::{Filter, FilterType};
use futures_util::future::try_join_all;
use serde_json::Value;

use super::{ReadClients, pricing::is_available};
use crate::kinds::instance::VolumeRate;
use crate::model::AwsError;

const FAMILIES: [&str; 3] = ["Storage", "System Operation", "Provisioned Throughput"];

/// Dollars a month, by [`VolumeRate::key`].
pub async fn prices(aws: &ReadClients) -> Result<BTreeMap<String, f64>, AwsError> {
    if !is_available(&aws.scope.region) {
        return Err(AwsError::local(format!("refit has no price list for {}", aws.scope.region)));
    }
    Ok(try_join_all(FAMILIES.map(|family| rates(aws, family))).await?.into_iter().flatten().collect())
}

async fn rates(aws: &ReadClients, family: &str) -> Result<Vec<(String, f64)>, AwsError> {
    // Outposts have their region's code, and prices of their own.
    let terms =
        [("regionCode", &*aws.scope.region), ("locationType", "AWS Region"), ("productFamily", family)];
    let filters = terms.into_iter().filter_map(|(field, value)| {
        Filter::builder().r#type(FilterType::TermMatch).field(field).value(value).build().ok()
    });
    let request =
        aws.quick_pricing.get_products().service_code("AmazonEC2").set_filters(Some(filters.collect()));
    let send = |token| request.clone().max_results(100).set_next_token(token).send();
    let rates = aws.caller.paginate("pricing:GetProducts", send, |reply| {
        (Some(reply.price_list().iter().filter_map(|product| rate(product)).collect()), reply.next_token)
    });
    rates.await
}

fn rate(product: &str) -> Option<(String, f64)> {
    let product: Value = serde_json::from_str(product).ok()?;
    let attributes = &product["product"]["attributes"];
    let offer = product["terms"]["OnDemand"].as_object()?.values().next()?;
    let dimension = offer["priceDimensions"].as_object()?.values().next()?;
    let dollars: f64 = dimension["pricePerUnit"]["USD"].as_str()?.parse().ok()?;
    let tier = attributes["group"].as_str().and_then(|it| it.strip_prefix("EBS IOPS Tier ")?.parse().ok());
    let (rate, dollars) = match dimension["unit"].as_str()?.to_lowercase().as_str() {
        "gb-mo" | "gb-month" => (VolumeRate::Size, dollars),
        "iops-mo" => (VolumeRate::Iops(tier.unwrap_or(1)), dollars),
        "gibps-mo" => (VolumeRate::Throughput, dollars / 1024.0),
        _ => return None,
    };
    Some((rate.key(attributes["volumeApiName"].as_str()?), dollars))
}
