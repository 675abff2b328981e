//! Draws which thread runs which iteration.

use super::{
    Explanation,
    text::{line, plain, shape},
};
use warpbound_plan::{Axis, Layout, Mapping, Source};

const CELL: [usize; 2] = [26, 18];
const COLUMNS: u64 = 32;
const MOST_CELLS: u64 = 1024;
const MOST_KERNELS: usize = 16;
const MARGIN: usize = 16;
/// Light enough for black text, and told apart with any colour vision.
const COLOURS: [&str; 8] =
    ["#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33", "#cccccc"];

/// The first iterations of a loop, with the fastest dimension along each row.
#[derive(Clone, Debug, PartialEq, Eq, Default)]
pub struct Picture {
    /// For each, the first thread of its unit, and whether that unit has run another before.
    cells: Vec<(u64, bool)>,
    columns: u64,
    is_cut: bool,
}

impl Picture {
    pub fn of(mapping: &Mapping, layout: &Layout, block: [u64; 3]) -> Self {
        // A count with no useful bound is drawn as two turns.
        let available = |d: usize| {
            layout.axes.iter().find(|axis| axis.dims.contains(&d)).map_or(1, |axis| axis.available)
        };
        let count = |d: usize| {
            mapping.dims[d].1.constant().unwrap_or(mapping.dims[d].1.max.min(2 * available(d))).max(1)
        };
        let order = mapping.order();
        let total = order.iter().fold(1u64, |all, &d| all.saturating_mul(count(d)));
        let cell = |mut number: u64| {
            let mut positions = vec![0; order.len()];
            order.iter().for_each(|&d| (positions[d], number) = (number % count(d), number / count(d)));
            let on_axis = |axis: &Axis| {
                let iteration =
                    axis.dims.iter().rev().fold(0u64, |all, &d| all.saturating_mul(count(d)) + positions[d]);
                let masked = axis
                    .mask
                    .and_then(|mask| (0..64).filter(|bit| mask >> bit & 1 == 1).nth(iteration as usize));
                let stride: u64 =
                    if let Source::Hardware(d) = axis.source { block[..d].iter().product() } else { 1 };
                (
                    masked.unwrap_or(iteration % axis.available) * axis.width * stride,
                    iteration >= axis.available,
                )
            };
            layout.axes.iter().map(on_axis).fold((0, false), |all, part| (all.0 + part.0, all.1 || part.1))
        };
        let columns = order.first().map_or(1, |&d| count(d)).min(COLUMNS);
        let shown = total.min(MOST_CELLS).min(columns * COLUMNS);
        Self { cells: (0..shown).map(cell).collect(), columns, is_cut: shown < total }
    }
}

fn text(x: usize, y: usize, class: &str, content: &str) -> String {
    let escaped = plain(content).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    format!("<text x=\"{x}\" y=\"{y}\" class=\"{class}\">{escaped}</text>\n")
}

pub fn draw(explanation: &Explanation) -> String {
    let (mut body, mut y) = (String::new(), 0);
    let write_line = |body: &mut String, y: &mut usize, gap: usize, class: &str, content: &str| {
        *y += gap;
        *body += &text(MARGIN, *y, class, content);
    };
    for kernel in explanation.kernels.iter().take(MOST_KERNELS) {
        write_line(
            &mut body,
            &mut y,
            30,
            "title",
            &format!(
                "{} on {}: grid {}, block {}",
                kernel.name,
                explanation.chip,
                shape(&kernel.grid),
                shape(&kernel.block)
            ),
        );
        for found in &kernel.loops {
            let picture = &found.picture;
            write_line(
                &mut body,
                &mut y,
                22,
                "note",
                &format!(
                    "{}: {}{}",
                    line(&found.location),
                    found.summary(),
                    if picture.is_cut { " (the first are drawn)" } else { "" }
                ),
            );
            for (i, &(thread, is_later)) in picture.cells.iter().enumerate() {
                let (left, top) = (
                    MARGIN + i % picture.columns as usize * CELL[0],
                    y + 8 + i / picture.columns as usize * CELL[1],
                );
                let colour = COLOURS[(thread / u64::from(explanation.warp_size)) as usize % COLOURS.len()];
                let faded = if is_later { " fill-opacity=\"0.45\"" } else { "" };
                body += &format!(
                    "<rect x=\"{left}\" y=\"{top}\" width=\"{}\" height=\"{}\" fill=\"{colour}\"{faded}/>",
                    CELL[0] - 1,
                    CELL[1] - 1
                );
                body += &text(left + CELL[0] / 2, top + 12, "cell", &thread.to_string());
            }
            y += if picture.cells.is_empty() {
                0
            } else {
                8 + picture.cells.len().div_ceil(picture.columns as usize) * CELL[1]
            };
        }
        if kernel.loops.is_empty() {
            write_line(&mut body, &mut y, 22, "note", "no mapped loops");
        }
    }
    if let Some(more @ 1..) = explanation.kernels.len().checked_sub(MOST_KERNELS) {
        write_line(&mut body, &mut y, 30, "title", &format!("and {more} more kernels"));
    }
    write_line(
        &mut body,
        &mut y,
        24,
        "key",
        "A cell is an iteration, with the first thread that runs it. Colours are warps; pale cells are later turns.",
    );
    let (width, height) = (2 * MARGIN + COLUMNS as usize * CELL[0], y + MARGIN);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\">\n\
         <style>.title{{font-size:15px;font-weight:bold}} .note{{font-size:13px}} .key{{font-size:12px;fill:#555}} .cell{{font-size:9px;text-anchor:middle}}</style>\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n{body}</svg>\n"
    )
}
