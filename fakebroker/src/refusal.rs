//! A Kafka error code with the message that goes beside it.

use kafka_protocol::ResponseError;
use kafka_protocol::protocol::StrBytes;

/// Why a request, or one part of it, was not carried out.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Refusal {
    pub error: ResponseError,
    pub message: Option<String>,
}

pub(crate) type Verdict<T = ()> = Result<T, Refusal>;

pub(crate) fn refuse<T>(error: ResponseError, message: impl Into<String>) -> Verdict<T> {
    Err(Refusal::new(error, message))
}

impl Refusal {
    pub fn new(error: ResponseError, message: impl Into<String>) -> Self {
        Self { error, message: Some(message.into()) }
    }
}

impl From<ResponseError> for Refusal {
    fn from(error: ResponseError) -> Self {
        Self { error, message: None }
    }
}

/// Fills the `error_code` and `error_message` fields that most responses have.
pub(crate) trait Outcome {
    fn code(&self) -> i16;

    fn message(&self) -> Option<StrBytes> {
        None
    }
}

impl Outcome for Refusal {
    fn code(&self) -> i16 {
        self.error.code()
    }

    fn message(&self) -> Option<StrBytes> {
        self.message.clone().map(StrBytes::from_string)
    }
}

impl Outcome for ResponseError {
    fn code(&self) -> i16 {
        ResponseError::code(self)
    }
}

impl<T, E: Outcome> Outcome for Result<T, E> {
    fn code(&self) -> i16 {
        self.as_ref().err().map_or(0, E::code)
    }

    fn message(&self) -> Option<StrBytes> {
        self.as_ref().err().and_then(E::message)
    }
}
