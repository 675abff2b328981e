//! How values pass between compiled code and the code that runs it.

/// The bytes that each argument of a launch, or of the entry, has to itself.
pub const SLOT_BYTES: usize = 64;
const SLOT_WORDS: usize = SLOT_BYTES / size_of::<u64>();

/// Host code launches kernel K by calling `wb.launch.K.` and any suffix.
const LAUNCH_PREFIX: &str = "wb.launch.";

/// Such a call passes the grid, block, cluster and dynamic shared bytes before the kernel's
/// arguments. A size that the launch does not give is zero.
pub const LAUNCH_SLOTS: usize = 10;

/// Compiled code that takes its arguments from slots, and leaves its results in them.
pub type Thunk = unsafe extern "C" fn(*mut Slot);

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

/// How many values a memref is passed as: two pointers and an offset, then a size and a stride for
/// each dimension.
pub fn descriptor_fields(rank: usize) -> usize {
    3 + 2 * rank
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

/// The name under which the initial contents of the global at an index of the tables are loaded.
pub fn global_symbol(index: usize) -> String {
    format!("wb.global.{index}")
}
