; What the vendors' arithmetic intrinsics and library functions compute, in plain LLVM IR. `models.rs` links these.
;
; `@wb.nvvm.NAME` stands for `@llvm.nvvm.NAME`, and likewise for `amdgcn`. `@wb.ptx.OPCODE` is an instruction of inline
; assembly. Intrinsics of LLVM's own need no declaration, and the library's usual math comes from the host's.

declare float @__nv_sinf(float)
declare float @__nv_cosf(float)
declare float @__nv_expf(float)
declare float @__nv_logf(float)
declare float @__nv_tanhf(float)
declare float @__nv_nextafterf(float, float)
declare double @__nv_sin(double)
declare double @__nv_cos(double)
declare double @__nv_nextafter(double, double)

; Floats, rounded to nearest.
define float @wb.nvvm.add.rn.f(float %a, float %b) { %r = fadd float %a, %b  ret float %r }
define float @wb.nvvm.mul.rn.f(float %a, float %b) { %r = fmul float %a, %b  ret float %r }
define float @wb.nvvm.div.rn.f(float %a, float %b) { %r = fdiv float %a, %b  ret float %r }
define float @wb.nvvm.rcp.rn.f(float %a) { %r = fdiv float 1.0, %a  ret float %r }
define float @wb.nvvm.fma.rn.f(float %a, float %b, float %c) { %r = call float @llvm.fma.f32(float %a, float %b, float %c)  ret float %r }
define float @wb.nvvm.sqrt.rn.f(float %a) { %r = call float @llvm.sqrt.f32(float %a)  ret float %r }
define float @wb.nvvm.fabs.f32(float %a) { %r = call float @llvm.fabs.f32(float %a)  ret float %r }
define float @wb.nvvm.floor.f(float %a) { %r = call float @llvm.floor.f32(float %a)  ret float %r }
define float @wb.nvvm.ceil.f(float %a) { %r = call float @llvm.ceil.f32(float %a)  ret float %r }
define float @wb.nvvm.trunc.f(float %a) { %r = call float @llvm.trunc.f32(float %a)  ret float %r }
define float @wb.nvvm.round.f(float %a) { %r = call float @llvm.roundeven.f32(float %a)  ret float %r }
define float @wb.nvvm.fmax.f(float %a, float %b) { %r = call float @llvm.maxnum.f32(float %a, float %b)  ret float %r }
define float @wb.nvvm.fmin.f(float %a, float %b) { %r = call float @llvm.minnum.f32(float %a, float %b)  ret float %r }
define double @wb.nvvm.add.rn.d(double %a, double %b) { %r = fadd double %a, %b  ret double %r }
define double @wb.nvvm.mul.rn.d(double %a, double %b) { %r = fmul double %a, %b  ret double %r }
define double @wb.nvvm.div.rn.d(double %a, double %b) { %r = fdiv double %a, %b  ret double %r }
define double @wb.nvvm.rcp.rn.d(double %a) { %r = fdiv double 1.0, %a  ret double %r }
define double @wb.nvvm.fma.rn.d(double %a, double %b, double %c) { %r = call double @llvm.fma.f64(double %a, double %b, double %c)  ret double %r }
define double @wb.nvvm.sqrt.rn.d(double %a) { %r = call double @llvm.sqrt.f64(double %a)  ret double %r }
define double @wb.nvvm.fabs.f64(double %a) { %r = call double @llvm.fabs.f64(double %a)  ret double %r }
define double @wb.nvvm.floor.d(double %a) { %r = call double @llvm.floor.f64(double %a)  ret double %r }
define double @wb.nvvm.ceil.d(double %a) { %r = call double @llvm.ceil.f64(double %a)  ret double %r }
define double @wb.nvvm.trunc.d(double %a) { %r = call double @llvm.trunc.f64(double %a)  ret double %r }
define double @wb.nvvm.round.d(double %a) { %r = call double @llvm.roundeven.f64(double %a)  ret double %r }
define double @wb.nvvm.fmax.d(double %a, double %b) { %r = call double @llvm.maxnum.f64(double %a, double %b)  ret double %r }
define double @wb.nvvm.fmin.d(double %a, double %b) { %r = call double @llvm.minnum.f64(double %a, double %b)  ret double %r }
define float @wb.nvvm.sqrt.f(float %a) { %r = call float @llvm.sqrt.f32(float %a)  ret float %r }
define float @wb.nvvm.saturate.f(float %a) { %b = call float @llvm.maxnum.f32(float %a, float 0.0)  %r = call float @llvm.minnum.f32(float %b, float 1.0)  ret float %r }

