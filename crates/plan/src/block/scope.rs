//! Which threads reach a piece of code, and whether cooperative code can run on them.

use super::plan::Team;
use crate::{layout::Layout, mapping::Unit};

/// The threads that reach a node.
#[derive(Clone, Copy)]
pub struct Scope {
    /// Those that run one iteration together.
    pub team: Team,
    /// Whether an enclosing warpgroup loop runs on each group's first warp alone.
    pub is_narrowed: bool,
    /// Inside a thread loop, how it is spread.
    pub thread_loop: Option<ThreadLoop>,
}

/// What a collective inside a thread loop needs to know of it.
#[derive(Clone, Copy)]
pub struct ThreadLoop {
    /// The unit whose threads it is spread over.
    parent: Unit,
    /// Whether they all run the same number of iterations.
    is_even: bool,
    /// Whether at least those of each warp do.
    keeps_warps_whole: bool,
}

impl Scope {
    /// The whole of a block with this many threads.
    pub fn of_block(threads: u64) -> Self {
        Self { team: Team { unit: Unit::Block, threads, copies: 1 }, is_narrowed: false, thread_loop: None }
    }

    /// The scope of an iteration of a loop that is laid out so within this one.
    pub fn enter(self, layout: &Layout, warp_size: u64, block_threads: u64) -> Self {
        let parent = self.team;
        let unit = layout.unit;
        let width = unit.width(warp_size);
        // Units are numbered through the whole block, so the copies go up to the last that works.
        let copies = if unit == Unit::Thread {
            block_threads
        } else if parent.unit == Unit::Block {
            layout.reach()
        } else {
            let units_in_a_parent = parent.unit.width(warp_size) / width;
            (parent.copies - 1) * units_in_a_parent + layout.reach()
        };
        let thread_loop = (unit == Unit::Thread).then(|| ThreadLoop {
            parent: parent.unit,
            is_even: layout.is_even(),
            keeps_warps_whole: layout.keeps_warps_whole(warp_size),
        });
        Self { team: Team { unit, threads: width, copies }, is_narrowed: self.is_narrowed, thread_loop }
    }

    /// The same warpgroup, with only its first warp at work.
    pub fn narrowed(self, warp_size: u64) -> Self {
        Self { team: Team { threads: warp_size, ..self.team }, is_narrowed: true, ..self }
    }

    /// Checks that cooperative code can run here. `collective` is the unit that it makes meet.
    pub fn check_cooperative(self, collective: Option<Unit>) -> Result<(), String> {
        if self.is_narrowed && self.team.unit == Unit::Warpgroup {
            return Err("this needs all threads of a warpgroup that also needs barriers, \
                which this target does not have for a warpgroup alone"
                .into());
        }
        let Some(needed) = collective else { return Ok(()) };
        // The threads of a thread loop can still meet as the unit that it is spread over.
        let unit = self.thread_loop.map_or(self.team.unit, |thread_loop| thread_loop.parent);
        if needed > unit {
            return Err(format!(
                "this needs all threads of a {needed}, but it is inside the iteration of one {unit}"
            ));
        }
        if self.thread_loop.is_some_and(|thread_loop| !thread_loop.keeps_together(needed)) {
            return Err(format!(
                "this needs all threads of a {needed}, but its loop leaves some idle \
                or gives them unequal numbers of iterations"
            ));
        }
        Ok(())
    }

    /// Whether a collective of `needed` is only legal here because of where the warps end.
    pub fn relies_on_warp_size(self, needed: Unit) -> bool {
        needed != Unit::Block && self.thread_loop.is_some_and(|thread_loop| !thread_loop.is_even)
    }
}

impl ThreadLoop {
    /// Whether all threads of each `unit` run the same number of iterations.
    fn keeps_together(self, unit: Unit) -> bool {
        self.is_even || (unit == Unit::Warp && self.keeps_warps_whole)
    }
}
