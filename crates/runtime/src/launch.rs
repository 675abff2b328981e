//! How host code asks for a launch.

/// The bytes that each argument of a launch has to itself.
pub const SLOT_BYTES: usize = 64;
const SLOT_WORDS: usize = SLOT_BYTES / size_of::<u64>();

/// Host code launches kernel K by calling `wb.launch.K.` and any suffix.
const LAUNCH_PREFIX: &str = "wb.launch.";

/// Such a call passes the grid, block, cluster and dynamic shared bytes before the kernel's
/// arguments. A size that the launch does not give is zero.
pub const LAUNCH_SLOTS: usize = 10;

/// A launch that host code asks for.
pub struct Launch<'l> {
    /// The kernel's index among those of the program.
    pub kernel: usize,
    /// Its sizes.
    pub shape: Shape,
    /// One for each of the kernel's parameters.
    pub parameters: &'l [Slot],
}

/// One argument, at the start of its bytes.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Slot {
    /// The first word, which is all of a number or a pointer.
    pub word: u64,
    /// The rest of a wider value, such as a vector.
    rest: [u64; SLOT_WORDS - 1],
}

impl Slot {
    /// A slot that holds one word.
    pub fn new(word: u64) -> Self {
        Self { word, rest: [0; SLOT_WORDS - 1] }
    }

    /// A slot that starts with as many of these bytes as it has room for.
    pub fn of_bytes(bytes: &[u8]) -> Self {
        let [word, rest @ ..]: [u64; SLOT_WORDS] = std::array::from_fn(|index| {
            let byte = |offset| bytes.get(index * size_of::<u64>() + offset).copied().unwrap_or(0);
            u64::from_le_bytes(std::array::from_fn(byte))
        });
        Self { word, rest }
    }
}

/// The sizes of a launch along x, y and z, as host code gives them.
#[derive(Clone, Copy)]
pub struct Shape {
    /// In blocks.
    pub grid: [i64; 3],
    /// In threads.
    pub block: [i64; 3],
    /// In blocks.
    pub cluster: Option<[i64; 3]>,
    /// For each block.
    pub dynamic_shared_bytes: u32,
}

impl Shape {
    /// Reads the slots that come before a kernel's arguments.
    #[inline]
    pub fn read(slots: &[Slot; LAUNCH_SLOTS]) -> Self {
        let [grid_x, grid_y, grid_z, block_x, block_y, block_z, cluster @ .., dynamic_shared_bytes] =
            slots.each_ref().map(|slot| slot.word as i64);
        Self {
            grid: [grid_x, grid_y, grid_z],
            block: [block_x, block_y, block_z],
            cluster: (cluster != [0; 3]).then_some(cluster),
            dynamic_shared_bytes: dynamic_shared_bytes as u32,
        }
    }
}

/// The function that stands for a launch of the kernel at this index. Launches differ in their
/// types, so each has a `serial` number of its own.
pub fn launch_symbol(kernel: usize, serial: usize) -> String {
    format!("{LAUNCH_PREFIX}{kernel}.{serial}")
}

/// Whether a function stands for a launch.
pub fn is_launch_symbol(name: &str) -> bool {
    name.starts_with(LAUNCH_PREFIX)
}

/// The index of the kernel in a [`launch_symbol`].
pub fn launched_kernel(name: &str) -> Option<usize> {
    let numbers = name.strip_prefix(LAUNCH_PREFIX)?;
    numbers.split('.').next()?.parse().ok()
}
