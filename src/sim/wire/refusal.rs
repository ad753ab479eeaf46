//! An error from AWS, and each service's wording of the ones that all of them have.

use std::fmt::Display;

use super::{Request, Service};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub status: u16,
    pub code: String,
    pub message: String,
}

pub fn refuse_if(condition: bool, code: &str, message: impl Display) -> Result<(), Refusal> {
    if condition { Err(Refusal::new(code, message)) } else { Ok(()) }
}

impl Refusal {
    pub fn new(code: &str, message: impl Display) -> Refusal {
        Refusal::with_status(400, code, message)
    }

    pub fn with_status(status: u16, code: &str, message: impl Display) -> Refusal {
        Refusal { status, code: code.to_owned(), message: message.to_string() }
    }

    pub fn internal(cause: impl Display) -> Refusal {
        Refusal::with_status(500, "InternalError", cause)
    }

    pub fn unknown_action(request: &Request) -> Refusal {
        let message = format!("The action {} is not valid for this web service.", request.action);
        Refusal::new("InvalidAction", message)
    }

    pub fn missing_parameter(service: Service, name: &str) -> Refusal {
        let message = format!("The request must contain the parameter {name}");
        match service {
            Service::Ec2 | Service::CloudWatch => Refusal::new("MissingParameter", message),
            _ => Refusal::invalid_value(service, message),
        }
    }

    pub fn invalid_value(service: Service, message: impl Display) -> Refusal {
        let code = match service {
            Service::Batch => "ClientException",
            Service::Ec2 => "InvalidParameterValue",
            Service::CloudTrail | Service::Pricing => "InvalidParameterException",
            _ => "ValidationError",
        };
        Refusal::new(code, message)
    }

    pub fn denied(request: &Request, caller: &str) -> Refusal {
        let action = format!("{}:{}", request.service, request.action);
        let reason = format!(
            "User: {caller} is not authorized to perform: {action} \
             because no identity-based policy allows the {action} action"
        );
        match request.service {
            Service::Ec2 => {
                let message = format!("You are not authorized to perform this operation. {reason}");
                Refusal::with_status(403, "UnauthorizedOperation", message)
            }
            Service::Batch => Refusal::with_status(403, "AccessDeniedException", reason),
            Service::CloudTrail | Service::Pricing => Refusal::new("AccessDeniedException", reason),
            _ => Refusal::with_status(403, "AccessDenied", reason),
        }
    }

    pub fn throttled(service: Service) -> Refusal {
        match service {
            Service::Ec2 => Refusal::with_status(503, "RequestLimitExceeded", "Request limit exceeded."),
            Service::Batch => Refusal::with_status(429, "TooManyRequestsException", "Too Many Requests"),
            Service::S3 => Refusal::with_status(503, "SlowDown", "Please reduce your request rate."),
            Service::CloudTrail | Service::Pricing => Refusal::new("ThrottlingException", "Rate exceeded"),
            _ => Refusal::new("Throttling", "Rate exceeded"),
        }
    }

    pub fn expired(service: Service) -> Refusal {
        let message = "The security token included in the request is expired";
        match service {
            Service::Ec2 => Refusal::new("RequestExpired", "Request has expired."),
            Service::Batch => Refusal::with_status(403, "ExpiredTokenException", message),
            Service::CloudTrail | Service::Pricing => Refusal::new("ExpiredTokenException", message),
            _ => Refusal::with_status(403, "ExpiredToken", message),
        }
    }
}