; The approximations on doubles give the nearest one here.
define double @wb.nvvm.rcp.approx.ftz.d(double %a) { %r = fdiv double 1.0, %a  ret double %r }
define double @wb.nvvm.rsqrt.approx.d(double %a) { %b = call double @llvm.sqrt.f64(double %a)  %r = fdiv double 1.0, %b  ret double %r }
define double @wb.amdgcn.rcp.f64(double %a) { %r = call double @wb.nvvm.rcp.approx.ftz.d(double %a)  ret double %r }
define double @wb.amdgcn.rsq.f64(double %a) { %r = call double @wb.nvvm.rsqrt.approx.d(double %a)  ret double %r }

; Other roundings. The nearest result takes one step toward `%goal` if the exact one lies on that side of it.
define double @error_of_sum(double %a, double %b) {
  %sum = fadd double %a, %b
  %b_taken = fsub double %sum, %a
  %a_taken = fsub double %sum, %b_taken
  %a_lost = fsub double %a, %a_taken
  %b_lost = fsub double %b, %b_taken
  %lost = fadd double %a_lost, %b_lost
  ret double %lost
}
define i1 @lies_toward(double %nearest, double %lost, double %goal) {
  %is_exact_below = fcmp olt double %lost, 0.0
  %is_exact_above = fcmp ogt double %lost, 0.0
  %is_goal_below = fcmp olt double %goal, %nearest
  %lies = select i1 %is_goal_below, i1 %is_exact_below, i1 %is_exact_above
  ret i1 %lies
}
define float @fma_toward(float %a, float %b, float %c, float %goal) {
  %wide_a = fpext float %a to double
  %wide_b = fpext float %b to double
  %wide_c = fpext float %c to double
  %wide_goal = fpext float %goal to double
  %product = fmul double %wide_a, %wide_b
  %sum = fadd double %product, %wide_c
  %near = fptrunc double %sum to float
  %wide_near = fpext float %near to double
  %lost_in_sum = call double @error_of_sum(double %product, double %wide_c)
  %lost_in_cut = fsub double %sum, %wide_near
  %lost = fadd double %lost_in_cut, %lost_in_sum
  %steps = call i1 @lies_toward(double %wide_near, double %lost, double %wide_goal)
  %next = call float @__nv_nextafterf(float %near, float %goal)
  %rounded = select i1 %steps, float %next, float %near
  ret float %rounded
}
define double @wb.nvvm.add.rz.d(double %a, double %b) {
  %near = fadd double %a, %b
  %lost = call double @error_of_sum(double %a, double %b)
  %steps = call i1 @lies_toward(double %near, double %lost, double 0.0)
  %next = call double @__nv_nextafter(double %near, double 0.0)
  %rounded = select i1 %steps, double %next, double %near
  ret double %rounded
}
define float @wb.nvvm.fma.rz.f(float %a, float %b, float %c) { %r = call float @fma_toward(float %a, float %b, float %c, float 0.0)  ret float %r }
define float @wb.nvvm.add.rz.f(float %a, float %b) { %r = call float @wb.nvvm.fma.rz.f(float %a, float 1.0, float %b)  ret float %r }
define float @wb.nvvm.mul.rz.f(float %a, float %b) { %r = call float @wb.nvvm.fma.rz.f(float %a, float %b, float -0.0)  ret float %r }
define float @wb.nvvm.fma.rm.f(float %a, float %b, float %c) { %r = call float @fma_toward(float %a, float %b, float %c, float 0xFFF0000000000000)  ret float %r }
define float @wb.nvvm.add.rm.f(float %a, float %b) { %r = call float @wb.nvvm.fma.rm.f(float %a, float 1.0, float %b)  ret float %r }
define float @wb.nvvm.mul.rm.f(float %a, float %b) { %r = call float @wb.nvvm.fma.rm.f(float %a, float %b, float -0.0)  ret float %r }
define float @wb.nvvm.fma.rp.f(float %a, float %b, float %c) { %r = call float @fma_toward(float %a, float %b, float %c, float 0x7FF0000000000000)  ret float %r }
define float @wb.nvvm.add.rp.f(float %a, float %b) { %r = call float @wb.nvvm.fma.rp.f(float %a, float 1.0, float %b)  ret float %r }
define float @wb.nvvm.mul.rp.f(float %a, float %b) { %r = call float @wb.nvvm.fma.rp.f(float %a, float %b, float -0.0)  ret float %r }
define float @cut_toward(double %exact, float %goal) {
  %near = fptrunc double %exact to float
  %wide_near = fpext float %near to double
  %wide_goal = fpext float %goal to double
  %lost = fsub double %exact, %wide_near
  %steps = call i1 @lies_toward(double %wide_near, double %lost, double %wide_goal)
  %next = call float @__nv_nextafterf(float %near, float %goal)
  %rounded = select i1 %steps, float %next, float %near
  ret float %rounded
}
define float @wb.nvvm.d2f.rz(double %a) { %r = call float @cut_toward(double %a, float 0.0)  ret float %r }
define float @wb.nvvm.i2f.rz(i32 %a) { %b = sitofp i32 %a to double  %r = call float @wb.nvvm.d2f.rz(double %b)  ret float %r }
define float @wb.nvvm.ui2f.rz(i32 %a) { %b = uitofp i32 %a to double  %r = call float @wb.nvvm.d2f.rz(double %b)  ret float %r }
define float @wb.nvvm.d2f.rm(double %a) { %r = call float @cut_toward(double %a, float 0xFFF0000000000000)  ret float %r }
define float @wb.nvvm.i2f.rm(i32 %a) { %b = sitofp i32 %a to double  %r = call float @wb.nvvm.d2f.rm(double %b)  ret float %r }
define float @wb.nvvm.ui2f.rm(i32 %a) { %b = uitofp i32 %a to double  %r = call float @wb.nvvm.d2f.rm(double %b)  ret float %r }
define float @wb.nvvm.d2f.rp(double %a) { %r = call float @cut_toward(double %a, float 0x7FF0000000000000)  ret float %r }
define float @wb.nvvm.i2f.rp(i32 %a) { %b = sitofp i32 %a to double  %r = call float @wb.nvvm.d2f.rp(double %b)  ret float %r }
define float @wb.nvvm.ui2f.rp(i32 %a) { %b = uitofp i32 %a to double  %r = call float @wb.nvvm.d2f.rp(double %b)  ret float %r }

