//! An explanation as text.

use super::{Explanation, Kernel, Loop};
use crate::manifest::Formula;
use std::fmt::{self, Display};

/// Names come from the input, and must not steer a terminal.
pub fn plain(text: &str) -> String {
    text.chars()
        .flat_map(|c| {
            if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
                c.escape_default().collect()
            } else {
                vec![c]
            }
        })
        .collect()
}

/// A place without its file, which the kernel's heading names.
pub fn line(location: &Option<String>) -> String {
    location
        .as_ref()
        .and_then(|place| place.rsplit(':').nth(1))
        .map_or("unknown line".into(), |line| format!("line {line}"))
}

pub fn shape<T: Display>(sizes: impl IntoIterator<Item = T>) -> String {
    sizes.into_iter().map(|size| size.to_string()).collect::<Vec<_>>().join(" x ")
}

impl Loop {
    pub(super) fn summary(&self) -> String {
        let counts =
            shape(self.counts.iter().map(|count| count.map_or("run-time".into(), |count| count.to_string())));
        let (at_most, at_least) =
            if self.counts.contains(&None) { ("up to ", "at the largest counts, ") } else { ("", "") };
        let mut text = format!(
            "{counts} iterations on {at_most}{} of the {}'s {} {}s",
            self.active_units, self.within, self.available_units, self.unit
        );
        for (applies, more) in [
            (self.strides, ", striding".into()),
            (self.is_narrowed, ", one warp of each".into()),
            (
                self.within != "grid" || self.idle_threads > 0,
                format!("; {at_least}{} threads idle", self.idle_threads),
            ),
        ] {
            text += if applies { &more } else { "" };
        }
        text
    }
}

fn section(f: &mut fmt::Formatter<'_>, title: &str, lines: impl Iterator<Item = String>) -> fmt::Result {
    let lines: Vec<_> = lines.collect();
    writeln!(f, "  {title}{}", if lines.is_empty() && !title.contains(':') { ": none" } else { "" })?;
    lines.iter().try_for_each(|line| writeln!(f, "    {}", plain(line)))
}

impl Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "kernel {} ({})",
            plain(&self.name),
            plain(self.location.as_deref().unwrap_or("unknown place"))
        )?;
        writeln!(f, "  grid {}: {}", shape(self.grid.iter().map(Formula::as_factor)), self.grid_reason)?;
        writeln!(f, "  block {}: {}", shape(self.block.iter().map(Formula::as_factor)), self.block_reason)?;
        section(
            f,
            "ids",
            self.ids.iter().map(|id| format!("{}: {} to {}, from {}", id.name, id.min, id.max, id.source)),
        )?;
        section(
            f,
            "loops",
            self.loops.iter().map(|found| format!("{}: {}", line(&found.location), found.summary())),
        )?;
        let barriers = self.barriers.iter().map(|found| {
            format!(
                "{} barrier from {} to {}: {}",
                found.scope,
                line(&found.from),
                line(&found.to),
                found.dependence
            )
        });
        section(f, "barriers placed", barriers)?;
        let buffers = self.shared_buffers.iter().map(|found| {
            let what = if found.holds_results { "results" } else { "buffer" };
            format!(
                "{}: {what} of {} bytes for each {}, {} in all",
                line(&found.location),
                found.bytes,
                found.unit,
                found.bytes * found.copies
            )
        });
        section(f, &format!("shared memory: {} bytes", self.shared_bytes), buffers)?;
        section(
            f,
            "64-bit index math",
            self.wide_math
                .iter()
                .map(|wide| format!("{}: {}: {}", line(&wide.location), wide.op, wide.reason)),
        )
    }
}

impl Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, {} lanes a warp", self.chip, self.warp_size)?;
        self.kernels.iter().try_for_each(|kernel| write!(f, "\n{kernel}"))
    }
}
