// @__transform_main tiles, bufferizes and maps. @tile stops before mapping, which leaves a program
// that `warpbound run --check` can compare with its sequential meaning.
!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @tile(%root: !op {transform.consumed}) -> !op {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    // 70 rows are no multiple of 16, so the last tiles are short.
    %tile, %blocks = transform.structured.tile_using_forall %matmul tile_sizes [16, 32]
        (mapping = [#gpu.block<y>, #gpu.block<x>]) : (!op) -> (!op, !op)
    %cell, %threads = transform.structured.tile_using_forall %tile tile_sizes [2, 2]
        (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)
    %buffers = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root
        {bufferize_function_boundaries = true} : (!op) -> !op
    // Bufferizing leaves copies of each tile onto itself.
    %function = transform.structured.match ops{["func.func"]} in %buffers : (!op) -> !op
    transform.apply_cse to %function : !op
    transform.apply_patterns to %function { transform.apply_patterns.canonicalization } : !op
    transform.yield %function : !op
  }

  transform.named_sequence @__transform_main(%root: !op {transform.consumed}) {
    %function = transform.include @tile failures(propagate) (%root) : (!op) -> !op
    %launch = transform.wb.map_forall_to_blocks %function generate_gpu_launch : (!op) -> !op
    transform.wb.map_nested_forall_to_threads %launch : (!op) -> !op
    transform.yield
  }
}