; Conversions to integers saturate.
define i32 @wb.nvvm.f2i.rz(float %a) { %r = call i32 @llvm.fptosi.sat.i32.f32(float %a)  ret i32 %r }
define i32 @wb.nvvm.f2i.rn(float %a) { %b = call float @llvm.roundeven.f32(float %a)  %r = call i32 @wb.nvvm.f2i.rz(float %b)  ret i32 %r }
define i32 @wb.nvvm.f2i.rm(float %a) { %b = call float @llvm.floor.f32(float %a)  %r = call i32 @wb.nvvm.f2i.rz(float %b)  ret i32 %r }
define i32 @wb.nvvm.f2i.rp(float %a) { %b = call float @llvm.ceil.f32(float %a)  %r = call i32 @wb.nvvm.f2i.rz(float %b)  ret i32 %r }
define i32 @wb.nvvm.f2ui.rz(float %a) { %r = call i32 @llvm.fptoui.sat.i32.f32(float %a)  ret i32 %r }
define i32 @wb.nvvm.f2ui.rn(float %a) { %b = call float @llvm.roundeven.f32(float %a)  %r = call i32 @wb.nvvm.f2ui.rz(float %b)  ret i32 %r }
define i64 @wb.nvvm.f2ll.rz(float %a) { %r = call i64 @llvm.fptosi.sat.i64.f32(float %a)  ret i64 %r }
define i64 @wb.nvvm.f2ll.rn(float %a) { %b = call float @llvm.roundeven.f32(float %a)  %r = call i64 @wb.nvvm.f2ll.rz(float %b)  ret i64 %r }
define i32 @wb.nvvm.d2i.rz(double %a) { %r = call i32 @llvm.fptosi.sat.i32.f64(double %a)  ret i32 %r }
define i32 @wb.nvvm.d2i.rn(double %a) { %b = call double @llvm.roundeven.f64(double %a)  %r = call i32 @wb.nvvm.d2i.rz(double %b)  ret i32 %r }
define i32 @wb.nvvm.d2ui.rz(double %a) { %r = call i32 @llvm.fptoui.sat.i32.f64(double %a)  ret i32 %r }
define i32 @wb.nvvm.d2ui.rn(double %a) { %b = call double @llvm.roundeven.f64(double %a)  %r = call i32 @wb.nvvm.d2ui.rz(double %b)  ret i32 %r }
define i64 @wb.nvvm.d2ll.rz(double %a) { %r = call i64 @llvm.fptosi.sat.i64.f64(double %a)  ret i64 %r }
define i64 @wb.nvvm.d2ll.rn(double %a) { %b = call double @llvm.roundeven.f64(double %a)  %r = call i64 @wb.nvvm.d2ll.rz(double %b)  ret i64 %r }

