//! Id builders: the arithmetic from hardware ids to a loop's counters, for the built-in units and
//! for your own.
//!
//! ```
//! use warpbound::melior::{Context, dialect::arith, ir::{attribute::IntegerAttribute, *}};
//! use warpbound::{Error, ids::{Axis, IdOp}, units::{IdBuilder, Ids, distribute}};
//!
//! /// Gives each pair of threads of a block of 64 one iteration.
//! struct Pairs;
//!
//! impl IdBuilder for Pairs {
//!     fn build<'c, 'b>(&self, context: &'c Context, block: &'b Block<'c>, at: Location<'c>, counts: &[u64]) -> Result<Ids<'c, 'b>, Error> {
//!         let value = |op| block.append_operation(op).result(0).map(Value::from);
//!         let constant = |n| value(arith::constant(context, IntegerAttribute::new(Type::index(context), n).into(), at));
//!         let pair = value(arith::divui(value(IdOp::thread_id(Axis::X).build(context, at)?)?, constant(2)?, at))?;
//!         let has_work = value(arith::cmpi(context, arith::CmpiPredicate::Ult, pair, constant(counts[0] as i64)?, at))?;
//!         Ok(Ids::new(vec![pair], vec![counts[0]], vec![32]).with_predicate(has_work))
//!     }
//! }
//!
//! let context = warpbound::context();
//! let mut module = warpbound::parse(&context, "
//!     func.func @f(%m: memref<20xi32>, %added: i32) {
//!       %one = arith.constant 1 : index
//!       %threads = arith.constant 64 : index
//!       gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
//!                  threads(%tx, %ty, %tz) in (%sx = %threads, %sy = %one, %sz = %one) {
//!         scf.forall (%i) in (20) {
//!           memref.atomic_rmw addi %added, %m[%i] : (i32, memref<20xi32>) -> i32
//!         } {my.pairs}
//!         gpu.terminator
//!       }
//!       return
//!     }", "f.mlir")?;
//! assert_eq!(distribute(&context, &mut module, "my.pairs", &Pairs)?, 1);
//!
//! let runner = warpbound::run::Runner::new(warpbound::Target::new("sm_90")?).arguments(["=0", "1"]);
//! assert_eq!(runner.run(&module)?.arguments[0].to_vec(), Some(vec![2; 20]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod builder;
mod built_in;
mod distribute;

pub use builder::{IdBuilder, Ids};
pub use built_in::UnitIds;
pub use distribute::distribute;
