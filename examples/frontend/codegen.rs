//! Builds a loop nest for an expression. It says what is parallel; Warpbound does the rest.

use crate::syntax::Expression;
use anyhow::Result;
use warpbound::{
    forall::{Forall, Mapping, Place, Unit},
    melior::{
        Context,
        dialect::{arith, func, memref},
        ir::{
            Block, BlockLike, Location, Module, Operation, Region, RegionLike, Type, Value,
            attribute::{FloatAttribute, IntegerAttribute, StringAttribute, TypeAttribute},
            operation::OperationBuilder,
            r#type::{FunctionType, MemRefType},
        },
    },
};

const TILE: i64 = 256;
const DYNAMIC: i64 = i64::MIN;

/// Appends to one block.
#[derive(Clone, Copy)]
struct Code<'c, 'b> {
    context: &'c Context,
    block: &'b Block<'c>,
    at: Location<'c>,
}

impl<'c, 'b> Code<'c, 'b> {
    fn value(self, op: Operation<'c>) -> Result<Value<'c, 'b>> {
        Ok(self.block.append_operation(op).result(0)?.into())
    }

    fn index(self, value: i64) -> Result<Value<'c, 'b>> {
        self.value(arith::constant(
            self.context,
            IntegerAttribute::new(Type::index(self.context), value).into(),
            self.at,
        ))
    }

    /// One element of an expression. Shifted reads stay within `0..=last`.
    fn element(
        self,
        expression: &Expression,
        arrays: &[Value<'c, '_>],
        i: Value<'c, '_>,
        last: Value<'c, '_>,
    ) -> Result<Value<'c, 'b>> {
        let (at, float) = (self.at, Type::float32(self.context));
        self.value(match expression {
            Expression::Number(number) => {
                arith::constant(self.context, FloatAttribute::new(self.context, float, *number).into(), at)
            }
            Expression::Array(array, 0) => memref::load(arrays[*array], &[i], at),
            Expression::Array(array, shift) => {
                let shifted = self.value(arith::addi(i, self.index(*shift)?, at))?;
                let clamped = self.value(arith::minsi(
                    self.value(arith::maxsi(shifted, self.index(0)?, at))?,
                    last,
                    at,
                ))?;
                memref::load(arrays[*array], &[clamped], at)
            }
            Expression::Apply(op, operands) => {
                let operands = operands
                    .iter()
                    .map(|operand| self.element(operand, arrays, i, last))
                    .collect::<Result<Vec<_>>>()?;
                OperationBuilder::new(op, at).add_operands(&operands).add_results(&[float]).build()?
            }
        })
    }
}

/// A function that takes `inputs` arrays and then the one to fill.
pub fn module<'c>(context: &'c Context, expression: &Expression, inputs: usize) -> Result<Module<'c>> {
    let at = Location::new(context, "expression", 1, 1);
    let types = vec![MemRefType::new(Type::float32(context), &[DYNAMIC], None, None).into(); inputs + 1];
    let block = Block::new(&types.iter().map(|&ty| (ty, at)).collect::<Vec<_>>());
    let arrays =
        (0..=inputs).map(|i| Ok(block.argument(i)?.into())).collect::<Result<Vec<Value<'_, '_>>>>()?;

    let host = Code { context, block: &block, at };
    let length = host.value(memref::dim(arrays[inputs], host.index(0)?, at))?;
    let tiles = host.value(arith::ceildivsi(length, host.index(TILE)?, at))?;
    let nest = Forall::new([tiles.into()]).mapped(Mapping::new(Unit::Block, [Place::X])?).build(
        context,
        at,
        |body, tile| {
            let code = Code { context, block: body, at };
            let start = code.value(arith::muli(tile[0], code.index(TILE)?, at))?;
            let last = code.value(arith::subi(length, code.index(1)?, at))?;
            // The last tile is short. The bound on this count sizes the block.
            let count =
                code.value(arith::minsi(code.value(arith::subi(length, start, at))?, code.index(TILE)?, at))?;
            let threads = Forall::new([count.into()]).mapped(Mapping::new(Unit::Thread, [Place::X])?);
            body.append_operation(threads.build(context, at, |body, thread| {
                let code = Code { context, block: body, at };
                let i = code.value(arith::addi(start, thread[0], at))?;
                body.append_operation(memref::store(
                    code.element(expression, &arrays, i, last)?,
                    arrays[inputs],
                    &[i],
                    at,
                ));
                anyhow::Ok(())
            })?);
            anyhow::Ok(())
        },
    )?;
    block.append_operation(nest);
    block.append_operation(func::r#return(&[], at));

    let (module, region) = (Module::new(at), Region::new());
    region.append_block(block);
    let signature = TypeAttribute::new(FunctionType::new(context, &types, &[]).into());
    module.body().append_operation(func::func(
        context,
        StringAttribute::new(context, "evaluate"),
        signature,
        region,
        &[],
        at,
    ));
    Ok(module)
}
