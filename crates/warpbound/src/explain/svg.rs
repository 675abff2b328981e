//! An explanation as a drawing.

use super::{
    Explanation, Kernel,
    picture::{MOST_ALONG_SIDE, Picture},
    text::{line, plain, shape},
};

const MOST_KERNELS: usize = 16;

// In pixels.
const MARGIN: usize = 16;
const CELL_WIDTH: usize = 26;
const CELL_HEIGHT: usize = 18;
const CELL_BASELINE: usize = 12;
const BETWEEN_CELLS: usize = 1;
const ABOVE_PICTURE: usize = 8;

/// Light enough for black text, and told apart with any colour vision.
const COLOURS: [&str; 8] =
    ["#77aadd", "#ee8866", "#eedd88", "#ffaabb", "#99ddff", "#44bb99", "#bbcc33", "#cccccc"];

const STYLES: &str = ".title{font-size:15px;font-weight:bold} .note{font-size:13px} \
                      .key{font-size:12px;fill:#555} .cell{font-size:9px;text-anchor:middle}";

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
        let width = 2 * MARGIN + MOST_ALONG_SIDE as usize * CELL_WIDTH;
        let height = bottom + MARGIN;
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\">\n\
             <style>{STYLES}</style>\n\
             <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n{elements}</svg>\n"
        )
    }
}
