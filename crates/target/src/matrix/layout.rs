//! Which element of a matrix each lane holds in each position of its vector.
//!
//! A lane's number is written in digits, and so is the position in its vector. Each digit takes steps
//! along one axis, so a row or column is a part from the lane plus a constant part from the position.

/// A direction in an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// From one of an instruction's independent matrices to the next.
    Block,
    /// From one row to the next.
    Row,
    /// From one column to the next.
    Column,
}

/// What it means for a digit to grow by one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// It goes this far along an axis.
    Along(Axis, u32),
    /// It stays: each value of the digit must hold the same element.
    Copy,
    /// It leaves the matrix: only the digit 0 holds an element.
    Padding,
}

/// One digit of a lane's number or of a position in a lane's vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digit {
    /// How many values it has: a power of two.
    pub count: u32,
    /// What each does.
    pub step: Step,
}

impl Digit {
    /// Chooses among `count` rows that are `stride` apart.
    pub fn rows(count: u32, stride: u32) -> Self {
        Self { count, step: Step::Along(Axis::Row, stride) }
    }

    /// Chooses among `count` columns that are `stride` apart.
    pub fn columns(count: u32, stride: u32) -> Self {
        Self { count, step: Step::Along(Axis::Column, stride) }
    }

    /// Chooses among `count` blocks.
    pub fn blocks(count: u32) -> Self {
        Self { count, step: Step::Along(Axis::Block, 1) }
    }

    /// Chooses among `count` copies.
    pub fn copies(count: u32) -> Self {
        Self { count, step: Step::Copy }
    }

    /// Chooses among one place that is used and `count - 1` that are not.
    pub fn padding(count: u32) -> Self {
        Self { count, step: Step::Padding }
    }
}

/// Of a number `x`: `x / divisor % count * stride`. All three are powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "the formula names them")]
pub struct Term {
    pub divisor: u32,
    pub count: u32,
    pub stride: u32,
}

/// Where an element is in an operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "one for each axis")]
pub struct Place {
    pub block: u32,
    pub row: u32,
    pub column: u32,
}

/// How a warp holds an operand.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Layout {
    lane: Vec<Digit>,
    element: Vec<Digit>,
}

impl Layout {
    /// From the digits of a lane's number and of a position in its vector, each from the lowest.
    pub fn new(lane: &[Digit], element: &[Digit]) -> Self {
        let telling = |digits: &[Digit]| digits.iter().copied().filter(|digit| digit.count > 1).collect();
        Self { lane: telling(lane), element: telling(element) }
    }

    /// The digits of a lane's number, from the lowest.
    pub fn lane_digits(&self) -> &[Digit] {
        &self.lane
    }

    /// The digits of a position in a lane's vector, from the lowest.
    pub fn element_digits(&self) -> &[Digit] {
        &self.element
    }

    /// The size of the warp.
    pub fn lanes(&self) -> u32 {
        self.lane.iter().map(|digit| digit.count).product()
    }

    /// The length of each lane's vector, with its copies and padding.
    pub fn elements(&self) -> u32 {
        self.element.iter().map(|digit| digit.count).product()
    }

    /// What a lane holds at a position of its vector; `None` for padding.
    pub fn place(&self, lane: u32, element: u32) -> Option<Place> {
        let mut place = Place::default();
        for (digits, mut number) in [(&self.lane, lane), (&self.element, element)] {
            for digit in digits {
                let value = number % digit.count;
                number /= digit.count;
                match digit.step {
                    Step::Along(Axis::Block, stride) => place.block += value * stride,
                    Step::Along(Axis::Row, stride) => place.row += value * stride,
                    Step::Along(Axis::Column, stride) => place.column += value * stride,
                    Step::Padding if value != 0 => return None,
                    Step::Padding | Step::Copy => {}
                }
            }
        }
        Some(place)
    }

    /// What a lane's number adds along an axis: the sum of these. The rest is `place(0, element)`.
    pub fn lane_terms(&self, axis: Axis) -> Vec<Term> {
        let mut terms = Vec::new();
        let mut divisor = 1;
        for &Digit { count, step } in &self.lane {
            if let Step::Along(along, stride) = step
                && along == axis
            {
                terms.push(Term { divisor, count, stride });
            }
            divisor *= count;
        }
        terms
    }

    /// A lane's vector falls into runs of this many elements that follow each other along an axis.
    /// Each starts at a multiple of that length.
    pub fn run(&self, axis: Axis) -> u32 {
        let mut length = 1;
        for digit in &self.element {
            if digit.step != Step::Along(axis, length) {
                break;
            }
            length *= digit.count;
        }
        length
    }

    /// The same registers, read as the transposed matrix.
    pub fn transposed(&self) -> Self {
        let turn = |&digit: &Digit| match digit.step {
            Step::Along(Axis::Row, stride) => Digit::columns(digit.count, stride),
            Step::Along(Axis::Column, stride) => Digit::rows(digit.count, stride),
            _ => digit,
        };
        Self { lane: self.lane.iter().map(turn).collect(), element: self.element.iter().map(turn).collect() }
    }
}