; The halves of a double.
define i32 @wb.nvvm.d2i.lo(double %a) { %b = bitcast double %a to <2 x i32>  %r = extractelement <2 x i32> %b, i32 0  ret i32 %r }
define i32 @wb.nvvm.d2i.hi(double %a) { %b = bitcast double %a to <2 x i32>  %r = extractelement <2 x i32> %b, i32 1  ret i32 %r }
define double @wb.nvvm.lohi.i2d(i32 %low, i32 %high) {
  %half = insertelement <2 x i32> poison, i32 %low, i32 0
  %both = insertelement <2 x i32> %half, i32 %high, i32 1
  %whole = bitcast <2 x i32> %both to double
  ret double %whole
}

; Parts of products.
define i32 @wb.nvvm.mulhi.i(i32 %a, i32 %b) {
  %x = sext i32 %a to i64
  %y = sext i32 %b to i64
  %product = mul i64 %x, %y
  %high = lshr i64 %product, 32
  %r = trunc i64 %high to i32
  ret i32 %r
}
define i32 @wb.nvvm.mulhi.ui(i32 %a, i32 %b) {
  %x = zext i32 %a to i64
  %y = zext i32 %b to i64
  %product = mul i64 %x, %y
  %high = lshr i64 %product, 32
  %r = trunc i64 %high to i32
  ret i32 %r
}
define i64 @wb.nvvm.mulhi.ll(i64 %a, i64 %b) {
  %x = sext i64 %a to i128
  %y = sext i64 %b to i128
  %product = mul i128 %x, %y
  %high = lshr i128 %product, 64
  %r = trunc i128 %high to i64
  ret i64 %r
}
define i64 @wb.nvvm.mulhi.ull(i64 %a, i64 %b) {
  %x = zext i64 %a to i128
  %y = zext i64 %b to i128
  %product = mul i128 %x, %y
  %high = lshr i128 %product, 64
  %r = trunc i128 %high to i64
  ret i64 %r
}
define i32 @wb.nvvm.mul24.i(i32 %a, i32 %b) {
  %short_a = trunc i32 %a to i24
  %short_b = trunc i32 %b to i24
  %x = sext i24 %short_a to i32
  %y = sext i24 %short_b to i32
  %r = mul i32 %x, %y
  ret i32 %r
}
define i32 @wb.nvvm.mul24.ui(i32 %a, i32 %b) {
  %short_a = trunc i32 %a to i24
  %short_b = trunc i32 %b to i24
  %x = zext i24 %short_a to i32
  %y = zext i24 %short_b to i32
  %r = mul i32 %x, %y
  ret i32 %r
}

