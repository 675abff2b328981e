//! The builder layer: programs against Rust's own results, and mistakes against their messages.

mod mistakes;
mod numbers;
mod programs;

use libtest_mimic::Trial;

pub fn tests() -> Vec<Trial> {
    [programs::tests(), numbers::tests(), mistakes::tests()].into_iter().flatten().collect()
}
