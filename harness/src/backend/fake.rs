//! Brokers inside this process.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::{Backend, Brokers, Pace};
use crate::Result;
use crate::scenario::{Scenario, Side};

/// The `fakebroker` crate. It needs nothing installed, and a cluster starts in a millisecond.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fake;

impl Backend for Fake {
    fn name(&self) -> &'static str {
        "fake"
    }

    fn pace(&self) -> Pace {
        Pace {
            lease: Duration::from_secs(1),
            request_timeout: Duration::from_secs(2),
            step_timeout: Duration::from_secs(60),
            concurrency: 24,
        }
    }

    fn cannot_run(&self, _: &Scenario) -> Option<String> {
        Some("the fake broker is not built yet".into())
    }

    fn provide<'a>(
        &'a self,
        _: &'a Scenario,
        _: Side,
        _: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Box<dyn Brokers>>> {
        Box::pin(async { Err("the fake broker is not built yet".into()) })
    }
}
