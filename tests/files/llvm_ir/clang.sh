# Shell functions for the tests in this folder.

# device_ir SOURCE CHIP [FLAG...] writes the LLVM IR of a CUDA or HIP source to k.ll.
device_ir() {
    local language="-x hip"
    [[ $2 == sm_* ]] && language="-x cuda --cuda-feature=+ptx80 -Wno-unknown-cuda-version"
    clang $language --cuda-device-only --offload-arch="$2" -nogpuinc -nogpulib -S -emit-llvm "$1" "${@:3}" -o k.ll
}

# each_build SOURCE COMMAND... runs the command on the k.ll of both vendors, with and without optimization.
each_build() {
    for chip in sm_80 gfx942; do
        for level in -O0 -O3; do
            echo "$chip $level" >&2
            device_ir "$1" $chip $level
            "${@:2}"
        done
    done
}

# refused COMMAND... gives what a command says when it fails on bad input, as it must.
refused() {
    local status=0
    "$@" 2>&1 || status=$?
    test $status = 1
}
