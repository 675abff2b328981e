//! The functions that `mlir-runner` gives its programs, with the same output.

mod numbers;
mod random;

use crate::{
    Access, Call, Error, ErrorKind, Result, Side, View, descriptor_fields,
    view::{ALIGNED, OFFSET},
};
use numbers::Element;
use random::Generator;
use std::time::{SystemTime, UNIX_EPOCH};

/// What a declaration with `llvm.emit_c_interface` is called by. It passes memrefs by pointer.
const C_INTERFACE: &str = "_mlir_ciface_";
/// No descriptor has more dimensions.
const MOST_RANK: u64 = 1 << 10;
/// The ranks that have a function of their own, such as `printMemref2dF32`.
const NAMED_RANKS: u64 = 5;

/// A comparison of two memrefs shows no more differences than this.
const MOST_SHOWN: u64 = 10;

/// One of those functions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Utility {
    /// Its position in [`all`].
    number: u16,
}

#[derive(Clone, Copy)]
enum Action {
    Text(&'static str),
    String,
    Number(Element),
    Flops,
    Seconds,
    Nanoseconds,
    CopyMemref,
    Memref(Element, Passed),
    Shape,
    Verify(Element),
    NewGenerator,
    Random,
    FreeGenerator,
}

/// How a memref is passed.
#[derive(Clone, Copy)]
enum Passed {
    /// As its rank and a pointer to its descriptor.
    Unranked,
    /// As a pointer to those two.
    PointerToUnranked,
    /// As a pointer to its descriptor.
    PointerToRanked(u64),
}

struct Named {
    symbol: String,
    action: Action,
}

fn all() -> &'static [Named] {
    static ALL: std::sync::OnceLock<Vec<Named>> = std::sync::OnceLock::new();
    ALL.get_or_init(|| {
        let mut all = Vec::new();
        let mut add = |symbol: &str, action| all.push(Named { symbol: symbol.into(), action });
        add("printOpen", Action::Text("( "));
        add("printClose", Action::Text(" )"));
        add("printComma", Action::Text(", "));
        add("printNewline", Action::Text("\n"));
        add("printString", Action::String);
        add("printI64", Action::Number(Element::I64));
        add("printU64", Action::Number(Element::Index));
        add("printF16", Action::Number(Element::F16));
        add("printBF16", Action::Number(Element::BF16));
        add("printF32", Action::Number(Element::F32));
        add("printF64", Action::Number(Element::F64));
        add("printFlops", Action::Flops);
        add("rtclock", Action::Seconds);
        add("nanoTime", Action::Nanoseconds);
        add(&format!("{C_INTERFACE}nanoTime"), Action::Nanoseconds);
        add("memrefCopy", Action::CopyMemref);
        add("rtsrand", Action::NewGenerator);
        add("rtrand", Action::Random);
        add("rtdrand", Action::FreeGenerator);
        for element in Element::ALL {
            let name = element.name();
            add(&format!("printMemref{name}"), Action::Memref(element, Passed::Unranked));
            add(
                &format!("{C_INTERFACE}printMemref{name}"),
                Action::Memref(element, Passed::PointerToUnranked),
            );
            add(&format!("{C_INTERFACE}printMemrefShape{name}"), Action::Shape);
            add(&format!("{C_INTERFACE}verifyMemRef{name}"), Action::Verify(element));
            for rank in 0..NAMED_RANKS {
                let action = Action::Memref(element, Passed::PointerToRanked(rank));
                add(&format!("{C_INTERFACE}printMemref{rank}d{name}"), action);
            }
        }
        all
    })
}

impl Utility {
    pub(crate) fn named(symbol: &str) -> Option<Self> {
        Self::numbered(all().iter().position(|named| named.symbol == symbol)?)
    }

    pub(crate) fn number(self) -> usize {
        self.number.into()
    }

    pub(crate) fn numbered(number: usize) -> Option<Self> {
        (number < all().len()).then_some(Self { number: number as u16 })
    }

    /// Whether what it gives differs from run to run.
    pub fn reads_clock(self) -> bool {
        matches!(all()[self.number()].action, Action::Seconds | Action::Nanoseconds)
    }

