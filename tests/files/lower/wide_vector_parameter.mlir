// No parameter of PTX is aligned to more than 128 bytes.
// RUN: warpbound compile %s --chip sm_90 --manifest launch.json 2> warnings | grep -c 'align 128 .b8 k_param_1'
// RUN: grep -q '"offset": 128' launch.json
gpu.module @m {
  gpu.func @k(%first: i8, %wide: vector<32xf64>) kernel { gpu.return }
}
