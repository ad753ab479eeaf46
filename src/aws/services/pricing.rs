//! On-demand list prices from the Price List API.

use std::collections::BTreeMap;

use aws_sdk_pricing::types::{Filter, FilterType};
use serde_json::Value;

use super::ReadClients;
use crate::kinds::instance::Platform;
use crate::model::AwsError;

/// GovCloud, and the partitions that are cut off like it, have no endpoint that knows their credentials.
pub fn is_available(region: &str) -> bool {
    !["us-gov-", "us-iso", "eu-iso", "eusc-"].iter().any(|prefix| region.starts_with(prefix))
}

/// Dollars an hour for one type, or for all.
pub async fn prices(
    aws: &ReadClients,
    platform: &Platform,
    name: Option<&str>,
) -> Result<BTreeMap<String, f64>, AwsError> {
    if !is_available(&aws.scope.region) {
        return Err(AwsError::local(format!("refit has no price list for {}", aws.scope.region)));
    }
    let tenancy = match platform.tenancy.as_str() {
        "dedicated" => "Dedicated",
        "host" => "Host",
        _ => "Shared",
    };
    let terms = [
        ("regionCode", &*aws.scope.region),
        ("operation", &platform.operation),
        ("tenancy", tenancy),
        ("capacitystatus", "Used"),
        ("marketoption", "OnDemand"),
    ];
    let terms = terms.into_iter().chain(name.map(|name| ("instanceType", name)));
    let filters = terms.filter_map(|(field, value)| {
        Filter::builder().r#type(FilterType::TermMatch).field(field).value(value).build().ok()
    });
    let client = if name.is_some() { &aws.quick_pricing } else { &aws.pricing };
    let request =
        client.get_products().service_code("AmazonEC2").set_filters(Some(filters.collect())).max_results(100);
    let send = |token| request.clone().set_next_token(token).send();
    let rates = aws.caller.paginate("pricing:GetProducts", send, |reply| {
        (Some(reply.price_list().iter().filter_map(|product| rate(product)).collect()), reply.next_token)
    });
    Ok(rates.await?.into_iter().collect())
}

fn rate(product: &str) -> Option<(String, f64)> {
    let product: Value = serde_json::from_str(product).ok()?;
    let name = product["product"]["attributes"]["instanceType"].as_str()?;
    let offers = product["terms"]["OnDemand"].as_object()?.values();
    let dimensions =
        offers.filter_map(|offer| offer["priceDimensions"].as_object()).flat_map(|all| all.values());
    let mut rates =
        dimensions.filter_map(|dimension| dimension["pricePerUnit"]["USD"].as_str()?.parse::<f64>().ok());
    // On a Dedicated Host the rate is zero, since the host is billed instead.
    Some((name.to_owned(), rates.find(|rate| *rate > 0.0)?))
}