; Atomics with a scope, such as `atomicAdd_block`.
define i32 @wb.nvvm.atomic.add.gen.i.cta.i32.p0(ptr %p, i32 %a) { %r = atomicrmw add ptr %p, i32 %a syncscope("block") monotonic  ret i32 %r }
define i32 @wb.nvvm.atomic.exch.gen.i.cta.i32.p0(ptr %p, i32 %a) { %r = atomicrmw xchg ptr %p, i32 %a syncscope("block") monotonic  ret i32 %r }
define i32 @wb.nvvm.atomic.and.gen.i.cta.i32.p0(ptr %p, i32 %a) { %r = atomicrmw and ptr %p, i32 %a syncscope("block") monotonic  ret i32 %r }
define i32 @wb.nvvm.atomic.or.gen.i.cta.i32.p0(ptr %p, i32 %a) { %r = atomicrmw or ptr %p, i32 %a syncscope("block") monotonic  ret i32 %r }
define i32 @wb.nvvm.atomic.xor.gen.i.cta.i32.p0(ptr %p, i32 %a) { %r = atomicrmw xor ptr %p, i32 %a syncscope("block") monotonic  ret i32 %r }
define float @wb.nvvm.atomic.add.gen.f.cta.f32.p0(ptr %p, float %a) { %r = atomicrmw fadd ptr %p, float %a syncscope("block") monotonic  ret float %r }
define i32 @wb.nvvm.atomic.cas.gen.i.cta.i32.p0(ptr %p, i32 %a, i32 %b) {
  %both = cmpxchg ptr %p, i32 %a, i32 %b syncscope("block") monotonic monotonic
  %r = extractvalue { i32, i1 } %both, 0
  ret i32 %r
}
define i32 @wb.nvvm.atomic.add.gen.i.sys.i32.p0(ptr %p, i32 %a) { %r = atomicrmw add ptr %p, i32 %a monotonic  ret i32 %r }
define i32 @wb.nvvm.atomic.exch.gen.i.sys.i32.p0(ptr %p, i32 %a) { %r = atomicrmw xchg ptr %p, i32 %a monotonic  ret i32 %r }
define i32 @wb.nvvm.atomic.and.gen.i.sys.i32.p0(ptr %p, i32 %a) { %r = atomicrmw and ptr %p, i32 %a monotonic  ret i32 %r }
define i32 @wb.nvvm.atomic.or.gen.i.sys.i32.p0(ptr %p, i32 %a) { %r = atomicrmw or ptr %p, i32 %a monotonic  ret i32 %r }
define i32 @wb.nvvm.atomic.xor.gen.i.sys.i32.p0(ptr %p, i32 %a) { %r = atomicrmw xor ptr %p, i32 %a monotonic  ret i32 %r }
define float @wb.nvvm.atomic.add.gen.f.sys.f32.p0(ptr %p, float %a) { %r = atomicrmw fadd ptr %p, float %a monotonic  ret float %r }
define i32 @wb.nvvm.atomic.cas.gen.i.sys.i32.p0(ptr %p, i32 %a, i32 %b) {
  %both = cmpxchg ptr %p, i32 %a, i32 %b monotonic monotonic
  %r = extractvalue { i32, i1 } %both, 0
  ret i32 %r
}

; Each nibble of the selector picks one of eight bytes. Its top bit asks for that byte's sign in every bit.
define i32 @wb.nvvm.prmt(i32 %low, i32 %high, i32 %selector) {
  %joined = call double @wb.nvvm.lohi.i2d(i32 %low, i32 %high)
  %bytes = bitcast double %joined to i64
  %one_source = insertelement <4 x i64> poison, i64 %bytes, i32 0
  %sources = shufflevector <4 x i64> %one_source, <4 x i64> poison, <4 x i32> zeroinitializer
  %one_selector = insertelement <4 x i32> poison, i32 %selector, i32 0
  %selectors = shufflevector <4 x i32> %one_selector, <4 x i32> poison, <4 x i32> zeroinitializer
  %nibbles = lshr <4 x i32> %selectors, <i32 0, i32 4, i32 8, i32 12>
  %indices = and <4 x i32> %nibbles, splat (i32 7)
  %wide_indices = zext <4 x i32> %indices to <4 x i64>
  %distances = shl <4 x i64> %wide_indices, splat (i64 3)
  %moved = lshr <4 x i64> %sources, %distances
  %picked = trunc <4 x i64> %moved to <4 x i8>
  %signs = ashr <4 x i8> %picked, splat (i8 7)
  %top_bits = and <4 x i32> %nibbles, splat (i32 8)
  %wants_sign = icmp ne <4 x i32> %top_bits, zeroinitializer
  %chosen = select <4 x i1> %wants_sign, <4 x i8> %signs, <4 x i8> %picked
  %r = bitcast <4 x i8> %chosen to i32
  ret i32 %r
}

; The lanes of the mask that have the caller's value.
define i32 @wb.nvvm.match.any.sync.i32(i32 %mask, i32 %value) {
start:
  br label %turn
turn:
  %left = phi i32 [ %mask, %start ], [ %still_left, %turn ]
  %found = phi i32 [ 0, %start ], [ %now_found, %turn ]
  %lane = call i32 @llvm.cttz.i32(i32 %left, i1 false)
  %bit = shl i32 1, %lane
  %theirs = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 %mask, i32 %value, i32 %lane, i32 31)
  %agrees = icmp eq i32 %theirs, %value
  %gained = select i1 %agrees, i32 %bit, i32 0
  %now_found = or i32 %found, %gained
  %still_left = xor i32 %left, %bit
  %is_done = icmp eq i32 %still_left, 0
  br i1 %is_done, label %done, label %turn