    pub(crate) fn arity(self) -> usize {
        match all()[self.number()].action {
            Action::Text(_) | Action::Seconds | Action::Nanoseconds => 0,
            Action::Memref(_, Passed::Unranked) | Action::Verify(_) | Action::Random => 2,
            Action::NewGenerator | Action::FreeGenerator => 1,
            Action::CopyMemref => 3,
            Action::String | Action::Number(_) | Action::Flops | Action::Memref(..) | Action::Shape => 1,
        }
    }

    /// There must be a word for each argument.
    pub(crate) fn run(self, call: &mut Call<'_>, arguments: &[u64]) -> Result<u64> {
        let text = match all()[self.number()].action {
            Action::Text(text) => text.to_owned(),
            Action::String => call.text_at(arguments[0])?,
            Action::Number(element) => element.format(&arguments[0].to_le_bytes()),
            Action::Flops => format!("{:.6} GFLOPS\n", f64::from_bits(arguments[0]) / 1e9),
            Action::Seconds => return Ok(time_after_work(call)?.as_secs_f64().to_bits()),
            Action::Nanoseconds => return Ok(time_after_work(call)?.as_nanos() as u64),
            Action::CopyMemref => return copy_memref(call, arguments).map(|()| 0),
            Action::Verify(element) => return count_differences(call, element, arguments),
            Action::NewGenerator => return Ok(Generator::new(call, arguments[0])?.address),
            Action::Random => return Generator { address: arguments[0] }.up_to(call, arguments[1]),
            Action::FreeGenerator => return call.free(arguments[0]).map(|()| 0),
            Action::Memref(element, passed) => format_memref(call, element, passed, arguments)?,
            Action::Shape => {
                let descriptor = read_descriptor(call, Passed::PointerToUnranked, arguments)?;
                format!("Unranked Memref {}\n", heading(View { descriptor: &descriptor, element_bytes: 1 }))
            }
        };
        call.print(&text)?;
        Ok(0)
    }
}

/// A program that reads the clock means to time the launches before.
fn time_after_work(call: &mut Call<'_>) -> Result<std::time::Duration> {
    call.wait()?;
    Ok(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
}

fn read_descriptor(call: &mut Call<'_>, passed: Passed, arguments: &[u64]) -> Result<Vec<u64>> {
    let (rank, address) = match passed {
        Passed::Unranked => (arguments[0], arguments[1]),
        Passed::PointerToRanked(rank) => (rank, arguments[0]),
        Passed::PointerToUnranked => {
            let unranked = call.words_at(arguments[0], 2)?;
            (unranked[0], unranked[1])
        }
    };
    if rank > MOST_RANK {
        return Err(Error::new(ErrorKind::Memory, format!("no memref has the rank {}", rank as i64)));
    }
    call.words_at(address, descriptor_fields(rank as usize))
}

/// The elements of a view, one behind the other.
fn gather(call: &mut Call<'_>, view: View<'_>) -> Result<Vec<u8>> {
    let hull = view.hull()?;
    let contents = call.read(hull.start, hull.end - hull.start)?;
    let mut elements = Vec::new();
    if !hull.is_empty() {
        view.for_each_element(&mut |address| {
            elements.extend_from_slice(
                &contents[(address - hull.start) as usize..][..view.element_bytes as usize],
            );
            Ok(())
        })?;
    }
    Ok(elements)
}

/// Takes the size of an element, and pointers to the unranked source and target.
fn copy_memref(call: &mut Call<'_>, arguments: &[u64]) -> Result<()> {
    let element_bytes = arguments[0];
    let source = read_descriptor(call, Passed::PointerToUnranked, &arguments[1..])?;
    let target = read_descriptor(call, Passed::PointerToUnranked, &arguments[2..])?;
    let source = View { descriptor: &source, element_bytes };
    let target = View { descriptor: &target, element_bytes };
    if source.sizes() != target.sizes() {
        let message = format!("a copy from the sizes {:?} to the sizes {:?}", source.sizes(), target.sizes());
        return Err(Error::new(ErrorKind::Memory, message));
    }
    let hull = target.hull()?;
    if hull.is_empty() || element_bytes == 0 {
        return Ok(());
    }
    let elements = gather(call, source)?;
    let mut elements = elements.chunks(element_bytes as usize);
    let bytes = hull.end - hull.start;
    if call.only_side(hull.start) == Some(Side::Device) {
        return scatter_on_device(call, target, &mut elements);
    }
    call.use_on_host(hull.start, 0, bytes, Access::Update)?;
    target.for_each_element(&mut |address| call.write_on_host(address, elements.next().unwrap_or_default()))
}

/// Puts the elements in place in a buffer on the host, and copies each stretch from there.
fn scatter_on_device<'e>(
    call: &mut Call<'_>,
    target: View<'_>,
    elements: &mut impl Iterator<Item = &'e [u8]>,
) -> Result<()> {
    let hull = target.hull()?;
    let staged = call.allocate(hull.end - hull.start, 1, crate::Placement::Host, false)?;
    let in_staged = |address: u64| staged + (address - hull.start);
    target.for_each_element(&mut |address| {
        call.write_on_host(in_staged(address), elements.next().unwrap_or_default())
    })?;
    target.for_each_run(&mut |run| call.copy(run.start, in_staged(run.start), run.end - run.start))?;
    call.free(staged)
}

