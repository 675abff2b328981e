// RUN: warpbound compile %s --chip sm_90 -o plain.ptx
// RUN: { printf '\xef\xbb\xbf'; sed 's/$/\r/' %s; } > windows.mlir
// RUN: warpbound-opt windows.mlir --emit-bytecode -o bytecode.mlirbc
// RUN: for input in windows.mlir bytecode.mlirbc; do warpbound compile --chip sm_90 < $input | cmp - plain.ptx; done
// RUN: iconv -t UTF-16 %s > wide.mlir; head -c 999 "$(command -v bash)" > junk.mlir; truncate -s 1025M huge.mlir
// RUN: { printf 'module {%.0s' {1..1002}; printf '}%.0s' {1..1002}; } > deep.mlir
// RUN: mlir-opt deep.mlir --emit-bytecode -o deeper.mlirbc; echo 'func.func @f( {' > broken.mlir
// RUN: echo old > out
// RUN: for tool in warpbound-opt "warpbound compile --chip sm_90"; do
// RUN:   for case in wide.mlir:UTF-16 junk.mlir:binary huge.mlir:"1 GiB" deep.mlir:1000 deeper.mlirbc:1000 absent.mlir:"No such file" \
// RUN:       broken.mlir:"^broken.mlir:1:.* error" .:directory; do
// RUN:     status=0; $tool "${case%%:*}" -o out 2> error || status=$?
// RUN:     test $status = 1; grep -q "${case#*:}" error; grep -qx old out
// RUN:   done
// RUN:   not $tool %s -o absent/out 2>&1 | grep -c "cannot write absent/out"
// RUN:   not $tool %s -o /dev/full 2>&1 | grep -c "No space left"
// RUN: done
// RUN: cp %s source.mlir; not warpbound compile source.mlir --chip sm_90 -o ./source.mlir 2> error; cmp source.mlir %s
// RUN: status=0; warpbound-opt --help 2>&1 | true || status=$?; test $status -le 1
// RUN: test "$(ls -A | grep -c '^\.warpbound')" = 0
// RUN: status=0; warpbound compile %s --emit nonsense 2> /dev/null || status=$?; test $status = 2
// RUN: not warpbound compile %s --chip sm90 2>&1 | grep -c "did you mean 'sm_90'"
// RUN: echo 'module attributes {a.b = array<index: 1>} {}' | not warpbound-opt 2>&1 | grep -c "cannot hold index"

func.func @f(%m: memref<4096xi32>, %n: index) {
  %one = arith.constant 1 : i32
  scf.forall (%t) in (64) {
    memref.store %one, %m[%t] : memref<4096xi32>
  } {mapping = [#gpu.thread<x>]}
  return
}
