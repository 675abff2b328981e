//! Functions that are compiled once, by [`Runner::compile`](crate::run::Runner::compile), and called
//! any number of times: on slices, on earlier results, or on any memory of the host or a GPU.
//!
//! ```
//! use warpbound::{Target, call::Argument, run::Runner};
//!
//! let source = "
//!   func.func @add(%x: tensor<2x2xf32>, %y: tensor<2x2xf32>) -> tensor<2x2xf32> {
//!     %sum = linalg.add ins(%x, %y : tensor<2x2xf32>, tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
//!     return %sum : tensor<2x2xf32>
//!   }";
//! let context = warpbound::context();
//! let add = Runner::new(Target::new("sm_90")?).compile(&warpbound::parse(&context, source, "add.mlir")?)?;
//!
//! let x = Argument::from(&[1.0f32, 2.0, 3.0, 4.0][..]).shaped(&[2, 2])?;
//! // SAFETY: the arguments are slices, and the simulator checks the program.
//! let returned = unsafe { add.call(&[x.clone(), x]) }?;
//! assert_eq!(returned.results[0].to_array()?.to_vec(), Some(vec![2.0f32, 4.0, 6.0, 8.0]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use warpbound_call::{Argument, Buffer, Error, ErrorKind, Function, Memory, Returned, Value, View};
