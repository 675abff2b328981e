//! Fills the lanes with random numbers, and holds an op's result against the plain product of the matrices
//! that those are by a layout.

use super::{
    numbers::{bits_of, pack, random},
    warp::{Warp, load, store},
};
use anyhow::{Result, ensure};
use std::ops::Range;
use warpbound::run::Device;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Matrix {
    A,
    B,
    /// And the result.
    C,
}

/// An element. Of a factor, `row` is the row of A or the column of B, and `column` is k.
#[derive(Clone, Copy)]
pub struct Entry {
    pub matrix: Matrix,
    pub block: usize,
    pub row: usize,
    pub column: usize,
}

/// Where an element is.
pub struct Slot {
    pub lane: usize,
    pub position: usize,
}

/// One instruction, with one choice of its modifiers.
pub struct Product {
    /// Makes `%d` from `%a`, `%b` and `%c`. All are vectors of one dimension, of integers without a sign.
    pub code: String,
    /// Its m, n and k.
    pub sizes: [usize; 3],
    pub blocks: usize,
    /// Of the elements of A, B and C.
    pub types: [&'static str; 3],
    /// Of a lane's vectors.
    pub lengths: [usize; 3],
    pub layout: Box<dyn Fn(Entry) -> Slot>,
    /// What an element is multiplied by first.
    pub weight: Box<dyn Fn(Entry) -> f64>,
    /// What a pair of elements adds to their sum.
    pub term: fn(f64, f64) -> f64,
    /// The lanes from this one on repeat the factors of the first.
    pub period: usize,
}

impl Product {
    /// One of a single block, with no modifier and no code yet, whose lanes share each matrix evenly.
    pub fn new(
        lanes: usize,
        sizes: [usize; 3],
        types: [&'static str; 3],
        layout: impl Fn(Entry) -> Slot + 'static,
    ) -> Self {
        let [m, n, k] = sizes;
        Self {
            code: String::new(),
            sizes,
            blocks: 1,
            types,
            lengths: [m * k, n * k, m * n].map(|count| count / lanes),
            layout: Box::new(layout),
            weight: Box::new(|_| 1.0),
            term: |a, b| a * b,
            period: lanes,
        }
    }

    pub fn in_blocks(self, blocks: usize, lanes: usize) -> Self {
        let [m, n, k] = self.sizes;
        Self { blocks, lengths: [m * k, n * k, m * n].map(|count| count * blocks / lanes), ..self }
    }

    /// The types of `%a`, `%b` and `%c`.
    pub fn vectors(&self) -> [String; 3] {
        [0, 1, 2].map(|index| {
            format!("vector<{}x{}>", self.lengths[index], self.types[index].trim_start_matches('u'))
        })
    }
}

/// A product in a kernel.
struct Placed {
    product: Product,
    /// For each of A, B and C: each lane's vector.
    values: [Vec<Vec<f64>>; 3],
    result: Range<usize>,
}

pub fn check(chip: &str, device: Device, products: Vec<Product>) -> Result<()> {
    let mut warp = Warp::new(chip);
    let mut rng = fastrand::Rng::with_seed(15);
    let placed: Vec<_> = products.into_iter().map(|product| place(product, &mut warp, &mut rng)).collect();
    let rows = warp.run(device)?;
    placed.iter().try_for_each(|placed| placed.compare(&rows))
}

fn place(product: Product, warp: &mut Warp, rng: &mut fastrand::Rng) -> Placed {
    let lanes = warp.lanes();
    let values = [Matrix::A, Matrix::B, Matrix::C].map(|matrix| {
        let ty = product.types[matrix as usize];
        let vector = |_| (0..product.lengths[matrix as usize]).map(|_| random(ty, rng)).collect::<Vec<_>>();
        let distinct: Vec<_> =
            (0..if matrix == Matrix::C { lanes } else { product.period }).map(vector).collect();
        distinct.iter().cycle().take(lanes).cloned().collect::<Vec<_>>()
    });
    let vectors = product.vectors();
    let parts = [0, 1, 2].map(|index| warp.reserve(|lane| pack(product.types[index], &values[index][lane])));
    let loads = [0, 1, 2].map(|index| load(["%a", "%b", "%c"][index], &vectors[index], &parts[index]));
    let [.., result] = parts;
    warp.add_part(&format!("{}{}\n{}", loads.concat(), product.code, store("%d", &vectors[2], &result)));
    Placed { product, values, result }
}

impl Placed {
    fn value(&self, matrix: Matrix, block: usize, row: usize, column: usize) -> f64 {
        let entry = Entry { matrix, block, row, column };
        let Slot { lane, position } = (self.product.layout)(entry);
        self.values[matrix as usize][lane][position] * (self.product.weight)(entry)
    }

    fn compare(&self, rows: &[Vec<u8>]) -> Result<()> {
        let Product { sizes: [m, n, k], blocks, types: [.., ty], term, ref code, .. } = self.product;
        for index in 0..blocks * m * n {
            let [block, row, column] = [index / (m * n), index / n % m, index % n];
            let factors =
                |k| term(self.value(Matrix::A, block, row, k), self.value(Matrix::B, block, column, k));
            let sum = self.value(Matrix::C, block, row, column) + (0..k).map(factors).sum::<f64>();
            let Slot { lane, position } =
                (self.product.layout)(Entry { matrix: Matrix::C, block, row, column });
            let size = bits_of(ty) / 8;
            let found = &rows[lane][self.result.start + position * size..][..size];
            let is_negative_zero = sum == 0.0 && found.split_last() == Some((&0x80, &vec![0; size - 1]));
            ensure!(
                found == pack(ty, &[sum]) || is_negative_zero,
                "row {row}, column {column} of block {block} should be {sum}, but has the bytes {found:x?}:\n{code}"
            );
        }
        Ok(())
    }
}
