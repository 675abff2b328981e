//! An explanation as a drawing.

use super::{
    Explanation, Kernel,
    fusion::{Arrow, Flow},
    picture::{MOST_ALONG_SIDE, Picture},
    text::{line, plain, shape},
};

const MOST_KERNELS: usize = 16;
/// Of the picture of kernels and buffers.
const MOST_FLOW_KERNELS: usize = 200;

// In pixels.
const MARGIN: usize = 16;
const CELL_WIDTH: usize = 26;
const CELL_HEIGHT: usize = 18;
const CELL_BASELINE: usize = 12;
const BETWEEN_CELLS: usize = 1;
const ABOVE_PICTURE: usize = 8;
const BOX_HEIGHT: usize = 20;
const BOX_PITCH: usize = 26;
const BOX_BASELINE: usize = 14;
/// To the left of the boxes, for the arrows.
const GUTTER: usize = 90;
const WIDTH: usize = 2 * MARGIN + MOST_ALONG_SIDE as usize * CELL_WIDTH;

/// As many as fit in a box.
const MOST_BOX_CHARACTERS: usize = 115;
const ARROWHEAD: &str = r##"<marker id="head" markerWidth="6" markerHeight="6" refX="6" refY="3" orient="auto"><path d="M0 0L6 3L0 6z" fill="#555"/></marker>"##;

/// Light enough for black text, and told apart with any colour vision.
const COLOURS: [&str; 8] =
    ["#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33", "#cccccc"];

const STYLES: &str = ".title{font-size:15px;font-weight:bold} .note{font-size:13px} \
                      .box{font-size:11px} .key{font-size:12px;fill:#555} .cell{font-size:9px;text-anchor:middle}";

const LEGEND: &str = "A cell is an iteration, with the first thread that runs it. \
                      Colours are warps; pale cells are later turns.";

/// A kind of line of text.
struct Style {
    /// Its class in [`STYLES`].
    class: &'static str,
    height: usize,
}

const TITLE: Style = Style { class: "title", height: 30 };
const NOTE: Style = Style { class: "note", height: 22 };
const KEY: Style = Style { class: "key", height: 24 };

pub fn draw(explanation: &Explanation) -> String {
    let mut page = Page::default();
    let flow = Flow::of(explanation.kernels.iter().take(MOST_FLOW_KERNELS), &explanation.buffers);
    if !flow.boxes.is_empty() {
        let cut = if explanation.kernels.len() > MOST_FLOW_KERNELS { " (the first are drawn)" } else { "" };
        page.add_line(TITLE, &format!("Kernels, and the buffers between them{cut}"));
        page.add_flow(&flow);
    }
    for kernel in explanation.kernels.iter().take(MOST_KERNELS) {
        page.add_kernel(kernel, explanation);
    }
    let more = explanation.kernels.len().saturating_sub(MOST_KERNELS);
    if more > 0 {
        page.add_line(TITLE, &format!("and {more} more kernels"));
    }
    page.add_line(KEY, LEGEND);
    page.finish()
}

/// A drawing that grows downward.
#[derive(Default)]
struct Page {
    elements: String,
    /// How far down it is filled.
    bottom: usize,
}

impl Page {
    fn add_kernel(&mut self, kernel: &Kernel, explanation: &Explanation) {
        let grid = shape(&kernel.grid);
        let block = shape(&kernel.block);
        self.add_line(TITLE, &format!("{} on {}: grid {grid}, block {block}", kernel.name, explanation.chip));
        for mapped in &kernel.loops {
            let cut = if mapped.picture.is_cut { " (the first are drawn)" } else { "" };
            self.add_line(NOTE, &format!("{}: {}{cut}", line(&mapped.location), mapped.summary()));
            self.add_picture(&mapped.picture, explanation.warp_size.into());
        }
        if kernel.loops.is_empty() {
            self.add_line(NOTE, "no mapped loops");
        }
    }

    fn add_flow(&mut self, flow: &Flow) {
        let left = MARGIN + GUTTER;
        let first = self.bottom + ABOVE_PICTURE;
        let top_of = |position: usize| first + position * BOX_PITCH;
        for (position, item) in flow.boxes.iter().enumerate() {
            let (colour, rounding) =
                if item.is_kernel { (COLOURS[0], 0) } else { (COLOURS[2], BOX_HEIGHT / 2) };
            let (top, width) =
                (top_of(position), if item.is_kernel { WIDTH - MARGIN - left } else { WIDTH / 2 });
            self.elements += &format!(
                r#"<rect x="{left}" y="{top}" width="{width}" height="{BOX_HEIGHT}" rx="{rounding}" fill="{colour}"/>"#
            );
            let text: String = item.text.chars().take(MOST_BOX_CHARACTERS).collect();
            self.add_text(left + BOX_HEIGHT / 2, top + BOX_BASELINE, "box", &text);
        }
        self.elements += ARROWHEAD;
        for &Arrow { from, to } in &flow.arrows {
            // An arrow leaves the lower half of a box, and enters the upper half. A longer one bends further out.
            let (start, end) = (top_of(from) + 3 * BOX_HEIGHT / 4, top_of(to) + BOX_HEIGHT / 3);
            let bend = left - (BOX_HEIGHT + (to - from) * ABOVE_PICTURE).min(left);
            self.elements += &format!(
                r##"<path d="M{left} {start}C{bend} {start} {bend} {end} {left} {end}" fill="none" stroke="#555" marker-end="url(#head)"/>"##
            );
        }
        self.bottom = top_of(flow.boxes.len());
    }

    fn add_picture(&mut self, picture: &Picture, warp_size: u64) {
        if picture.cells.is_empty() {
            return;
        }
        let width = CELL_WIDTH - BETWEEN_CELLS;
        let height = CELL_HEIGHT - BETWEEN_CELLS;
        self.bottom += ABOVE_PICTURE;
        for row in picture.cells.chunks(picture.columns) {
            let top = self.bottom;
            for (column, cell) in row.iter().enumerate() {
                let left = MARGIN + column * CELL_WIDTH;
                let warp = (cell.thread / warp_size) as usize;
                let colour = COLOURS[warp % COLOURS.len()];
                let faded = if cell.is_later_turn { r#" fill-opacity="0.45""# } else { "" };
                self.elements += &format!(
                    r#"<rect x="{left}" y="{top}" width="{width}" height="{height}" fill="{colour}"{faded}/>"#
                );
                self.add_text(left + CELL_WIDTH / 2, top + CELL_BASELINE, "cell", &cell.thread.to_string());
            }
            self.bottom += CELL_HEIGHT;
        }
    }

    fn add_line(&mut self, style: Style, content: &str) {
        self.bottom += style.height;
        self.add_text(MARGIN, self.bottom, style.class, content);
    }

    fn add_text(&mut self, x: usize, y: usize, class: &str, content: &str) {
        let escaped = plain(content).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        self.elements += &format!("<text x=\"{x}\" y=\"{y}\" class=\"{class}\">{escaped}</text>\n");
    }

    fn finish(self) -> String {
        let Self { elements, bottom } = self;
        let width = WIDTH;
        let height = bottom + MARGIN;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\">\n\
             <style>{STYLES}</style>\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n{elements}</svg>\n"
        )
    }
}
