//! Sources of any size, to time.

use crate::kernels::Kernel;

/// `count` kernels, of each kind in turn.
pub fn many_kernels(kinds: &[&Kernel], count: usize) -> String {
    (0..count).map(|i| kinds[i % kinds.len()].tagged(i, i % kinds.len())).collect()
}

/// One kernel of `count` ops: index math, a load and a store, over and over.
pub fn long_kernel(count: usize) -> Kernel {
    const OPS_IN_A_STEP: usize = 4;
    let step = |i: usize| {
        format!(
            "%i{i} = affine.apply affine_map<(d0, d1) -> ((d0 * 128 + d1 + {i}) mod 4000)>(%b, %t)
             %v{i} = memref.load %in[%i{i}] : memref<4000xf32>
             %s{} = arith.addf %s{i}, %v{i} : f32
             memref.store %s{0}, %out[%b, %t] : memref<64x128xf32>\n",
            i + 1
        )
    };
    let source = format!(
        "// block: 128 1 1
         func.func @long(%in: memref<4000xf32>, %out: memref<64x128xf32>, %s0: f32) {{
           scf.forall (%b) in (64) {{ scf.forall (%t) in (128) {{\n{}}} {{mapping = [#gpu.thread<x>]}} }} {{mapping = [#gpu.block<x>]}}
           return }}",
        (0..count / OPS_IN_A_STEP).map(step).collect::<String>()
    );
    Kernel { name: "long".into(), source }
}

/// A kernel, and `count` private functions of which each calls the next.
pub fn call_chain(count: usize) -> String {
    let link = |i: usize| {
        format!(
            "func.func private @f{i}() -> index {{ %r = func.call @f{}() : () -> index  return %r : index }}\n",
            i + 1
        )
    };
    format!(
        "gpu.module @chain {{\n{}func.func private @f{count}() -> index {{ %r = gpu.thread_id y  return %r : index }}
         gpu.func @k(%out: memref<index>) kernel attributes {{known_block_size = array<i32: 32, 4, 1>}} {{
           %r = func.call @f0() : () -> index  memref.store %r, %out[] : memref<index>  gpu.return }} }}",
        (0..count).map(link).collect::<String>()
    )
}

/// A kernel of `count` views, each of the one before, with a store through each.
pub fn view_chain(count: usize) -> String {
    let view = "memref<?xf32, strided<[1], offset: ?>>";
    let step = |i: usize| {
        format!(
            "%s{next} = memref.subview %s{i}[%t] [%n] [1] : {view} to {view}
             memref.store %v, %s{next}[%b] : {view}\n",
            next = i + 1
        )
    };
    let steps: String = (0..count).map(step).collect();
    on_threads(&format!("%s0 = memref.cast %m : memref<?xf32> to {view}\n{steps}"))
}

/// A kernel in which each thread scales `count` elements in place.
pub fn updates(count: usize) -> String {
    let step = |i: usize| {
        format!(
            "%i{i} = affine.apply affine_map<(d) -> (d + {})>(%t)
             %old{i} = memref.load %m[%i{i}] : memref<?xf32>
             %new{i} = arith.mulf %v, %old{i} : f32
             memref.store %new{i}, %m[%i{i}] : memref<?xf32>\n",
            64 * i
        )
    };
    on_threads(&(0..count).map(step).collect::<String>())
}

/// A kernel of `count` shared buffers, each filled with the one before in reverse.
pub fn shared_stages(count: usize) -> String {
    let stage = |i: usize| {
        format!(
            "%s{next} = memref.alloc() : memref<8xf32>
             scf.forall (%t) in (8) {{
               %opposite = arith.subi %last, %t : index
               %e = memref.load %s{i}[%opposite] : memref<8xf32>
               memref.store %e, %s{next}[%t] : memref<8xf32>
             }} {{mapping = [#gpu.thread<x>]}}\n",
            next = i + 1
        )
    };
    format!(
        "func.func @f(%s0: memref<8xf32>) {{
           %last = arith.constant 7 : index
           scf.forall (%b) in (1) {{
             {}
             memref.copy %s{count}, %s0 : memref<8xf32> to memref<8xf32>
           }} {{mapping = [#gpu.block<x>]}}
           return
         }}",
        (0..count).map(stage).collect::<String>()
    )
}

/// A function whose `body` runs on thread `%t` of block `%b`.
fn on_threads(body: &str) -> String {
    format!(
        "func.func @f(%m: memref<?xf32>, %n: index, %v: f32) {{
           scf.forall (%b) in (8) {{
             scf.forall (%t) in (64) {{
               {body}
             }} {{mapping = [#gpu.thread<x>]}}
           }} {{mapping = [#gpu.block<x>]}}
           return
         }}"
    )
}

/// A network of `count` linalg ops on a batch of run-time size: layers with a product, a norm and a residual.
pub fn network(count: usize) -> String {
    const OPS_IN_A_LAYER: usize = 10;
    const MATRIX: &str = "tensor<?x64xf32>";
    let binary = |op: &str, left: String, right: String| {
        format!("linalg.{op} ins({left}, {right} : {MATRIX}, {MATRIX}) outs(%room : {MATRIX}) -> {MATRIX}")
    };
    let layer = |i: usize| {
        let own = |name: &str| format!("%{name}{i}");
        format!(
            "%zeros{i} = linalg.fill ins(%zero : f32) outs(%room : {MATRIX}) -> {MATRIX}
             %product{i} = linalg.matmul ins(%x{i}, %w : {MATRIX}, tensor<64x64xf32>) outs(%zeros{i} : {MATRIX}) -> {MATRIX}
             %bias{i} = linalg.broadcast ins(%b : tensor<64xf32>) outs(%room : {MATRIX}) dimensions = [0]
             %biased{i} = {}
             %active{i} = {}
             %start{i} = linalg.fill ins(%zero : f32) outs(%column : tensor<?xf32>) -> tensor<?xf32>
             %sum{i} = linalg.reduce {{ arith.addf }} ins(%active{i} : {MATRIX}) outs(%start{i} : tensor<?xf32>) dimensions = [1]
             %sums{i} = linalg.broadcast ins(%sum{i} : tensor<?xf32>) outs(%room : {MATRIX}) dimensions = [1]
             %shares{i} = {}
             %x{} = {}\n",
            binary("add", own("product"), own("bias")),
            binary("max", own("biased"), own("zeros")),
            binary("div", own("active"), own("sums")),
            i + 1,
            binary("add", own("shares"), own("x")),
        )
    };
    let layers = count / OPS_IN_A_LAYER;
    format!(
        "func.func @network(%x0: {MATRIX}, %w: tensor<64x64xf32>, %b: tensor<64xf32>) -> {MATRIX} {{
           %c0 = arith.constant 0 : index
           %zero = arith.constant 0.0 : f32
           %batch = tensor.dim %x0, %c0 : {MATRIX}
           %room = tensor.empty(%batch) : {MATRIX}
           %column = tensor.empty(%batch) : tensor<?xf32>
           {}return %x{layers} : {MATRIX} }}",
        (0..layers).map(layer).collect::<String>()
    )
}

/// `count` elementwise ops, each of the two before it.
pub fn elementwise_chain(count: usize) -> String {
    const TYPE: &str = "tensor<100x300xf32>";
    let step = |i: usize| {
        let op = ["add", "mul", "sub"][i % 3];
        format!(
            "%x{} = linalg.{op} ins(%x{i}, %x{} : {TYPE}, {TYPE}) outs(%x0 : {TYPE}) -> {TYPE}\n",
            i + 2,
            i + 1
        )
    };
    let steps: String = (0..count).map(step).collect();
    format!(
        "func.func @chain(%x0: {TYPE}, %x1: {TYPE}) -> {TYPE} {{\n{steps}return %x{} : {TYPE} }}",
        count + 1
    )
}
