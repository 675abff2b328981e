//! Functions, their parameters, and calls.

use super::{
    Builder, Operands, Scalar, Value, Values,
    scopes::{Owner, ScopeId},
    site::{Outcome, Site, Stop, attach, kinds, mistake},
    value::Kind,
};
use melior::{
    dialect::func,
    ir::{
        Block, BlockLike, Region, Type, ValueLike,
        attribute::{FlatSymbolRefAttribute, StringAttribute, TypeAttribute},
        r#type::FunctionType,
    },
};
use std::{cell::RefCell, fmt, marker::PhantomData};
use warpbound_ops::OpKind;

/// In the shape of a parameter, a size that is known only at run time.
pub const DYNAMIC: usize = usize::MAX;

/// Adds parameters to a function, in order, at any time while its body is being built.
pub struct Parameters<'b> {
    builder: &'b Builder<'b>,
    scope: ScopeId,
    /// The `scalar` of each so far, which its type in MLIR does not tell.
    scalars: RefCell<Vec<Scalar>>,
}

/// A function that has been built, and whose results have the shape `R`.
#[derive(Clone)]
pub struct Function<'b, R> {
    builder: &'b Builder<'b>,
    name: String,
    /// `None` if it has failed.
    signature: Option<Signature<'b>>,
    result_count: usize,
    shape: PhantomData<R>,
}

#[derive(Clone)]
struct Signature<'b> {
    parameters: Vec<Kind<'b>>,
    results: Vec<Kind<'b>>,
}

impl<'b> Builder<'b> {
    /// Adds a public function. It returns the values that `body` gives.
    #[track_caller]
    pub fn function<R: Operands<'b>>(
        &'b self,
        name: &str,
        body: impl FnOnce(&Parameters<'b>) -> R,
    ) -> Function<'b, R::Values> {
        let site = self.site();
        let is_placed_well = site.attempt(Site::check_outermost);
        let mut parameters = Vec::new();
        let body = site.body(Owner::Function, &[], |_| {
            let scope = self.scopes.borrow().innermost();
            let takes = Parameters { builder: self, scope, scalars: RefCell::default() };
            let results = body(&takes).into_inputs();
            parameters = takes.kinds();
            let result = |input| site.attempt(|site| site.as_it_is(site.check(input)?));
            results.into_iter().map(result).collect::<Vec<_>>()
        });

        let result_count = body.given.len();
        let results: Option<Vec<_>> = body.given.into_iter().collect();
        let signature = is_placed_well.and(results).map(|results| {
            let signature = Signature { parameters, results: kinds(&results) };
            let ty =
                FunctionType::new(self.context, &types(&signature.parameters), &types(&signature.results));
            let symbol = StringAttribute::new(self.context, name);
            let ty = TypeAttribute::new(ty.into());
            let op = func::func(self.context, symbol, ty, Region::new(), &[], site.location());
            attach(&op, 0, body.draft, site.plain(OpKind::FuncReturn, &results));
            site.append_anywhere(op);
            signature
        });
        Function { builder: self, name: name.to_owned(), signature, result_count, shape: PhantomData }
    }
}

impl Site<'_> {
    /// A function goes into the builder's module, or into a block of the caller's.
    fn check_outermost(self) -> Outcome<()> {
        let scopes = self.builder.scopes.borrow();
        match scopes.origin(scopes.innermost()) {
            Some(origin) if origin.owner != Owner::Block => mistake!("a function cannot be inside {origin}"),
            _ => Ok(()),
        }
    }
}

impl<'b> Parameters<'b> {
    /// The next parameter: a number.
    #[track_caller]
    pub fn scalar(&self, scalar: Scalar) -> Value<'b> {
        let site = self.builder.site();
        self.add(site, scalar, Some(site.kind(scalar)))
    }

    /// The next parameter: a row-major buffer, any of whose sizes may be [`DYNAMIC`].
    #[track_caller]
    pub fn buffer(&self, scalar: Scalar, shape: &[usize]) -> Value<'b> {
        let site = self.builder.site();
        let shape =
            site.attempt(|_| shape.iter().map(|&size| size_in_type(size)).collect::<Outcome<Vec<_>>>());
        self.add(site, scalar, shape.map(|shape| Kind::of_buffer(self.builder.context, scalar, &shape)))
    }

    fn add(&self, site: Site<'b>, scalar: Scalar, kind: Option<Kind<'b>>) -> Value<'b> {
        let made = kind.map(|kind| {
            self.scalars.borrow_mut().push(scalar);
            self.with_block(|block| site.add_argument(block, kind))
        });
        Value { builder: self.builder, made, scope: self.scope }
    }

    fn kinds(&self) -> Vec<Kind<'b>> {
        let kind = |(position, &scalar): (usize, &Scalar)| {
            let ty = self.with_block(|block| block.argument(position).map(|argument| argument.r#type()));
            Kind { ty: ty.expect("an argument for each parameter"), scalar: Some(scalar) }
        };
        self.scalars.borrow().iter().enumerate().map(kind).collect()
    }

    fn with_block<T>(&self, work: impl FnOnce(&Block<'b>) -> T) -> T {
        work(self.builder.scopes.borrow().block(self.scope).expect("it is only lent while the body is open"))
    }
}

impl<'b, R: Values<'b>> Function<'b, R> {
    /// Calls it, from host code or from a kernel.
    #[track_caller]
    pub fn call(&self, arguments: impl Operands<'b>) -> R {
        R::from_values(self.builder.site().values(self.result_count, |site| {
            let arguments = site.check_all(&arguments.into_inputs())?;
            let signature = self.signature.as_ref().ok_or(Stop::Earlier)?;
            let arguments = site.as_kinds(&arguments, &signature.parameters, "argument")?;
            let arguments: Vec<_> = arguments.iter().map(|made| made.raw).collect();
            let context = self.builder.context;
            let callee = FlatSymbolRefAttribute::new(context, &self.name);
            let op = func::call(context, callee, &arguments, &types(&signature.results), site.location());
            site.append(op, &signature.results)
        }))
    }
}

impl fmt::Debug for Parameters<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Parameters").finish_non_exhaustive()
    }
}

impl<R> fmt::Debug for Function<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Function").field("name", &self.name).finish_non_exhaustive()
    }
}

fn size_in_type(size: usize) -> Outcome<i64> {
    match i64::try_from(size) {
        Ok(size) => Ok(size),
        Err(_) if size == DYNAMIC => Ok(warpbound_ir::DYNAMIC),
        Err(_) => mistake!("a size is {size}, above the limit of {}", i64::MAX),
    }
}

fn types<'b>(kinds: &[Kind<'b>]) -> Vec<Type<'b>> {
    kinds.iter().map(|kind| kind.ty).collect()
}
