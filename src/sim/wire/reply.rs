//! The envelope around a result or an error, in each service's protocol.

use ciborium::Value;
use serde_json::json;

use super::{Answer, Refusal, Request, Service, Xml};

pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Vec<u8>,
}

impl Reply {
    pub fn new(request: &Request, answer: Answer) -> Reply {
        let content_type = match request.service {
            Service::Batch => "application/json",
            Service::CloudWatch => "application/cbor",
            Service::CloudTrail | Service::Pricing => "application/x-amz-json-1.1",
            _ => "text/xml;charset=UTF-8",
        };
        let mut headers =
            vec![("content-type", content_type.to_owned()), ("x-amzn-requestid", request.id.clone())];
        if request.service == Service::CloudWatch {
            headers.push(("smithy-protocol", "rpc-v2-cbor".to_owned()));
        }
        if request.service == Service::S3 {
            headers.push(("date", request.time.strftime("%a, %d %b %Y %T GMT").to_string()));
        }
        headers.append(&mut request.reply_headers.borrow_mut());
        let (status, body) = match answer {
            Ok(body) => (200, body),
            Err(refusal) => {
                if request.service == Service::CloudWatch {
                    let error = format!("{};{}", refusal.code, error_type(&refusal));
                    headers.push(("x-amzn-query-error", error));
                } else if request.service == Service::Batch {
                    headers.push(("x-amzn-errortype", refusal.code.clone()));
                }
                (refusal.status, error_body(request, &refusal))
            }
        };
        Reply { status, headers, body }
    }

    pub fn web_page(status: u16) -> Reply {
        let body = "<!DOCTYPE html>\n<html><head><title>Gateway</title></head><body><p>Please wait.</p></body></html>\n";
        Reply { status, headers: vec![("content-type", "text/html".to_owned())], body: body.into() }
    }

    /// Truncates the body, by one byte at least.
    pub fn cut(mut self, thousandths: u16) -> Reply {
        self.body.truncate(self.body.len() * usize::from(thousandths.min(999)) / 1000);
        self
    }

    pub fn emptied(mut self) -> Reply {
        let text = String::from_utf8_lossy(&self.body);
        let end_tag = text.rsplit_once("</").map(|(_, end)| end).unwrap_or_default();
        self.body = format!("<{end_tag}</{end_tag}").into();
        self
    }

    pub fn into_http<B: From<Vec<u8>>>(self) -> hyper::http::Result<hyper::Response<B>> {
        let mut response = hyper::Response::builder().status(self.status);
        for (name, value) in self.headers {
            response = response.header(name, value);
        }
        response.body(self.body.into())
    }
}

/// A result from one of the query services other than EC2.
pub fn query_body(request: &Request, result: impl FnOnce(&mut Xml)) -> Vec<u8> {
    let mut xml = Xml::default();
    xml.element(&format!("{}Response", request.action), |xml| {
        xml.element(&format!("{}Result", request.action), result);
        xml.element("ResponseMetadata", |xml| xml.text("RequestId", &request.id));
    });
    xml.into_bytes()
}

pub fn cbor_map<const N: usize>(members: [(&str, Value); N]) -> Value {
    Value::Map(members.map(|(name, value)| (name.into(), value)).into())
}

pub fn cbor_body(document: &Value) -> Answer {
    let mut body = Vec::new();
    ciborium::into_writer(document, &mut body).map_err(Refusal::internal)?;
    Ok(body)
}

fn error_body(request: &Request, refusal: &Refusal) -> Vec<u8> {
    let (code, message) = (refusal.code.as_str(), refusal.message.as_str());
    let describe = |xml: &mut Xml| {
        xml.text("Code", code);
        xml.text("Message", message);
    };
    let mut xml = Xml::default();
    match request.service {
        Service::CloudWatch => {
            let error = cbor_map([("__type", code.into()), ("message", message.into())]);
            return cbor_body(&error).unwrap_or_default();
        }
        Service::Batch => return json!({ "message": message }).to_string().into_bytes(),
        Service::CloudTrail | Service::Pricing => {
            return json!({ "__type": code, "Message": message }).to_string().into_bytes();
        }
        Service::S3 => xml.element("Error", describe),
        Service::Ec2 => xml.element("Response", |xml| {
            xml.element("Errors", |xml| xml.element("Error", describe));
            xml.text("RequestID", &request.id);
        }),
        _ => xml.element("ErrorResponse", |xml| {
            xml.element("Error", |xml| {
                xml.text("Type", error_type(refusal));
                describe(xml);
            });
            xml.text("RequestId", &request.id);
        }),
    }
    xml.into_bytes()
}

fn error_type(refusal: &Refusal) -> &'static str {
    if refusal.status < 500 { "Sender" } else { "Receiver" }
}
