//! Where AMD's back end puts the static variables of a kernel in shared memory.
//!
//! It first aligns each for the widest access that could cover it, so 12 bytes get an alignment of 16.
//! Then it takes, each time, the variable that needs the least padding; of those the most aligned, and
//! of those the largest. So variables of 12, 12 and 4 bytes start at 0, 16 and 12.

use std::{cmp::Reverse, collections::BTreeMap};

/// A variable in shared memory.
#[derive(Clone, Copy, Debug)]
pub struct SharedVariable {
    /// Its size.
    pub bytes: u64,
    /// What it declares, in bytes.
    pub alignment: u64,
}

/// Variables in one piece of memory.
#[derive(Clone, Debug)]
pub struct SharedLayout {
    /// Where each starts.
    pub offsets: Vec<u64>,
    /// Where the last ends, or `u64::MAX` if that is beyond it.
    pub bytes: u64,
    /// What the start of the piece needs.
    pub alignment: u64,
}

impl SharedLayout {
    /// The layout that AMD's back end chooses.
    pub fn on_amd(variables: &[SharedVariable]) -> Self {
        // The positions of the variables that have no place yet, by alignment. The next to take is last.
        let mut waiting = BTreeMap::<u64, Vec<usize>>::new();
        for (position, variable) in variables.iter().enumerate().rev() {
            let for_access = variable.bytes.min(crate::WIDEST_ACCESS).next_power_of_two();
            waiting.entry(variable.alignment.max(for_access)).or_default().push(position);
        }
        for queue in waiting.values_mut() {
            queue.sort_by_key(|&position| variables[position].bytes);
        }

        let alignment = waiting.keys().copied().max().unwrap_or(1);
        let mut layout = Self { offsets: vec![0; variables.len()], bytes: 0, alignment };
        loop {
            let start_for = |alignment| layout.bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
            let queues = waiting.iter_mut().filter(|(_, queue)| !queue.is_empty());
            let best = queues.min_by_key(|&(&alignment, _)| (start_for(alignment), Reverse(alignment)));
            let Some((&alignment, queue)) = best else { return layout };
            let start = start_for(alignment);
            if let Some(position) = queue.pop() {
                layout.offsets[position] = start;
                layout.bytes = start.saturating_add(variables[position].bytes);
            }
        }
    }
}
