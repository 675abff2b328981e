//! How a library carries its [`Image`] and its [`Function`]s: as a table of words, and then the code.
//! Only the runtime that wrote the data reads it, so it has no version.

use super::{Buffer, Function};
use crate::{Api, ByValue, Image, Kernel, Limits, Program};
use std::{array::from_fn, ffi::CString, slice};

/// The data of a library, which must be aligned as words are.
pub fn library_data(image: &Image, functions: &[Function]) -> Vec<u8> {
    let mut table = image.to_table();
    table.push(functions.len() as u64);
    for function in functions {
        write_buffers(&mut table, &function.arguments);
        write_buffers(&mut table, &function.results);
    }
    let lengths = [table.len() as u64, image.code.len() as u64];
    let mut data: Vec<_> = lengths.into_iter().chain(table).flat_map(u64::to_ne_bytes).collect();
    data.extend_from_slice(&image.code);
    data
}

/// What [`library_data`] holds.
pub struct Library {
    pub program: Program,
    pub functions: Vec<Function>,
}

impl Library {
    /// # Safety
    /// It must point to such data, which lives for ever.
    pub unsafe fn read(data: *const u64) -> Self {
        // SAFETY: the caller's promise.
        let (table, code) = unsafe {
            let lengths = data.cast::<[u64; 2]>();
            let [words, bytes] = (*lengths).map(|length| length as usize);
            let table = slice::from_raw_parts(lengths.add(1).cast::<u64>(), words);
            (table, slice::from_raw_parts(table.as_ptr_range().end.cast::<u8>(), bytes))
        };
        let mut reader = Reader { words: table.iter() };
        let program = Program::new(Image::from_table(&mut reader, code));
        let function = |reader: &mut Reader<'_>| Function {
            arguments: reader.list(Reader::buffer),
            results: reader.list(Reader::buffer),
        };
        Self { program, functions: reader.list(function) }
    }
}

impl Image {
    /// All of it but its code.
    fn to_table(&self) -> Vec<u64> {
        let Limits { block, work_items, cluster_total, shared_bytes } = self.limits;
        let mut table = vec![self.api as u64];
        write_text(&mut table, self.chip.as_bytes());
        table.push(self.kernels.len() as u64);
        for kernel in &self.kernels {
            write_text(&mut table, kernel.symbol.as_bytes());
            table.extend([kernel.parameters as u64, kernel.by_value.len() as u64]);
            table.extend(kernel.by_value.iter().flat_map(|value| [value.index as u64, value.bytes]));
            table.extend(kernel.largest_grid);
            table.extend([*kernel.threads.start(), *kernel.threads.end()]);
            table.extend(kernel.exact_block.unwrap_or_default());
            table.extend(kernel.exact_cluster.unwrap_or_default());
        }
        table.extend(block);
        table.extend([work_items, cluster_total, shared_bytes, self.stack_bytes]);
        table
    }

    /// The inverse of [`Self::to_table`].
    fn from_table(reader: &mut Reader<'_>, code: &'static [u8]) -> Self {
        Self {
            api: if reader.word() == Api::Hip as u64 { Api::Hip } else { Api::Cuda },
            chip: String::from_utf8_lossy(&reader.text()).into_owned(),
            code: code.into(),
            kernels: reader.list(Reader::kernel),
            limits: Limits {
                block: reader.sizes(),
                work_items: reader.word(),
                cluster_total: reader.word(),
                shared_bytes: reader.word(),
            },
            stack_bytes: reader.word(),
        }
    }
}

fn write_text(table: &mut Vec<u64>, text: &[u8]) {
    table.push(text.len() as u64);
    table.extend(text.iter().map(|&byte| u64::from(byte)));
}

fn write_buffers(table: &mut Vec<u64>, buffers: &[Buffer]) {
    table.push(buffers.len() as u64);
    for buffer in buffers {
        table.extend([buffer.word as u64, buffer.rank as u64, buffer.element_bytes]);
        table.extend([buffer.is_written, buffer.is_touched_by_host].map(u64::from));
    }
}

struct Reader<'t> {
    words: std::slice::Iter<'t, u64>,
}

impl Reader<'_> {
    fn word(&mut self) -> u64 {
        self.words.next().copied().unwrap_or_default()
    }

    fn sizes(&mut self) -> [u64; 3] {
        from_fn(|_| self.word())
    }

    /// No size is zero.
    fn sizes_if_any(&mut self) -> Option<[u64; 3]> {
        Some(self.sizes()).filter(|&sizes| sizes != [0; 3])
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.word()).map(|_| item(self)).collect()
    }

    fn text(&mut self) -> Vec<u8> {
        self.list(|reader| reader.word() as u8)
    }

    fn buffer(&mut self) -> Buffer {
        Buffer {
            word: self.word() as usize,
            rank: self.word() as usize,
            element_bytes: self.word(),
            is_written: self.word() != 0,
            is_touched_by_host: self.word() != 0,
        }
    }

    fn kernel(&mut self) -> Kernel {
        Kernel {
            symbol: CString::new(self.text()).unwrap_or_default(),
            parameters: self.word() as usize,
            by_value: self.list(|reader| ByValue { index: reader.word() as usize, bytes: reader.word() }),
            largest_grid: self.sizes(),
            threads: self.word()..=self.word(),
            exact_block: self.sizes_if_any(),
            exact_cluster: self.sizes_if_any(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_data_of_a_library_reads_back() {
        let kernel = Kernel {
            symbol: c"first".into(),
            parameters: 3,
            by_value: vec![ByValue { index: 1, bytes: 24 }],
            largest_grid: [4, 5, 6],
            threads: 7..=8,
            exact_block: None,
            exact_cluster: Some([9, 10, 11]),
        };
        let other = Kernel { symbol: c"second".into(), exact_block: Some([12, 13, 14]), ..kernel.clone() };
        let image = Image {
            api: Api::Hip,
            chip: "gfx942".into(),
            code: b"its code"[..].into(),
            kernels: vec![kernel, other],
            limits: Limits { block: [15, 16, 17], work_items: 18, cluster_total: 19, shared_bytes: 20 },
            stack_bytes: 21,
        };
        let buffer =
            Buffer { word: 22, rank: 23, element_bytes: 24, is_written: true, is_touched_by_host: false };
        let functions = [Function { arguments: vec![buffer], results: Vec::new() }, Function::default()];

        let data = library_data(&image, &functions);
        let words: Vec<_> = data.chunks(8).map(|word| u64::from_ne_bytes(word.try_into().unwrap())).collect();
        // SAFETY: it is such data, and is never freed.
        let library = unsafe { Library::read(words.leak().as_ptr()) };
        assert_eq!(*library.program.image(), image);
        assert_eq!(library.functions, functions);
    }
}
