//! AMD's DPP, swizzles and permlanes. Lane l gives 100 + l, and would keep 200 + l.

use super::warp::{Warp, load, store};
use anyhow::{Result, ensure};
use warpbound::run::Device;

/// What a lane gets.
#[derive(Clone, Copy)]
enum Gets {
    From(usize),
    Kept,
    Zero,
}

use Gets::*;

/// Code that makes the `i32` `%got` from `%old` and `%given`, and what each lane should get.
struct Case {
    code: String,
    expected: Box<dyn Fn(usize) -> Gets>,
}

fn case(code: impl Into<String>, expected: impl Fn(usize) -> Gets + 'static) -> Case {
    Case { code: code.into(), expected: Box::new(expected) }
}

fn dpp(control: &str, expected: impl Fn(usize) -> Gets + 'static) -> Case {
    case(format!("%got = amdgpu.dpp %old %given {control} : i32"), expected)
}

/// The same case in which only the even lanes take part. The others keep their value.
fn among_even(inner: Case) -> Case {
    let code = format!(
        "%is_odd = arith.trunci %lane32 : i32 to i1
         %got = scf.if %is_odd -> i32 {{ scf.yield %old : i32 }} else {{ {}\n scf.yield %inner : i32 }}",
        inner.code.replace("%got", "%inner")
    );
    case(code, move |lane| if lane % 2 == 1 { Kept } else { (inner.expected)(lane) })
}

fn on_every_chip() -> Vec<Case> {
    vec![
        dpp("quad_perm([2, 2, 3, 0])", |lane| From(lane / 4 * 4 + [2, 2, 3, 0][lane % 4])),
        dpp("row_shl(3 : i32)", |lane| if lane % 16 < 13 { From(lane + 3) } else { Kept }),
        dpp(
            "row_shr(5 : i32) {bound_ctrl = true}",
            |lane| if lane % 16 >= 5 { From(lane - 5) } else { Zero },
        ),
        dpp("row_ror(4 : i32)", |lane| From(if lane % 16 >= 4 { lane - 4 } else { lane + 12 })),
        dpp("row_mirror", |lane| From(lane / 16 * 16 + 15 - lane % 16)),
        dpp("row_half_mirror {row_mask = 6 : i32, bank_mask = 9 : i32, bound_ctrl = true}", |lane| {
            let is_enabled = (16..48).contains(&lane) && !(4..12).contains(&(lane % 16));
            if is_enabled { From(lane / 8 * 8 + 7 - lane % 8) } else { Kept }
        }),
        among_even(dpp("row_shl(1 : i32)", |_| Kept)),
        among_even(dpp("row_shl(1 : i32) {bound_ctrl = true}", |_| Zero)),
        case("%got = amdgpu.swizzle_bitmode %given 27 1 18 : i32", |lane| {
            From(lane / 32 * 32 + ((lane & 27 | 1) ^ 18))
        }),
        among_even(case("%got = amdgpu.swizzle_bitmode %given 31 0 1 : i32", |_| Zero)),
        case(
            "%quads = arith.constant 0x801B : i32
             %got = rocdl.ds_swizzle %given, %quads : (i32, i32) -> i32",
            |lane| From(lane ^ 3),
        ),
        // Values of one and a half words, and of less than one.
        case(
            "%short = arith.trunci %given : i32 to i16
             %three = vector.broadcast %short : i16 to vector<3xi16>
             %moved = amdgpu.swizzle_bitmode %three 31 0 5 : vector<3xi16>
             %last = vector.extract %moved[2] : i16 from vector<3xi16>
             %got = arith.extui %last : i16 to i32",
            |lane| From(lane ^ 5),
        ),
        case(
            "%x = arith.uitofp %old : i32 to f16
             %y = arith.uitofp %given : i32 to f16
             %moved = amdgpu.dpp %x %y row_shr(1 : i32) : f16
             %got = arith.fptoui %moved : f16 to i32",
            |lane| if lane % 16 > 0 { From(lane - 1) } else { Kept },
        ),
    ]
}

fn across_rows() -> Vec<Case> {
    vec![
        dpp("wave_shl", |lane| if lane < 63 { From(lane + 1) } else { Kept }),
        dpp("wave_shr", |lane| if lane > 0 { From(lane - 1) } else { Kept }),
        dpp("wave_rol", |lane| From((lane + 1) % 64)),
        dpp("wave_ror", |lane| From((lane + 63) % 64)),
        dpp("row_bcast_15 {row_mask = 10 : i32}", |lane| {
            if lane & 16 != 0 { From(lane / 16 * 16 - 1) } else { Kept }
        }),
        dpp("row_bcast_31 {row_mask = 12 : i32}", |lane| if lane >= 32 { From(31) } else { Kept }),
    ]
}

fn swaps() -> Vec<Case> {
    let first_of_pair =
        "%pair = rocdl.permlane16.swap %old, %given, false, false : (i32, i32) -> !llvm.struct<(i32, i32)>
                         %got = llvm.extractvalue %pair[0] : !llvm.struct<(i32, i32)>";
    vec![
        case("%got = amdgpu.permlane_swap %given 16 : i32", |lane| From(lane ^ 16)),
        case("%got = amdgpu.permlane_swap %given 32 : i32", |lane| From(lane ^ 32)),
        case(first_of_pair, |lane| if lane & 16 != 0 { From(lane - 16) } else { Kept }),
    ]
}

fn from_gfx10() -> Vec<Case> {
    let raw_dpp =
        |control: u32| format!("%got = rocdl.update.dpp %old, %given with {control}, 15, 15, false : i32");
    vec![
        case(raw_dpp(0x155), |lane| From(lane / 16 * 16 + 5)),
        case(raw_dpp(0x166), |lane| From(lane ^ 6)),
        case(
            "%low = arith.constant 0x87654321 : i32
             %high = arith.constant 0x0FEDCBA9 : i32
             %got = rocdl.permlanex16 %old, %given, %low, %high, false, false : i32, i32",
            |lane| From(((lane / 16) ^ 1) * 16 + (lane + 1) % 16),
        ),
    ]
}

pub fn check(chip: &str) -> Result<()> {
    let mut warp = Warp::new(chip);
    let cases = match warp.target.chip() {
        "gfx90a" => [on_every_chip(), across_rows()],
        "gfx950" => [swaps(), across_rows()],
        _ => [on_every_chip(), from_gfx10()],
    };
    let word = |number: usize| (number as u32).to_le_bytes();
    let inputs = warp.reserve(|lane| [word(200 + lane), word(100 + lane)].concat());
    let mut placed = Vec::new();
    for case in cases.into_iter().flatten() {
        let result = warp.reserve(|_| vec![0xFF; 4]);
        warp.add_part(&format!(
            "{}%old = vector.extract %both[0] : i32 from vector<2xi32>
             %given = vector.extract %both[1] : i32 from vector<2xi32>
             {}
             %result = vector.broadcast %got : i32 to vector<1xi32>\n{}",
            load("%both", "vector<2xi32>", &inputs),
            case.code,
            store("%result", "vector<1xi32>", &result)
        ));
        placed.push((case, result));
    }
    for (lane, row) in warp.run(Device::Simulator)?.iter().enumerate() {
        for (case, result) in &placed {
            let expected = match (case.expected)(lane) {
                From(source) => 100 + source,
                Kept => 200 + lane,
                Zero => 0,
            };
            let found = &row[result.clone()];
            ensure!(
                found == word(expected),
                "lane {lane} should get {expected}, not {found:?}:\n{}",
                case.code
            );
        }
    }
    Ok(())
}
