//! Writing programs in Rust: functions, buffers, arithmetic, loops and lane ops.
//!
//! ```
//! use warpbound::{Target, build::{Builder, DYNAMIC, Scalar::F32}, run::Runner};
//! let context = warpbound::context();
//! let b = Builder::new(&context);
//! b.function("saxpy", |takes| {
//!     let (a, x, y) = (takes.scalar(F32), takes.buffer(F32, &[DYNAMIC]), takes.buffer(F32, &[DYNAMIC]));
//!     b.forall(x.dim(0), |i| y.store(i, a * x.load(i) + y.load(i)));
//! });
//! let runner = Runner::new(Target::new("sm_90")?).arguments(["2", "1000=3", "1000=1"]);
//! assert_eq!(runner.check(&b.finish()?)?.arguments[2].to_vec(), Some(vec![7.0f32; 1000]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! - **Code goes into the innermost body that is being built.** Each closure runs once, when it is given,
//!   so a Rust variable carries nothing from one turn of a loop to the next. [`Builder::fold`] does.
//! - **Each op has the location of the Rust expression that made it,** so a refusal or a simulator's fault
//!   names that line. A helper of yours passes on its caller's with `#[track_caller]`, and [`Builder::at`]
//!   gives a place in the source of your own language.
//! - **Types do not mix,** as in Rust. A Rust number takes the type that its place asks for, such as that of
//!   the value beside it. Where none is asked for it has its own: `0.0f32` is `F32`, and a `usize` is `Index`.
//! - **A mistake does not panic.** It is kept with its location, and [`Builder::finish`] returns all of
//!   them. What is computed from a failed value fails too, with no further error.
//! - **melior supplies the rest.** [`Builder::append`] takes any op, and [`Builder::in_block`] builds in any block.
//!
//! ```
//! # use warpbound::build::{Builder, Scalar::*};
//! # let context = warpbound::context();
//! let b = Builder::new(&context);
//! b.function("f", |takes| takes.scalar(F32) + takes.scalar(I32));
//! let error = b.finish().unwrap_err().to_string();
//! assert!(error.contains(".rs:") && error.ends_with("an operand of `+` has type i32, but must be f32"));
//! ```

mod arithmetic;
mod branches;
mod buffers;
mod casts;
mod functions;
mod lanes;
mod lists;
mod loops;
mod mixing;
mod operand;
mod operators;
mod scalar;
mod scopes;
mod site;
mod spans;
mod value;

pub use functions::{DYNAMIC, Function, Parameters};
pub use lists::{Operands, Values};
pub use operand::Operand;
pub use scalar::Scalar;
pub use spans::{IntoMapping, IntoSpan, IntoSpans, Span, span};
pub use value::Value;

use crate::{Diagnostic, Error, ErrorKind, Position, contexts, error::reported, source};
use melior::{
    Context,
    ir::{Location, Module},
};
use scopes::Scopes;
use site::Stop;
use std::{cell::RefCell, fmt, panic};
use warpbound_ir::Root;

/// Builds one module. See the [module's example](self).
pub struct Builder<'c> {
    context: &'c Context,
    /// Declared before `module`, whose values its open blocks may use until they are dropped.
    scopes: RefCell<Scopes>,
    module: Module<'c>,
    /// What [`Self::at`] has put in place of the caller's location.
    position: RefCell<Option<Position>>,
    errors: RefCell<Vec<Diagnostic>>,
}

impl<'c> Builder<'c> {
    /// Starts an empty module, and [registers](crate::register) the context.
    #[track_caller]
    pub fn new(context: &'c Context) -> Self {
        contexts::register(context);
        Self {
            context,
            scopes: RefCell::default(),
            module: Module::new(location_of(context, &position_of(panic::Location::caller()))),
            position: RefCell::default(),
            errors: RefCell::default(),
        }
    }

    /// The verified module, or every mistake that was made in building it.
    pub fn finish(mut self) -> Result<Module<'c>, Error> {
        self.mistakes()?;
        if self.scopes.borrow().any_is_open() {
            return Err(Error::argument("a body was left unfinished by a panic"));
        }
        source::check_depth(&self.module)?;
        reported(self.module.context(), ErrorKind::InvalidInput, || Root::of(&mut self.module).verify())?;
        Ok(self.module)
    }

    /// Gives all that `body` builds this position, in place of the Rust source's.
    pub fn at<T>(&self, position: Position, body: impl FnOnce() -> T) -> T {
        let outer = self.position.replace(Some(position));
        let given = body();
        self.position.replace(outer);
        given
    }

    /// Records a mistake that your frontend has found. The result can stand for any value.
    #[track_caller]
    pub fn error(&self, message: impl Into<String>) -> Value<'_> {
        self.site().value(|_| Err(Stop::Mistake(message.into())))
    }

    fn mistakes(&self) -> Result<(), Error> {
        let errors = self.errors.borrow();
        if errors.is_empty() { Ok(()) } else { Err(Error::of(ErrorKind::InvalidArgument, errors.clone())) }
    }
}

impl fmt::Debug for Builder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder").field("errors", &self.errors).finish_non_exhaustive()
    }
}

fn position_of(caller: &panic::Location<'_>) -> Position {
    Position::new(caller.file(), caller.line(), caller.column())
}

fn location_of<'c>(context: &'c Context, position: &Position) -> Location<'c> {
    Location::new(context, &position.file, position.line as usize, position.column as usize)
}
