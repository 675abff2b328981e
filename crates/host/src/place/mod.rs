//! Places the buffers of a module's host code.
//!
//! `reader` sorts the buffers into `families`, and lists what each op does to them as `contacts`.
//! By those, `lifetimes` frees what is no longer needed, `storage` gives each allocation its side,
//! and `announce` tells the runtime of each use that may need a copy.

mod announce;
mod contacts;
mod families;
mod holdings;
mod lifetimes;
mod reader;
mod storage;

use crate::{
    Survey,
    requests::{Request, Requests, erase_unused_declarations},
    sites::host_functions,
};
use families::{Families, Trait};
use reader::Program;
pub(crate) use reader::is_utility;
use warpbound_ir::{Failed, Op, Root, Value};
use warpbound_ops::{func, prelude::*};

/// A function that can be called from outside its module.
#[derive(Clone, Debug)]
pub struct Export {
    /// Its symbol.
    pub name: String,
    /// One for each parameter, of any type.
    pub parameters: Vec<Lending>,
}

/// What a call may do to the memory of an argument.
#[derive(Clone, Copy, Debug, Default)]
pub struct Lending {
    /// By host code or by a kernel.
    pub is_written: bool,
    /// Whether host code may read or write it.
    pub is_touched_by_host: bool,
}

/// Places the buffers of a module that has been through [`prepare`](crate::prepare), and describes its
/// public functions.
pub fn place(root: &mut Root<'_>, survey: &Survey) -> Result<Vec<Export>, Failed> {
    root.for_each(|module| module.inner_modules(), |_, mut inner| crate::place_buffers(&mut inner))?;
    Ok(root.edit(|module| place_module(module, survey)))
}

fn place_module(module: Op<'_>, survey: &Survey) -> Vec<Export> {
    let functions = host_functions(module);
    let mut requests = Requests::new(module);
    let mut program = Program::read(module, &functions, survey);
    let public = functions.iter().filter(|&&function| is_public(function));
    let exports = public.map(|&function| describe(function, &program.families)).collect();

    lifetimes::free_after_last_uses(&functions, &program, &mut requests);
    storage::choose_sides(&mut program, &mut requests);
    for &function in &functions {
        announce::announce_uses(function, &program, &mut requests);
        function.find(|op| Request::of(op) == Some(Request::Overwrites)).into_iter().for_each(Op::erase);
    }
    storage::rewrite_ops(&program);
    erase_unused_declarations(module);
    exports
}

fn is_public(function: Op<'_>) -> bool {
    function.string(func::Func::SYM_VISIBILITY) != Some("private")
}

fn describe<'a>(function: Op<'a>, families: &Families<'a>) -> Export {
    let lending = |parameter: Value<'a>| {
        let family = families.of(parameter);
        Lending { is_written: family.has(Trait::Written), is_touched_by_host: family.has(Trait::OnHost) }
    };
    Export {
        name: function.symbol_name().unwrap_or_default().to_owned(),
        parameters: function.body().arguments().into_iter().map(lending).collect(),
    }
}
