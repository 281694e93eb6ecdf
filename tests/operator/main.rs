//! The operator's commands, through the binary. Each test runs on the fake broker and, with `--ignored`, on real
//! Kafka, and both must print the same.

/// Makes a test on each kind of cluster from each function that takes a [`world::World`].
macro_rules! on_both {
    ($($test:ident),* $(,)?) => {
        mod fake {
            $(#[test] fn $test() { super::$test(&crate::world::World::fake(stringify!($test))) })*
        }
        mod real {
            $(#[test] #[ignore = "needs KAFKA_HOME"] fn $test() {
                super::$test(&crate::world::World::real(stringify!($test)))
            })*
        }
    };
}

mod clients;
mod faults;
mod groups;
mod kafka;
mod promotion;
mod replay;
mod reset;
mod verify;
mod world;
