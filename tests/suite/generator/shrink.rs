//! Makes a failing nest small, by dropping and lowering the choices behind it.

use super::{Choices, Nest};
use std::time::Instant;

/// The smallest nest found by `deadline` that `fails` as this one does.
pub fn shrink(mut best: Nest, deadline: Instant, mut fails: impl FnMut(&Nest) -> bool) -> Nest {
    let mut attempt = |best: &mut Nest, edit: &dyn Fn(&mut Vec<u64>)| {
        if Instant::now() > deadline {
            return false;
        }
        let mut choices = best.choices.clone();
        edit(&mut choices);
        let nest = Nest::generate(Choices::replay(choices));
        let is_smaller =
            (nest.source.lines().count(), &nest.choices) < (best.source.lines().count(), &best.choices);
        let is_better = is_smaller
            && ((nest.text(), nest.block, nest.grid) == (best.text(), best.block, best.grid) || fails(&nest));
        if is_better {
            *best = nest;
        }
        is_better
    };
    loop {
        let before = best.choices.clone();
        let mut next = 0;
        while let Some(statement) = best.statements.get(next).cloned() {
            let inner = best
                .statements
                .iter()
                .filter(|inner| inner.start > statement.start && inner.end <= statement.end);
            let inner: Vec<_> = inner.take(3).cloned().collect();
            let shrank = attempt(&mut best, &|choices| drop(choices.drain(statement.clone())))
                || inner.into_iter().any(|inner| {
                    attempt(&mut best, &|choices| {
                        let kept = choices[inner.clone()].to_vec();
                        choices.splice(statement.clone(), kept);
                    })
                });
            next += usize::from(!shrank);
        }
        let mut next = 0;
        while let Some(&choice) = best.choices.get(next) {
            // A simpler choice often needs fewer of those that follow it.
            let zeroed = choice > 0
                && (0..4).any(|dropped| {
                    attempt(&mut best, &|choices| {
                        choices.splice(next..choices.len().min(next + 1 + dropped), [0]);
                    })
                });
            let halved = !zeroed && choice > 1 && attempt(&mut best, &|choices| choices[next] /= 2);
            next += usize::from(!halved);
        }
        if best.choices == before {
            return best;
        }
    }
}