done:
  ret i32 %now_found
}

; Bit fields and funnel shifts of inline assembly.
define i32 @wb.ptx.bfind(i32 %a) { %b = call i32 @llvm.ctlz.i32(i32 %a, i1 false)  %r = sub i32 31, %b  ret i32 %r }
define i32 @wb.ptx.bfind.shiftamt(i32 %a) {
  %zeros = call i32 @llvm.ctlz.i32(i32 %a, i1 false)
  %is_zero = icmp eq i32 %a, 0
  %r = select i1 %is_zero, i32 -1, i32 %zeros
  ret i32 %r
}
define i32 @wb.ptx.bfe(i32 %a, i32 %start, i32 %length) {
  %short_start = and i32 %start, 255
  %short_length = and i32 %length, 255
  %moved = call i32 @wb.ptx.shf.r.clamp(i32 %a, i32 0, i32 %short_start)
  %mask = call i32 @wb.ptx.shf.l.clamp(i32 -1, i32 0, i32 %short_length)
  %r = and i32 %moved, %mask
  ret i32 %r
}
define i32 @wb.ptx.shf.l.wrap(i32 %low, i32 %high, i32 %by) { %r = call i32 @llvm.fshl.i32(i32 %high, i32 %low, i32 %by)  ret i32 %r }
define i32 @wb.ptx.shf.r.wrap(i32 %low, i32 %high, i32 %by) { %r = call i32 @llvm.fshr.i32(i32 %high, i32 %low, i32 %by)  ret i32 %r }
define i32 @wb.ptx.shf.l.clamp(i32 %low, i32 %high, i32 %by) {
  %moved = call i32 @wb.ptx.shf.l.wrap(i32 %low, i32 %high, i32 %by)
  %is_far = icmp uge i32 %by, 32
  %r = select i1 %is_far, i32 %low, i32 %moved
  ret i32 %r
}
define i32 @wb.ptx.shf.r.clamp(i32 %low, i32 %high, i32 %by) {
  %moved = call i32 @wb.ptx.shf.r.wrap(i32 %low, i32 %high, i32 %by)
  %is_far = icmp uge i32 %by, 32
  %r = select i1 %is_far, i32 %high, i32 %moved
  ret i32 %r
}

