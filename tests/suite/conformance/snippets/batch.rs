//! Puts many snippets into one function, whose only argument is a *heap* of bytes that holds all their buffers.

use super::{
    grid::Grid,
    snippet::{Buffer, Place, Snippet},
};
use crate::conformance::sieve::{Source, Verdict};
use regex::{Captures, Regex};
use std::{collections::BTreeSet, ops::Range, sync::LazyLock};
use warpbound::run::{Array, Outcome};

/// Each buffer starts at a multiple of this, after at least as many bytes that nothing may write.
const GAP: usize = 16;

/// What the gaps hold.
const FILLER: u8 = 0xa5;

/// A string, or the name of a value or symbol.
static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""[^"]*"|[%@][a-z0-9_]+"#).expect("a pattern"));
static CONSTANT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%c([0-9]+)\b").expect("a pattern"));

/// Where each buffer of each snippet is in the heap, with the gap after it.
fn layout(snippets: &[&Snippet]) -> Vec<Vec<Range<usize>>> {
    let mut end = 0;
    let mut place = |buffer: &Buffer| {
        let start = end;
        end += (buffer.after.values.len() * element_bytes(&buffer.after) + GAP).next_multiple_of(GAP);
        start..end
    };
    snippets.iter().map(|snippet| snippet.buffers.iter().map(&mut place).collect()).collect()
}

/// In a memref, an element takes a power of two bytes.
fn element_bytes(grid: &Grid) -> usize {
    (grid.ty.bits().div_ceil(8) as usize).next_power_of_two()
}

fn heap_bytes(layout: &[Vec<Range<usize>>]) -> usize {
    layout.iter().flatten().last().map_or(GAP, |last| last.end)
}

pub fn heap(snippets: &[&Snippet]) -> Array {
    let layout = layout(snippets);
    let mut bytes = vec![FILLER as i8; heap_bytes(&layout)];
    for (buffer, place) in snippets.iter().flat_map(|snippet| &snippet.buffers).zip(layout.iter().flatten()) {
        let width = element_bytes(&buffer.before);
        let contents =
            buffer.before.values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(width));
        bytes[place.clone()].iter_mut().zip(contents).for_each(|(byte, new)| *byte = new as i8);
    }
    Array::new(&[bytes.len()], &bytes).expect("as many bytes as the shape has")
}

pub fn judge(snippets: &[&Snippet], outcome: &Outcome) -> Vec<Verdict> {
    let heap = outcome.arguments[0].bytes();
    let expected: String = snippets.iter().map(|snippet| snippet.printed).collect();
    let verdict = |(snippet, places): (&&Snippet, Vec<Range<usize>>)| {
        if !snippet.printed.is_empty() && outcome.printed != expected {
            return Verdict::Failed(format!("{:?} is printed, not {expected:?}", outcome.printed));
        }
        let mut buffers = snippet.buffers.iter().zip(places);
        buffers
            .find_map(|(buffer, place)| fault_in(buffer, &heap[place]))
            .map_or(Verdict::Accepted, Verdict::Failed)
    };
    snippets.iter().zip(layout(snippets)).map(verdict).collect()
}

fn fault_in(buffer: &Buffer, bytes: &[u8]) -> Option<String> {
    let Buffer { name, after, .. } = buffer;
    let (contents, gap) = bytes.split_at(after.values.len() * element_bytes(after));
    let read =
        |element: &[u8]| after.ty.wrap(element.iter().rfold(0, |high, &byte| high << 8 | u128::from(byte)));
    let found: Vec<_> = contents.chunks(element_bytes(after)).map(read).collect();
    if found != after.values {
        return Some(format!("%{name} is {found:x?}, not {:x?}", after.values));
    }
    gap.iter().any(|&byte| byte != FILLER).then(|| format!("there is a write past the end of %{name}"))
}

/// Neighbours that run in the same place share a launch.
pub fn write(snippets: &[&Snippet]) -> Source {
    let layout = layout(snippets);
    let heap_type = format!("memref<{}xi8>", heap_bytes(&layout));
    let mut source = Source::default();
    source.add("module attributes {gpu.container_module} {");
    for (number, snippet) in snippets.iter().enumerate() {
        source.add_for(number..number + 1, &own(number, &snippet.with_types(&snippet.declarations)));
    }
    source.add(&format!("func.func @main(%heap: {heap_type}) {{"));
    source.add(&constants(snippets));

    let mut number = 0;
    for neighbours in snippets.chunk_by(|first, second| first.place == second.place) {
        let place = neighbours[0].place;
        source.add_for(number..number + neighbours.len(), &opening(place));
        for snippet in neighbours {
            let mut views = String::new();
            for (Buffer { name, after, .. }, place) in snippet.buffers.iter().zip(&layout[number]) {
                views += &format!("%{name}_start = arith.constant {} : index\n", place.start);
                views += &format!(
                    "%{name} = memref.view %heap[%{name}_start][] : {heap_type} to memref<{}>\n",
                    after.spell()
                );
            }
            source.add(&own(number, &(views + &snippet.prologue)));
            source.add_for(number..number + 1, &own(number, &snippet.spell()));
            source.add(&own(number, &snippet.epilogue));
            number += 1;
        }
        source.add(if place == Place::Host { "" } else { "gpu.terminator\n}" });
    }
    source.add("return\n}\n}");
    source
}

/// Gives the names of a snippet its number, apart from those that all share.
fn own(number: usize, text: &str) -> String {
    let rename = |found: &Captures<'_>| match &found[0] {
        name if name.starts_with('"') || name == "%heap" || name == "%id" || CONSTANT.is_match(name) => {
            name.to_owned()
        }
        name => format!("{name}.{number}"),
    };
    NAME.replace_all(text, rename).into_owned()
}

fn constants(snippets: &[&Snippet]) -> String {
    let mut numbers = BTreeSet::from([0]);
    for snippet in snippets {
        let text = snippet.spell() + &opening(snippet.place);
        numbers.extend(CONSTANT.captures_iter(&text).filter_map(|found| found[1].parse::<usize>().ok()));
    }
    numbers.iter().map(|number| format!("%c{number} = arith.constant {number} : index\n")).collect()
}

fn opening(place: Place) -> String {
    let Place::Launch { grid: [gx, gy, gz], block: [bx, by, bz] } = place else { return String::new() };
    format!(
        "gpu.launch blocks(%bx, %by, %bz) in (%gx = %c{gx}, %gy = %c{gy}, %gz = %c{gz}) \
         threads(%tx, %ty, %tz) in (%sx = %c{bx}, %sy = %c{by}, %sz = %c{bz}) {{
         %id = affine.linearize_index [%bz, %by, %bx, %tz, %ty, %tx] by ({gz}, {gy}, {gx}, {bz}, {by}, {bx}) : index"
    )
}
