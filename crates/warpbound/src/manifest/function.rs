//! What a host function does, as steps that a launcher can take.

use super::Formula;
use serde::{Deserialize, Serialize};

/// One function of the host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Function {
    /// Its name in the source.
    pub name: String,
    /// The MLIR type of each parameter.
    pub parameters: Vec<String>,
    /// All memory that its steps use. They name a buffer by its position here.
    pub buffers: Vec<Buffer>,
    /// What it does, in order.
    pub steps: Vec<Step>,
    /// What it returns.
    pub results: Vec<Operand>,
}

/// A piece of memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Buffer {
    /// Where it comes from.
    #[serde(flatten)]
    pub origin: Origin,
    /// Its MLIR type.
    #[serde(rename = "type")]
    pub mlir_type: String,
    /// Its size. That of an argument is unknown unless its type is row-major.
    pub bytes: Formula,
    /// What its address must be a multiple of.
    pub alignment: u64,
    /// Whether the function may read it.
    pub is_read: bool,
    /// Whether the function may write it, perhaps only in part.
    pub is_written: bool,
}

/// Where a [`Buffer`] comes from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Origin {
    /// The caller's memref.
    Argument {
        /// Its position among the function's parameters.
        index: usize,
    },
    /// A [`Step::Allocate`] makes it, and it is not needed once the function has ended.
    Temporary,
    /// A [`Step::Allocate`] makes it, and the function returns it.
    Result,
    /// A `memref.global`: all functions and calls share one buffer of this name.
    Global {
        /// Its name.
        name: String,
        /// What it holds at first, repeated until it is full. `None` if the module does not say.
        contents: Option<Bytes>,
    },
}

/// Little-endian data. In JSON it is a string of two hexadecimal digits for each byte.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bytes(#[serde(with = "hex")] pub Vec<u8>);

/// A value that a step takes, or that a function returns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Operand {
    /// A memref.
    View(View),
    /// An integer; or an argument or a loaded value of another type, to be passed on as it is.
    Scalar {
        /// Its value.
        value: Formula,
    },
    /// A constant that is no integer.
    Constant {
        /// Its value.
        contents: Bytes,
    },
    /// The address of a `CUtensorMap` in device memory.
    TensorMap(Box<TensorMap>),
    /// Something that only running the host code can tell.
    Unknown,
}

/// A memref. Its element `(i, j)` lies `offset + i * strides[0] + j * strides[1]` elements past its pointer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct View {
    /// A position in [`Function::buffers`].
    pub buffer: usize,
    /// How many bytes its pointer lies past the buffer's.
    pub shift: Formula,
    /// The size of an element.
    pub element_bytes: u64,
    /// Of its first element.
    pub offset: Formula,
    /// Of each dimension.
    pub sizes: Vec<Formula>,
    /// Along each dimension.
    pub strides: Vec<Formula>,
    /// Whether the step may read through it.
    pub is_read: bool,
    /// Whether the step may write through it.
    pub is_written: bool,
}

/// What to make a tensor map of, with `cuTensorMapEncodeTiled`. The numbers are those of the driver's enums.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TensorMap {
    /// The tensor. The driver takes its dimensions, and those of the box, in the opposite order.
    pub tensor: View,
    /// The size of a tile along each of its dimensions.
    pub box_sizes: Vec<Formula>,
    /// A `CUtensorMapDataType`.
    pub data_type: u32,
    /// A `CUtensorMapInterleave`.
    pub interleave: u32,
    /// A `CUtensorMapSwizzle`.
    pub swizzle: u32,
    /// A `CUtensorMapL2promotion`.
    pub l2_promotion: u32,
    /// A `CUtensorMapFloatOOBfill`.
    pub fill: u32,
}

/// One thing that a function does. Each step sees all that the earlier ones have written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Step {
    /// Makes a temporary or a result, whose contents are undefined.
    Allocate {
        /// A position in [`Function::buffers`].
        buffer: usize,
    },
    /// Ends a buffer's life.
    Free {
        /// A position in [`Function::buffers`].
        buffer: usize,
    },
    /// Launches a kernel.
    Launch(Box<Dispatch>),
    /// Copies each element of one view to another of the same sizes.
    Copy {
        /// The source.
        from: Box<View>,
        /// The destination.
        to: Box<View>,
    },
    /// Gives each element of a view one value.
    Fill {
        /// The view.
        to: Box<View>,
        /// The value.
        value: Box<Operand>,
    },
    /// Reads one element, which [`Formula::Loaded`] then stands for.
    Load {
        /// A view of no dimensions.
        from: Box<View>,
        /// Tells it from the function's other loads.
        slot: usize,
    },
    /// Stops with an error if a condition is 0.
    Assert {
        /// The condition.
        condition: Formula,
        /// What to say.
        message: String,
    },
    /// Takes one of two lists of steps.
    If {
        /// 0 or 1.
        condition: Formula,
        /// For 1.
        then: Vec<Step>,
        /// For 0.
        otherwise: Vec<Step>,
    },
    /// Repeats steps while its [`Formula::Counter`] is less than `end`.
    For {
        /// The counter's first value.
        start: Formula,
        /// Its bound.
        end: Formula,
        /// What each turn adds to it.
        step: Formula,
        /// One turn.
        body: Vec<Step>,
    },
    /// Takes the steps of another function.
    Call {
        /// Its [`Function::name`].
        function: String,
        /// One for each of its parameters.
        arguments: Vec<Operand>,
    },
    /// Host code that no step describes. A launcher that gets here cannot go on.
    Host {
        /// The name of the op.
        op: String,
        /// Its line in the source.
        line: Option<u32>,
    },
}

/// What a [`Step::Launch`] launches, and how.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Dispatch {
    /// A position in [`Manifest::kernels`](super::Manifest::kernels).
    pub kernel: usize,
    /// Blocks along x, y and z.
    pub grid: [Formula; 3],
    /// Threads along x, y and z.
    pub block: [Formula; 3],
    /// Blocks of a cluster, if the launch has clusters.
    pub cluster: Option<[Formula; 3]>,
    /// Bytes of dynamic shared memory, with the kernel's arena.
    pub dynamic_shared_bytes: Formula,
    /// One for each of the kernel's arguments.
    pub arguments: Vec<Operand>,
}