; NVIDIA's libdevice.
define i32 @__nv_min(i32 %a, i32 %b) { %r = call i32 @llvm.smin.i32(i32 %a, i32 %b)  ret i32 %r }
define i64 @__nv_llmin(i64 %a, i64 %b) { %r = call i64 @llvm.smin.i64(i64 %a, i64 %b)  ret i64 %r }
define i32 @__nv_max(i32 %a, i32 %b) { %r = call i32 @llvm.smax.i32(i32 %a, i32 %b)  ret i32 %r }
define i64 @__nv_llmax(i64 %a, i64 %b) { %r = call i64 @llvm.smax.i64(i64 %a, i64 %b)  ret i64 %r }
define i32 @__nv_umin(i32 %a, i32 %b) { %r = call i32 @llvm.umin.i32(i32 %a, i32 %b)  ret i32 %r }
define i64 @__nv_ullmin(i64 %a, i64 %b) { %r = call i64 @llvm.umin.i64(i64 %a, i64 %b)  ret i64 %r }
define i32 @__nv_umax(i32 %a, i32 %b) { %r = call i32 @llvm.umax.i32(i32 %a, i32 %b)  ret i32 %r }
define i64 @__nv_ullmax(i64 %a, i64 %b) { %r = call i64 @llvm.umax.i64(i64 %a, i64 %b)  ret i64 %r }
define i32 @__nv_abs(i32 %a) { %r = call i32 @llvm.abs.i32(i32 %a, i1 false)  ret i32 %r }
define i64 @__nv_llabs(i64 %a) { %r = call i64 @llvm.abs.i64(i64 %a, i1 false)  ret i64 %r }
define i32 @__nv_byte_perm(i32 %a, i32 %b, i32 %c) { %d = and i32 %c, u0x7777  %r = call i32 @wb.nvvm.prmt(i32 %a, i32 %b, i32 %d)  ret i32 %r }
define i32 @__nv_popc(i32 %a) { %r = call i32 @llvm.ctpop.i32(i32 %a)  ret i32 %r }
define i32 @__nv_clz(i32 %a) { %r = call i32 @llvm.ctlz.i32(i32 %a, i1 false)  ret i32 %r }
define i32 @__nv_brev(i32 %a) { %r = call i32 @llvm.bitreverse.i32(i32 %a)  ret i32 %r }
define i32 @__nv_popcll(i64 %a) { %b = call i64 @llvm.ctpop.i64(i64 %a)  %r = trunc i64 %b to i32  ret i32 %r }
define i32 @__nv_ffs(i32 %a) {
  %zeros = call i32 @llvm.cttz.i32(i32 %a, i1 false)
  %place = add i32 %zeros, 1
  %is_zero = icmp eq i32 %a, 0
  %r = select i1 %is_zero, i32 0, i32 %place
  ret i32 %r
}
define i32 @__nv_mulhi(i32 %a, i32 %b) { %r = call i32 @wb.nvvm.mulhi.i(i32 %a, i32 %b)  ret i32 %r }
define i32 @__nv_umulhi(i32 %a, i32 %b) { %r = call i32 @wb.nvvm.mulhi.ui(i32 %a, i32 %b)  ret i32 %r }
define i64 @__nv_mul64hi(i64 %a, i64 %b) { %r = call i64 @wb.nvvm.mulhi.ll(i64 %a, i64 %b)  ret i64 %r }
define i64 @__nv_umul64hi(i64 %a, i64 %b) { %r = call i64 @wb.nvvm.mulhi.ull(i64 %a, i64 %b)  ret i64 %r }
define i32 @__nv_mul24(i32 %a, i32 %b) { %r = call i32 @wb.nvvm.mul24.i(i32 %a, i32 %b)  ret i32 %r }
define i32 @__nv_umul24(i32 %a, i32 %b) { %r = call i32 @wb.nvvm.mul24.ui(i32 %a, i32 %b)  ret i32 %r }
define i32 @__nv_float_as_int(float %a) { %r = bitcast float %a to i32  ret i32 %r }
define i32 @__nv_float_as_uint(float %a) { %r = bitcast float %a to i32  ret i32 %r }
define float @__nv_int_as_float(i32 %a) { %r = bitcast i32 %a to float  ret float %r }
define float @__nv_uint_as_float(i32 %a) { %r = bitcast i32 %a to float  ret float %r }
define i64 @__nv_double_as_longlong(double %a) { %r = bitcast double %a to i64  ret i64 %r }
define double @__nv_longlong_as_double(i64 %a) { %r = bitcast i64 %a to double  ret double %r }
define i32 @__nv_float2int_rn(float %a) { %r = call i32 @wb.nvvm.f2i.rn(float %a)  ret i32 %r }
define i32 @__nv_float2int_rz(float %a) { %r = call i32 @wb.nvvm.f2i.rz(float %a)  ret i32 %r }
define float @__nv_fadd_rn(float %a, float %b) { %r = call float @wb.nvvm.add.rn.f(float %a, float %b)  ret float %r }
define float @__nv_fmul_rn(float %a, float %b) { %r = call float @wb.nvvm.mul.rn.f(float %a, float %b)  ret float %r }
define float @__nv_fdiv_rn(float %a, float %b) { %r = call float @wb.nvvm.div.rn.f(float %a, float %b)  ret float %r }
define float @__nv_frcp_rn(float %a) { %r = call float @wb.nvvm.rcp.rn.f(float %a)  ret float %r }
define float @__nv_fsqrt_rn(float %a) { %r = call float @wb.nvvm.sqrt.rn.f(float %a)  ret float %r }
define float @__nv_fmaf_rn(float %a, float %b, float %c) { %r = call float @wb.nvvm.fma.rn.f(float %a, float %b, float %c)  ret float %r }
define float @__nv_saturatef(float %a) { %r = call float @wb.nvvm.saturate.f(float %a)  ret float %r }
define float @__nv_fast_fdividef(float %a, float %b) { %r = call float @llvm.nvvm.div.approx.f(float %a, float %b)  ret float %r }
define float @__nv_ldexpf(float %a, i32 %b) { %r = call float @llvm.ldexp.f32.i32(float %a, i32 %b)  ret float %r }
define i32 @__nv_isnanf(float %a) { %b = call i1 @llvm.is.fpclass.f32(float %a, i32 3)  %r = zext i1 %b to i32  ret i32 %r }
define i32 @__nv_isinff(float %a) { %b = call i1 @llvm.is.fpclass.f32(float %a, i32 516)  %r = zext i1 %b to i32  ret i32 %r }
define void @__nv_sincosf(float %a, ptr %sine, ptr %cosine) {
  %s = call float @__nv_sinf(float %a)
  %c = call float @__nv_cosf(float %a)
  store float %s, ptr %sine
  store float %c, ptr %cosine
  ret void
}
define double @__nv_ldexp(double %a, i32 %b) { %r = call double @llvm.ldexp.f64.i32(double %a, i32 %b)  ret double %r }
define i32 @__nv_isnand(double %a) { %b = call i1 @llvm.is.fpclass.f64(double %a, i32 3)  %r = zext i1 %b to i32  ret i32 %r }
define i32 @__nv_isinfd(double %a) { %b = call i1 @llvm.is.fpclass.f64(double %a, i32 516)  %r = zext i1 %b to i32  ret i32 %r }
define void @__nv_sincos(double %a, ptr %sine, ptr %cosine) {
  %s = call double @__nv_sin(double %a)
  %c = call double @__nv_cos(double %a)
  store double %s, ptr %sine
  store double %c, ptr %cosine
  ret void
}

