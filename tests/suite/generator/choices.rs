//! The decisions behind a nest. Zero is always the simplest, so fewer and smaller ones give a
//! smaller nest, and any list at all gives a valid one.

use std::ops::Range;

pub struct Choices {
    random: Option<fastrand::Rng>,
    replayed: std::vec::IntoIter<u64>,
    pub made: Vec<u64>,
    /// The choices behind each statement.
    pub statements: Vec<Range<usize>>,
}

impl Choices {
    pub fn seeded(seed: u64) -> Self {
        Self { random: Some(fastrand::Rng::with_seed(seed)), ..Self::replay(Vec::new()) }
    }

    pub fn replay(choices: Vec<u64>) -> Self {
        Self { random: None, replayed: choices.into_iter(), made: Vec::new(), statements: Vec::new() }
    }

    fn draw(&mut self, count: u64, sample: impl FnOnce(&mut fastrand::Rng) -> u64) -> u64 {
        let choice = match &mut self.random {
            Some(random) => sample(random),
            None => self.replayed.next().unwrap_or(0) % count,
        };
        self.made.push(choice);
        choice
    }

    /// A number from `first` to `last`.
    pub fn between(&mut self, first: i64, last: i64) -> i64 {
        let count = last.abs_diff(first) + 1;
        first + self.draw(count, |random| random.u64(..count)) as i64
    }

    pub fn chance(&mut self, percent: u64) -> bool {
        self.draw(2, |random| (random.u64(..100) < percent).into()) == 1
    }

    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.between(0, options.len() as i64 - 1) as usize].clone()
    }

    /// An option of weight zero is never drawn; a replay that asks for one gets the first.
    pub fn weighted<T: Copy>(&mut self, options: &[(u64, T)]) -> T {
        let index = self.draw(options.len() as u64, |random| {
            let mut rest = random.u64(..options.iter().map(|option| option.0).sum::<u64>());
            options
                .iter()
                .take_while(|option| rest.checked_sub(option.0).map(|left| rest = left).is_some())
                .count() as u64
        });
        Some(options[index as usize]).filter(|option| option.0 > 0).unwrap_or(options[0]).1
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for index in 0..items.len().saturating_sub(1) {
            items.swap(index, self.between(index as i64, items.len() as i64 - 1) as usize);
        }
    }
}
