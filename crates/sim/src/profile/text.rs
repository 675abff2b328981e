//! A profile as text.

use super::{AccessProfile, KernelProfile, LineProfile, MemoryKind, Profile, Waste, WorstLine};
use std::fmt::{self, Display, Formatter};

/// The headings of the columns about a line, and then of those about one of its accesses.
const LINE_HEADINGS: [&str; 4] = ["line", "instructions", "idle", "divergent"];
const ACCESS_HEADINGS: [&str; 6] = ["access", "bytes", "requests", "sectors", "passes", "fewest"];
/// The one column that holds words, and so is flush left.
const WORDS_COLUMN: usize = LINE_HEADINGS.len();

type Row = Vec<String>;

impl Display for Profile {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.kernels.is_empty() {
            return writeln!(f, "profile: no kernel was launched");
        }
        let Self { warp_size, sector_bytes, banks, .. } = self;
        writeln!(f, "profile: warps of {warp_size} lanes, sectors of {sector_bytes} bytes, {banks} banks")?;
        for kernel in &self.kernels {
            self.write_kernel(f, kernel)?;
        }
        match self.worst() {
            Some(worst) => self.write_worst(f, worst),
            None => writeln!(f, "no line wastes a sector, a pass or a lane"),
        }
    }
}

impl Profile {
    fn write_kernel(&self, f: &mut Formatter<'_>, kernel: &KernelProfile) -> fmt::Result {
        let file = main_file(kernel);
        let place = file.map(|file| format!(" ({file})")).unwrap_or_default();
        let launches = counted(kernel.launches, "launch", "launches");
        writeln!(f, "kernel {}{place}: {launches}, {}", kernel.name, counted(kernel.warps, "warp", "warps"))?;

        let mut rows = vec![LINE_HEADINGS.iter().chain(&ACCESS_HEADINGS).map(ToString::to_string).collect()];
        for line in &kernel.lines {
            let mut start = self.line_cells(label(line, file), line);
            if line.accesses.is_empty() {
                rows.push(start.clone());
            }
            for access in &line.accesses {
                rows.push([start, access_cells(access)].concat());
                start = vec![String::new(); LINE_HEADINGS.len()];
            }
        }
        rows.push(self.total_row(kernel));
        write_table(f, &rows)
    }

    fn line_cells(&self, label: String, line: &LineProfile) -> Row {
        let divergent = match line.branches {
            0 => String::new(),
            branches => format!("{} of {branches}", line.divergent_branches),
        };
        vec![label, line.instructions.to_string(), self.idle_share(line), divergent]
    }

    fn total_row(&self, kernel: &KernelProfile) -> Row {
        let mut all = LineProfile::default();
        for line in &kernel.lines {
            all.instructions += line.instructions;
            all.idle_lanes += line.idle_lanes;
            all.branches += line.branches;
            all.divergent_branches += line.divergent_branches;
            all.accesses.extend(&line.accesses);
        }
        let requests: u64 = all.accesses.iter().map(|access| access.requests).sum();
        let transfers = |waste| all.accesses_prone_to(waste).map(|access| access.transfers).sum::<u64>();
        let counts = [requests, transfers(Waste::Uncoalesced), transfers(Waste::BankConflicts)];

        let mut row = self.line_cells("all".into(), &all);
        let no_access_and_no_width = [String::new(), String::new()];
        row.extend(no_access_and_no_width);
        row.extend(counts.map(|count| count.to_string()));
        row
    }

    /// Rounded up, so that only a line with no idle lane has 0%.
    fn idle_share(&self, line: &LineProfile) -> String {
        let lanes = line.instructions * u64::from(self.warp_size);
        format!("{}%", (100 * line.idle_lanes).div_ceil(lanes.max(1)))
    }

    fn write_worst(&self, f: &mut Formatter<'_>, worst: WorstLine<'_>) -> fmt::Result {
        let WorstLine { kernel, line, waste } = worst;
        write!(f, "worst line: {} in {}: {waste}, ", label(line, None), kernel.name)?;
        let taken: u64 = line.accesses_prone_to(waste).map(|access| access.transfers).sum();
        let fewest: u64 = line.accesses_prone_to(waste).map(|access| access.fewest_transfers).sum();
        match waste {
            Waste::Uncoalesced => writeln!(f, "{taken} sectors where {fewest} would do"),
            Waste::BankConflicts => writeln!(f, "{taken} passes where {fewest} would do"),
            Waste::IdleLanes => writeln!(f, "{} of all", self.idle_share(line)),
        }
    }
}

/// The file of a kernel's busiest line.
fn main_file(kernel: &KernelProfile) -> Option<&str> {
    let located = kernel.lines.iter().filter(|line| line.position.is_some());
    let busiest = located.max_by_key(|line| line.instructions)?;
    Some(&busiest.position.as_ref()?.file)
}

/// A line's number, and its file unless that is `known_file`.
fn label(line: &LineProfile, known_file: Option<&str>) -> String {
    match &line.position {
        Some(position) if known_file == Some(&position.file) => position.line.to_string(),
        Some(position) => format!("{}:{}", position.file, position.line),
        None => "unknown".into(),
    }
}

fn access_cells(access: &AccessProfile) -> Row {
    let (sectors, passes) = match access.memory {
        MemoryKind::Global | MemoryKind::Private => (access.transfers.to_string(), String::new()),
        MemoryKind::Shared => (String::new(), access.transfers.to_string()),
    };
    vec![
        format!("{} {}", access.memory, access.kind),
        access.width.to_string(),
        access.requests.to_string(),
        sectors,
        passes,
        access.fewest_transfers.to_string(),
    ]
}

/// The first row must have every column.
fn write_table(f: &mut Formatter<'_>, rows: &[Row]) -> fmt::Result {
    let width_of = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(String::len).max();
    let widths: Vec<_> = (0..rows[0].len()).filter_map(width_of).collect();
    for row in rows {
        let mut text = String::new();
        for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
            let padded =
                if column == WORDS_COLUMN { format!("  {cell:width$}") } else { format!("  {cell:>width$}") };
            text.push_str(&padded);
        }
        writeln!(f, "{}", text.trim_end())?;
    }
    Ok(())
}

fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}
