//! Sets of bytes.

use std::ops::Range;

/// A set of offsets, as ranges in order that are not empty and do not touch.
#[derive(Default)]
pub struct Ranges {
    ranges: Vec<Range<u64>>,
}

impl Ranges {
    pub fn add(&mut self, range: Range<u64>) {
        if range.is_empty() {
            return;
        }
        let first = self.ranges.partition_point(|other| other.end < range.start);
        let end = self.ranges.partition_point(|other| other.start <= range.end);
        if first == end {
            return self.ranges.insert(first, range);
        }
        self.ranges[first] =
            range.start.min(self.ranges[first].start)..range.end.max(self.ranges[end - 1].end);
        self.ranges.drain(first + 1..end);
    }

    pub fn remove(&mut self, range: Range<u64>) {
        let met = self.positions(&range);
        if met.is_empty() {
            return;
        }
        let before = self.ranges[met.start].start..range.start;
        let after = range.end..self.ranges[met.end - 1].end;
        self.ranges.splice(met, [before, after].into_iter().filter(|rest| !rest.is_empty()));
    }

    /// Whether it has any of these offsets.
    #[inline]
    pub fn meets(&self, range: &Range<u64>) -> bool {
        !self.positions(range).is_empty()
    }

    /// Those of these offsets that it has.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let met = &self.ranges[self.positions(&range)];
        met.iter().map(move |other| other.start.max(range.start)..other.end.min(range.end))
    }

    /// From its lowest offset to its highest.
    pub fn hull(&self) -> Option<Range<u64>> {
        Some(self.ranges.first()?.start..self.ranges.last()?.end)
    }

    /// Where the ranges are that share an offset with this one.
    #[inline]
    fn positions(&self, range: &Range<u64>) -> Range<usize> {
        if range.is_empty() || self.ranges.is_empty() {
            return 0..0;
        }
        let first = self.ranges.partition_point(|other| other.end <= range.start);
        let end = self.ranges.partition_point(|other| other.start < range.end);
        first..end
    }
}
