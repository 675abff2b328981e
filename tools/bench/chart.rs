//! A bar chart of instruction counts.

const LABELS: usize = 130;
const PANEL: usize = 330;
const ROW: usize = 34;
const TOP: usize = 64;

/// Each row has a name and, for each chip, stock's count and ours.
pub fn draw(chips: &[&str], rows: &[(&str, Vec<[f64; 2]>)]) -> String {
    let (width, height) = (LABELS + PANEL * chips.len(), TOP + ROW * rows.len() + 4);
    let scale = (PANEL - 50) as f64
        / rows.iter().flat_map(|row| row.1.iter().flatten()).fold(1.0, |most, &count| count.max(most));
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>\n\
         <text x=\"10\" y=\"22\" font-size=\"15\">Machine instructions of <tspan fill=\"#777\">stock MLIR 22</tspan> and \
         <tspan fill=\"#1f6fb5\" font-weight=\"bold\">Warpbound</tspan> (fewer is better)</text>\n"
    );
    for (panel, chip) in chips.iter().enumerate() {
        let left = LABELS + PANEL * panel;
        svg += &format!("<text x=\"{left}\" y=\"{}\" font-weight=\"bold\">{chip}</text>\n", TOP - 10);
        for (row, (_, counts)) in rows.iter().enumerate() {
            for (bar, (count, colour)) in counts[panel].iter().zip(["#aaa", "#1f6fb5"]).enumerate() {
                let (y, length) = (TOP + ROW * row + 13 * bar, (count * scale) as usize);
                svg += &format!(
                    "<rect x=\"{left}\" y=\"{y}\" width=\"{length}\" height=\"12\" fill=\"{colour}\"/><text x=\"{}\" y=\"{}\">{count}</text>\n",
                    left + length + 4,
                    y + 10
                );
            }
        }
    }
    for (row, (name, _)) in rows.iter().enumerate() {
        svg += &format!("<text x=\"10\" y=\"{}\">{name}</text>\n", TOP + ROW * row + 17);
    }
    svg + "</svg>\n"
}
