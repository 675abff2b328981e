// RUN: warpbound-opt %s --wb-lower 2> warning | FileCheck %s
// RUN: grep -q "sm_80.* is dropped" warning

// CHECK: [#nvvm.target<O = 1, chip = "sm_90", features = "+ptx78", flags = {fast}, link = ["mine.bc"]>]
gpu.module @nvidia [#nvvm.target<O = 1, chip = "sm_90", features = "+ptx60", flags = {fast}, link = ["mine.bc"]>,
                    #nvvm.target<chip = "sm_80">] {
}

// CHECK: [#rocdl.target<chip = "gfx1100", features = "+wavefrontsize32", abi = "500", flags = {daz, no_wave64}>]
gpu.module @amd [#rocdl.target<chip = "gfx1100", abi = "500", flags = {daz}>] {
}
