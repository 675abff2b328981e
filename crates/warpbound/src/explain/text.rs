//! An explanation as text.

use super::{Barrier, Explanation, IdRange, Kernel, Loop, Product, SharedBuffer, SourceLoop, WideMath};
use crate::manifest::Formula;
use std::fmt::{self, Display, Formatter};

impl Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, {} lanes a warp", self.chip, self.warp_size)?;
        for kernel in &self.kernels {
            write!(f, "\n{kernel}")?;
        }
        super::fusion::write_sections(f, &self.buffers, &self.on_host)?;
        if !self.source_loops.is_empty() {
            writeln!(f, "\nloops of the source")?;
        }
        for SourceLoop { location, op, outcome, .. } in &self.source_loops {
            writeln!(f, "  {}", plain(&format!("{}: {op}: {outcome}", line(location))))?;
        }
        Ok(())
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let place = self.location.as_deref().unwrap_or("unknown place");
        writeln!(f, "kernel {} ({})", plain(&self.name), plain(place))?;
        if let Some(fusion) = &self.fusion {
            fusion.fmt(f)?;
        }
        writeln!(f, "  grid {}: {}", shape(self.grid.iter().map(Formula::as_factor)), self.grid_reason)?;
        writeln!(f, "  block {}: {}", shape(self.block.iter().map(Formula::as_factor)), self.block_reason)?;
        section(f, "ids", &self.ids, id_line)?;
        section(f, "loops", &self.loops, loop_line)?;
        if !self.products.is_empty() {
            section(f, "matrix products", &self.products, product_line)?;
        }
        section(f, "barriers placed", &self.barriers, barrier_line)?;
        writeln!(f, "  shared memory: {} bytes", self.shared_bytes)?;
        list(f, &self.shared_buffers, buffer_line)?;
        section(f, "64-bit index math", &self.wide_math, wide_math_line)
    }
}

fn section<T>(f: &mut Formatter<'_>, title: &str, items: &[T], describe: fn(&T) -> String) -> fmt::Result {
    if items.is_empty() {
        return writeln!(f, "  {title}: none");
    }
    writeln!(f, "  {title}")?;
    list(f, items, describe)
}

fn list<T>(f: &mut Formatter<'_>, items: &[T], describe: fn(&T) -> String) -> fmt::Result {
    for item in items {
        writeln!(f, "    {}", plain(&describe(item)))?;
    }
    Ok(())
}

fn id_line(IdRange { name, min, max, source }: &IdRange) -> String {
    format!("{name}: {min} to {max}, from {source}")
}

fn loop_line(mapped: &Loop) -> String {
    format!("{}: {}", line(&mapped.location), mapped.summary())
}

fn product_line(Product { location, op, sizes, outcome, .. }: &Product) -> String {
    format!("{}: {op} of {sizes}: {outcome}", line(location))
}

fn barrier_line(Barrier { scope, dependence, from, to }: &Barrier) -> String {
    format!("{scope} barrier from {} to {}: {dependence}", line(from), line(to))
}

fn buffer_line(buffer: &SharedBuffer) -> String {
    let SharedBuffer { location, unit, bytes, copies, .. } = buffer;
    let what = if buffer.holds_results { "results" } else { "buffer" };
    format!("{}: {what} of {bytes} bytes for each {unit}, {} in all", line(location), bytes * copies)
}

fn wide_math_line(WideMath { location, op, reason }: &WideMath) -> String {
    format!("{}: {op}: {reason}", line(location))
}

impl Loop {
    /// Such as `100 iterations on 100 of the block's 128 threads; 28 threads idle`.
    pub(super) fn summary(&self) -> String {
        let Self { active_units, within, available_units, unit, idle_threads, .. } = self;
        let is_dynamic = self.counts.contains(&None);
        let written = |count: &Option<u64>| count.map_or("run-time".into(), |count| count.to_string());
        let counts = shape(self.counts.iter().map(written));
        let up_to = if is_dynamic { "up to " } else { "" };
        let mut text = format!(
            "{counts} iterations on {up_to}{active_units} of the {within}'s {available_units} {unit}s"
        );
        if self.strides {
            text += ", striding";
        }
        if self.is_narrowed {
            text += ", one warp of each";
        }
        if !self.is_over_grid || self.idle_threads > 0 {
            let when = if is_dynamic { "at the largest counts, " } else { "" };
            text += &format!("; {when}{idle_threads} threads idle");
        }
        text
    }
}

/// Names come from the input, and must not steer a terminal or be illegal in XML.
pub fn plain(text: &str) -> String {
    let mut plain = String::new();
    for character in text.chars() {
        if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') {
            plain.extend(character.escape_default());
        } else {
            plain.push(character);
        }
    }
    plain
}

/// Only the line of a `file:line:column`, since the kernel's heading names the file.
pub fn line(location: &Option<String>) -> String {
    match location.as_ref().and_then(|place| place.rsplit(':').nth(1)) {
        Some(line) => format!("line {line}"),
        None => "unknown line".into(),
    }
}

/// Such as `4 x 1 x 1`.
pub fn shape<T: Display>(sizes: impl IntoIterator<Item = T>) -> String {
    let sizes: Vec<_> = sizes.into_iter().map(|size| size.to_string()).collect();
    sizes.join(" x ")
}
