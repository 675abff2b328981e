//! Whether linear constraints can all hold, over the integers.
//!
//! Equalities are solved exactly. Inequalities go through Fourier-Motzkin elimination, and each is
//! tightened to the integers on the way. So "no" is a proof, and "maybe" is the answer whenever only
//! fractions would do, a number overflows or there are too many constraints.

/// Elimination can square the number of constraints. Past this many, the answer is "maybe".
const MOST_ROWS: usize = 512;

/// A constant plus a multiple of each unknown.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    /// Missing ones are zero.
    pub factors: Vec<i64>,
    pub constant: i64,
}

/// Constraints on some unknowns.
#[derive(Clone, Debug, Default)]
pub(crate) struct System {
    pub zeros: Vec<Row>,
    pub naturals: Vec<Row>,
}

/// Why solving ends early.
enum Stop {
    Contradiction,
    TooHard,
}

impl System {
    /// False only if there is no solution.
    pub fn may_hold(mut self) -> bool {
        let unknowns = self.rows().map(|row| row.factors.len()).max().unwrap_or(0);
        self.rows().for_each(|row| row.factors.resize(unknowns, 0));
        !matches!(self.solve(unknowns), Err(Stop::Contradiction))
    }

    fn rows(&mut self) -> impl Iterator<Item = &mut Row> {
        self.zeros.iter_mut().chain(&mut self.naturals)
    }

    fn solve(&mut self, unknowns: usize) -> Result<(), Stop> {
        while let Some(equality) = self.zeros.pop() {
            self.substitute(equality)?;
        }
        loop {
            self.tighten()?;
            let count = |unknown: usize, sign: i64| {
                self.naturals.iter().filter(|row| row.factors[unknown].signum() == sign).count()
            };
            let present = (0..unknowns).filter(|&unknown| count(unknown, 0) < self.naturals.len());
            match present.min_by_key(|&unknown| count(unknown, 1) * count(unknown, -1)) {
                Some(unknown) => self.eliminate(unknown)?,
                None => return Ok(()),
            }
        }
    }

    /// Uses an equality to remove one unknown. While none has a factor of 1 or -1, Euclid's algorithm
    /// changes the unknowns for others that have the same integer solutions, and smaller factors.
    fn substitute(&mut self, mut equality: Row) -> Result<(), Stop> {
        let divisor = equality.common_divisor()?;
        if divisor == 0 {
            return if equality.constant == 0 { Ok(()) } else { Err(Stop::Contradiction) };
        }
        if equality.constant % divisor != 0 {
            return Err(Stop::Contradiction);
        }
        equality.divide(divisor);

        let present = (0..equality.factors.len()).filter(|&unknown| equality.factors[unknown] != 0);
        let smallest = present.min_by_key(|&unknown| equality.factors[unknown].abs()).ok_or(Stop::TooHard)?;
        let pivot = equality.factors[smallest];
        if pivot.abs() == 1 {
            for row in self.rows().filter(|row| row.factors[smallest] != 0) {
                let times = checked(row.factors[smallest].checked_mul(-pivot))?;
                *row = row.combined(1, &equality, times)?;
            }
            return Ok(());
        }

        let mut quotients: Vec<_> = equality.factors.iter().map(|factor| factor / pivot).collect();
        quotients[smallest] = 0;
        self.zeros.push(equality);
        for row in self.rows() {
            let of_smallest = row.factors[smallest];
            for (factor, &quotient) in row.factors.iter_mut().zip(&quotients) {
                *factor = checked(factor.checked_sub(checked(of_smallest.checked_mul(quotient))?))?;
            }
        }
        Ok(())
    }

    /// Rounds each inequality, as `2x - 1 >= 0` to `x - 1 >= 0`, and drops those that say nothing new.
    fn tighten(&mut self) -> Result<(), Stop> {
        let mut kept = Vec::with_capacity(self.naturals.len());
        for mut row in self.naturals.drain(..) {
            match row.common_divisor()? {
                0 if row.constant < 0 => return Err(Stop::Contradiction),
                0 => {}
                divisor => {
                    row.divide(divisor);
                    kept.push(row);
                }
            }
        }
        // Of those with the same factors, the one with the least constant comes first.
        kept.sort_unstable();
        kept.dedup_by(|later, earlier| later.factors == earlier.factors);
        self.naturals = kept;
        Ok(())
    }

    /// An unknown has a value only if each of its lower bounds is at most each upper one.
    fn eliminate(&mut self, unknown: usize) -> Result<(), Stop> {
        let (others, bounds): (Vec<_>, Vec<_>) =
            self.naturals.drain(..).partition(|row| row.factors[unknown] == 0);
        let (lowers, uppers): (Vec<_>, Vec<_>) = bounds.into_iter().partition(|row| row.factors[unknown] > 0);
        if others.len() + lowers.len() * uppers.len() > MOST_ROWS {
            return Err(Stop::TooHard);
        }
        self.naturals = others;
        for lower in &lowers {
            for upper in &uppers {
                self.naturals.push(lower.combined(-upper.factors[unknown], upper, lower.factors[unknown])?);
            }
        }
        Ok(())
    }
}

impl Row {
    /// Of its factors; zero if they all are.
    fn common_divisor(&self) -> Result<i64, Stop> {
        let mut divisor = 0;
        for factor in &self.factors {
            let mut other = checked(factor.checked_abs())?;
            while other != 0 {
                (divisor, other) = (other, divisor % other);
            }
        }
        Ok(divisor)
    }

    /// Rounds the constant down.
    fn divide(&mut self, divisor: i64) {
        if divisor > 1 {
            self.factors.iter_mut().for_each(|factor| *factor /= divisor);
            self.constant = self.constant.div_euclid(divisor);
        }
    }

    /// `self * own_times + other * other_times`.
    fn combined(&self, own_times: i64, other: &Self, other_times: i64) -> Result<Self, Stop> {
        let mix =
            |own: i64, other: i64| own.checked_mul(own_times)?.checked_add(other.checked_mul(other_times)?);
        let factors = self.factors.iter().zip(&other.factors).map(|(&own, &other)| mix(own, other));
        Ok(Self {
            factors: checked(factors.collect())?,
            constant: checked(mix(self.constant, other.constant))?,
        })
    }
}

fn checked<T>(result: Option<T>) -> Result<T, Stop> {
    result.ok_or(Stop::TooHard)
}