; ROCm's ocml and ockl.
define float @__ocml_ldexp_f32(float %a, i32 %b) { %r = call float @__nv_ldexpf(float %a, i32 %b)  ret float %r }
define i32 @__ocml_isnan_f32(float %a) { %r = call i32 @__nv_isnanf(float %a)  ret i32 %r }
define i32 @__ocml_isinf_f32(float %a) { %r = call i32 @__nv_isinff(float %a)  ret i32 %r }
define float @__ocml_sincos_f32(float %a, ptr addrspace(5) %cosine) {
  %s = call float @__nv_sinf(float %a)
  %c = call float @__nv_cosf(float %a)
  store float %c, ptr addrspace(5) %cosine
  ret float %s
}
define double @__ocml_ldexp_f64(double %a, i32 %b) { %r = call double @__nv_ldexp(double %a, i32 %b)  ret double %r }
define i32 @__ocml_isnan_f64(double %a) { %r = call i32 @__nv_isnand(double %a)  ret i32 %r }
define i32 @__ocml_isinf_f64(double %a) { %r = call i32 @__nv_isinfd(double %a)  ret i32 %r }
define double @__ocml_sincos_f64(double %a, ptr addrspace(5) %cosine) {
  %s = call double @__nv_sin(double %a)
  %c = call double @__nv_cos(double %a)
  store double %c, ptr addrspace(5) %cosine
  ret double %s
}
define float @__ocml_native_sin_f32(float %a) { %r = call float @__nv_sinf(float %a)  ret float %r }
define float @__ocml_native_cos_f32(float %a) { %r = call float @__nv_cosf(float %a)  ret float %r }
define float @__ocml_native_exp_f32(float %a) { %r = call float @__nv_expf(float %a)  ret float %r }
define float @__ocml_native_log_f32(float %a) { %r = call float @__nv_logf(float %a)  ret float %r }
define float @__ocml_native_sqrt_f32(float %a) { %r = call float @llvm.sqrt.f32(float %a)  ret float %r }
define i32 @__ockl_mul_hi_i32(i32 %a, i32 %b) { %r = call i32 @wb.nvvm.mulhi.i(i32 %a, i32 %b)  ret i32 %r }
define i32 @__ockl_mul_hi_u32(i32 %a, i32 %b) { %r = call i32 @wb.nvvm.mulhi.ui(i32 %a, i32 %b)  ret i32 %r }
define i32 @__ockl_mul24_i32(i32 %a, i32 %b) { %r = call i32 @wb.nvvm.mul24.i(i32 %a, i32 %b)  ret i32 %r }
define i32 @__ockl_mul24_u32(i32 %a, i32 %b) { %r = call i32 @wb.nvvm.mul24.ui(i32 %a, i32 %b)  ret i32 %r }
define i32 @__ockl_popcount_u32(i32 %a) { %r = call i32 @__nv_popc(i32 %a)  ret i32 %r }
define i32 @__ockl_clz_u32(i32 %a) { %r = call i32 @__nv_clz(i32 %a)  ret i32 %r }
