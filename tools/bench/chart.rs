//! A bar chart of instruction counts.

// In pixels.
const LABELS_WIDTH: usize = 130;
const PANEL_WIDTH: usize = 330;
const LONGEST_BAR: usize = 280;
const HEADER_HEIGHT: usize = 64;
const ROW_HEIGHT: usize = 34;
const BAR_HEIGHT: usize = 12;
const PADDING: usize = 4;
/// From the top of a bar to the baseline of its count, and from that of a chip's name to the rows.
const TEXT_OFFSET: usize = 10;

const STOCK_COLOUR: &str = "#aaa";
const OUR_COLOUR: &str = "#1f6fb5";

/// One kernel's instructions on one chip.
#[derive(Clone, Copy)]
pub struct Counts {
    pub stock: f64,
    pub ours: f64,
}

/// One kernel.
pub struct Row<'k> {
    pub name: &'k str,
    /// For each chip.
    pub counts: Vec<Counts>,
}

/// A panel for each chip, all to one scale.
pub fn draw(chips: &[&str], rows: &[Row<'_>]) -> String {
    let all_counts = rows.iter().flat_map(|row| &row.counts);
    let most = all_counts.map(|counts| counts.stock.max(counts.ours)).fold(1.0, f64::max);
    let scale = LONGEST_BAR as f64 / most;
    let top_of = |row: usize| HEADER_HEIGHT + ROW_HEIGHT * row;

    let mut svg = header(LABELS_WIDTH + PANEL_WIDTH * chips.len(), top_of(rows.len()) + PADDING);
    for (panel, chip) in chips.iter().enumerate() {
        let left = LABELS_WIDTH + PANEL_WIDTH * panel;
        let baseline = HEADER_HEIGHT - TEXT_OFFSET;
        svg += &format!("<text x=\"{left}\" y=\"{baseline}\" font-weight=\"bold\">{chip}</text>\n");
        for (position, row) in rows.iter().enumerate() {
            let Counts { stock, ours } = row.counts[panel];
            svg += &bar(left, top_of(position), stock, scale, STOCK_COLOUR);
            svg += &bar(left, top_of(position) + BAR_HEIGHT + 1, ours, scale, OUR_COLOUR);
        }
    }
    for (position, row) in rows.iter().enumerate() {
        let baseline = top_of(position) + ROW_HEIGHT / 2;
        svg += &format!("<text x=\"10\" y=\"{baseline}\">{}</text>\n", row.name);
    }
    svg + "</svg>\n"
}

fn header(width: usize, height: usize) -> String {
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
         font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n\
         <text x=\"10\" y=\"22\" font-size=\"15\">Machine instructions of \
         <tspan fill=\"#777\">stock MLIR 22</tspan> and \
         <tspan fill=\"{OUR_COLOUR}\" font-weight=\"bold\">Warpbound</tspan> (fewer is better)</text>\n"
    )
}

fn bar(left: usize, top: usize, count: f64, scale: f64, colour: &str) -> String {
    let length = (count * scale) as usize;
    let label_left = left + length + PADDING;
    let baseline = top + TEXT_OFFSET;
    format!(
        "<rect x=\"{left}\" y=\"{top}\" width=\"{length}\" height=\"{BAR_HEIGHT}\" fill=\"{colour}\"/>\
         <text x=\"{label_left}\" y=\"{baseline}\">{count}</text>\n"
    )
}