/// Takes pointers to the unranked actual and expected memref. Gives -1 if their layouts differ.
fn count_differences(call: &mut Call<'_>, element: Element, arguments: &[u64]) -> Result<u64> {
    let element_bytes = element.bytes() as u64;
    let actual = read_descriptor(call, Passed::PointerToUnranked, arguments)?;
    let expected = read_descriptor(call, Passed::PointerToUnranked, &arguments[1..])?;
    let [actual, expected] = [&actual, &expected].map(|descriptor| View { descriptor, element_bytes });
    if actual.descriptor[OFFSET..] != expected.descriptor[OFFSET..] {
        call.print(&format!("{}\n{}\n", heading(actual), heading(expected)))?;
        return Ok(-1i64 as u64);
    }
    let ours = gather(call, actual)?;
    let theirs = gather(call, expected)?;
    let mut pairs = ours.chunks(element.bytes()).zip(theirs.chunks(element.bytes()));
    let mut count = 0;
    actual.for_each_element(&mut |address| {
        let Some((ours, theirs)) = pairs.next().filter(|(ours, theirs)| !element.agree(ours, theirs)) else {
            return Ok(());
        };
        count += 1;
        if count > MOST_SHOWN {
            return Ok(());
        }
        let offset = address.wrapping_sub(actual.descriptor[ALIGNED]) as i64 / element_bytes as i64;
        call.print(&format!("{} != {} offset = {offset}\n", element.format(ours), element.format(theirs)))
    })?;
    Ok(count)
}

fn format_memref(call: &mut Call<'_>, element: Element, passed: Passed, arguments: &[u64]) -> Result<String> {
    let descriptor = read_descriptor(call, passed, arguments)?;
    let view = View { descriptor: &descriptor, element_bytes: element.bytes() as u64 };
    let elements = gather(call, view)?;
    let mut elements = elements.chunks(element.bytes()).map(|bytes| element.format(bytes));
    let kind = if let Passed::PointerToRanked(_) = passed { "Memref" } else { "Unranked Memref" };
    // A memref of rank zero has brackets too.
    let sizes = if view.rank() == 0 { &[1] } else { view.sizes() };
    Ok(format!("{kind} {} data = \n{}\n", heading(view), nested(sizes, 1, &mut elements)))
}

fn heading(view: View<'_>) -> String {
    let signed = |words: &[u64]| words.iter().map(|&word| word as i64).collect::<Vec<_>>();
    format!(
        "base@ = {:#x} rank = {} offset = {} sizes = {:?} strides = {:?}",
        view.descriptor[ALIGNED],
        view.rank(),
        view.descriptor[OFFSET] as i64,
        signed(view.sizes()),
        signed(view.strides())
    )
}

/// Each part but the first is indented by its depth, and each row has a line.
fn nested(sizes: &[u64], depth: usize, elements: &mut dyn Iterator<Item = String>) -> String {
    let Some((&count, inner)) = sizes.split_first() else { return elements.next().unwrap_or_default() };
    let parts: Vec<_> = (0..count).map(|_| nested(inner, depth + 1, elements)).collect();
    let line_break = if inner.is_empty() { "" } else { "\n" };
    format!("[{}]", parts.join(&format!(", {line_break}{}", " ".repeat(depth))))
}
