//! The body of a model while it is written, and what each register of the assembly holds by then.

use super::{kind::Kind, syntax};
use rustc_hash::FxHashMap;
use warpbound_target::AXES;

const LANES: u32 = 32;

/// An integer of LLVM IR, which has the bits of a register.
#[derive(Clone)]
struct Contents {
    value: String,
    width: u32,
}

/// Values are passed around by their names in LLVM IR. Each method gives `None` for what it does not understand.
pub struct Writer {
    lines: Vec<String>,
    /// The registers of each open scope, outermost first. One that has not been written has no contents.
    scopes: Vec<FxHashMap<String, Option<Contents>>>,
    /// Whether the instruction at hand takes place, if it has a guard.
    guard: Option<String>,
}

impl Writer {
    pub fn new() -> Self {
        Self { lines: Vec::new(), scopes: vec![FxHashMap::default()], guard: None }
    }

    pub fn into_body(self) -> String {
        self.lines.join("\n")
    }

    /// Adds an instruction of LLVM IR, and gives its result.
    pub fn emit(&mut self, instruction: String) -> String {
        let result = format!("%v{}", self.lines.len());
        self.lines.push(format!("{result} = {instruction}"));
        result
    }

    /// Adds one that has no result.
    pub fn act(&mut self, instruction: String) {
        self.lines.push(instruction);
    }

    /// Adds one whose result goes to an operand.
    pub fn compute(&mut self, to: &str, kind: Kind, instruction: String) -> Option<()> {
        let value = self.emit(instruction);
        self.write(to, kind, &value)
    }

    /// Calls a function whose arguments and result are all of one type.
    pub fn call(&mut self, function: &str, kind: Kind, to: &str, sources: &[&str]) -> Option<()> {
        let mut arguments = Vec::new();
        for source in sources {
            arguments.push(format!("{kind} {}", self.read(source, kind)?));
        }
        self.compute(to, kind, format!("call {kind} @{function}({})", arguments.join(", ")))
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(FxHashMap::default());
    }

    pub fn close_scope(&mut self) -> Option<()> {
        (self.scopes.len() > 1).then(|| _ = self.scopes.pop())
    }

    pub fn declare(&mut self, register: &str) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(register.to_owned(), None);
        }
    }

    pub fn set_guard(&mut self, guard: Option<&str>) -> Option<()> {
        self.guard = match guard {
            Some(predicate) => Some(self.read(predicate, Kind::PREDICATE)?),
            None => None,
        };
        Some(())
    }

    pub fn read_all<const N: usize>(&mut self, operands: &[&str], kind: Kind) -> Option<[String; N]> {
        let values: Option<Vec<_>> = operands.iter().map(|operand| self.read(operand, kind)).collect();
        values?.try_into().ok()
    }

    /// An operand's value. A register may be wider than the type.
    pub fn read(&mut self, operand: &str, kind: Kind) -> Option<String> {
        let width = kind.width();
        let bits = if let Some(parts) = syntax::parts(operand) {
            self.join(&parts, width)?
        } else if let Some(predicate) = operand.strip_prefix('!').filter(|_| kind == Kind::PREDICATE) {
            let value = self.read(predicate, kind)?;
            self.emit(format!("xor i1 {value}, true"))
        } else if let Some(register) = self.register(operand) {
            let held = register.clone().filter(|held| held.width >= width)?;
            let cast = if held.width > width { "trunc" } else { "bitcast" };
            self.emit(format!("{cast} i{} {} to i{width}", held.width, held.value))
        } else if let Some(number) = syntax::integer(operand).filter(|_| !kind.is_float()) {
            (number & (u64::MAX >> u64::BITS.checked_sub(width)?)).to_string()
        } else if let Some(bits) = syntax::float_bits(operand, width) {
            bits.to_string()
        } else {
            self.special_register(operand).filter(|_| width == u32::BITS)?
        };
        Some(self.emit(format!("bitcast i{width} {bits} to {kind}")))
    }

    /// Gives an operand a value, if the guard holds.
    pub fn write(&mut self, operand: &str, kind: Kind, value: &str) -> Option<()> {
        let width = kind.width();
        let mut bits = self.emit(format!("bitcast {kind} {value} to i{width}"));
        if let Some(parts) = syntax::parts(operand) {
            return self.split(&parts, width, &bits);
        }
        if operand == "_" {
            return Some(());
        }
        let is_written = self.register(operand)?.is_some();
        if let Some(guard) = self.guard.clone().filter(|_| is_written) {
            let old = self.read(operand, Kind::bits(width))?;
            bits = self.emit(format!("select i1 {guard}, i{width} {bits}, i{width} {old}"));
        }
        *self.register(operand)? = Some(Contents { value: bits, width });
        Some(())
    }

    fn register(&mut self, name: &str) -> Option<&mut Option<Contents>> {
        self.scopes.iter_mut().rev().find_map(|scope| scope.get_mut(name))
    }

    /// The first part has the lowest bits.
    fn join(&mut self, parts: &[&str], width: u32) -> Option<String> {
        let vector = vector_of(parts, width)?;
        let element = vector.element();
        let mut whole = "poison".to_owned();
        for (index, part) in parts.iter().enumerate() {
            let value = self.read(part, element)?;
            whole = self.emit(format!("insertelement {vector} {whole}, {element} {value}, i32 {index}"));
        }
        Some(self.emit(format!("bitcast {vector} {whole} to i{width}")))
    }

    fn split(&mut self, parts: &[&str], width: u32, bits: &str) -> Option<()> {
        let vector = vector_of(parts, width)?;
        let whole = self.emit(format!("bitcast i{width} {bits} to {vector}"));
        for (index, part) in parts.iter().enumerate() {
            self.compute(part, vector.element(), format!("extractelement {vector} {whole}, i32 {index}"))?;
        }
        Some(())
    }

    fn special_register(&mut self, name: &str) -> Option<String> {
        let words: Vec<_> = name.split(['.', '_']).collect();
        match words[..] {
            ["WARP", "SZ"] => return Some(LANES.to_string()),
            // Cooperative groups always take this address, and only use it for tiles above a warp. That then faults.
            ["%reserved", "smem", "offset", "1"] => return Some("0".into()),
            ["%laneid"] | ["%lanemask", "lt" | "le" | "eq" | "ge" | "gt"] => {}
            ["%tid" | "%ntid" | "%ctaid" | "%nctaid", axis] if AXES.contains(&axis) => {}
            _ => return None,
        }
        Some(self.emit(format!("call i32 @llvm.nvvm.read.ptx.sreg.{}()", &words.join(".")[1..])))
    }
}

/// The integers that several parts cut so many bits into.
fn vector_of(parts: &[&str], width: u32) -> Option<Kind> {
    let elements = u32::try_from(parts.len()).ok().filter(|count| [2, 4].contains(count))?;
    (width >= elements * u8::BITS).then_some(Kind { elements, ..Kind::bits(width / elements) })
}
