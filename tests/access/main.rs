//! Connecting, `check`, settings, access, routing, import, export and the runbook, through the command line.
//!
//! Most tests run twice: on the fake, and with `--ignored` on two real clusters that they share.

/// Runs `async fn $name(Pair)` as `$name::fake` and `$name::real`.
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
            async fn fake() {
                super::$name(crate::Pair::fake().await).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
            #[ignore = "needs KAFKA_HOME"]
            async fn real() {
                super::$name(crate::Pair::real().await).await;
            }
        }
    )*};
}

mod certificates;
mod checking;
mod connecting;
mod files;
mod pair;
mod permissions;
mod real;
mod routing;
mod runbook;
mod settings;

use pair::Pair;
