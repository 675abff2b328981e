# Everything uses the release profile, so that one build serves all targets.
TARGET := $(or $(CARGO_TARGET_DIR),target)
WARPBOUND := $(TARGET)/release/warpbound
WITH_PACKAGE := PYTHONPATH=$(abspath $(TARGET)/python) PYTHONDONTWRITEBYTECODE=1 RUFF_NO_CACHE=true MYPY_CACHE_DIR=$(TARGET)/mypy
PYTHON := $(WITH_PACKAGE) python3
PYTHON_SOURCES := python/warpbound python/tests tools/bench/calls tools/bench/models tools/bench/programs
CUDA_TOOLS := $(CURDIR)/.tools/nvidia/cu13
SUITE := cargo test --release --test suite
ifneq ($(wildcard $(CUDA_TOOLS)),)
export CUDA_HOME ?= $(CUDA_TOOLS)
endif

.PHONY: demo build plugin setup test test-python test-wheel fuzz fuzz-graphs mutate conformance memcheck
.PHONY: bench bench-models cuda-tools rocm-libs

demo: build
	mkdir -p target/demo
	$(WARPBOUND) compile examples/transpose.mlir --chip sm_90 -o target/demo/transpose.ptx
	$(WARPBOUND) compile examples/transpose.mlir --chip gfx942 -o target/demo/transpose.s
	$(WARPBOUND) run examples/transpose.mlir --chip gfx942 --check
	$(WARPBOUND) run examples/transpose.mlir --chip sm_90 --check

build: setup
	cargo build --release

plugin: setup
	cargo build --release -p warpbound-plugin

setup:
	@tools/setup.sh

test: setup
	cargo fmt --all --check
	cargo clippy --release --all-targets -- -D warnings
	cargo clippy --release -p warpbound-plugin -- -D warnings
	cargo test --release
	RUSTDOCFLAGS="-D warnings" cargo doc --release --no-deps
	$(MAKE) test-python

test-python: setup
	cargo clippy --release -p warpbound-python -- -D warnings
	tools/stage-python.sh
	$(PYTHON) -m ruff check --config python/pyproject.toml $(PYTHON_SOURCES)
	$(PYTHON) -m ruff format --config python/pyproject.toml --check $(PYTHON_SOURCES)
	$(PYTHON) -m mypy --config-file python/pyproject.toml $(PYTHON_SOURCES)
	$(PYTHON) -m mypy.stubtest warpbound._native
	$(PYTHON) -m pytest -q -p no:cacheprovider python

test-wheel: setup
	tools/test-wheel.sh

# make fuzz [SECONDS=60 | NESTS=20000] [SEED=0]
fuzz: setup
	WARPBOUND_FUZZ_SECONDS=$(or $(SECONDS),$(if $(NESTS),,60)) WARPBOUND_FUZZ_NESTS=$(NESTS) \
		WARPBOUND_FUZZ_SEED=$(SEED) $(SUITE) differential::fuzz

# make fuzz-graphs [GRAPHS=2000] [SEED=0]
fuzz-graphs: setup
	WARPBOUND_FUZZ_GRAPHS=$(or $(GRAPHS),2000) WARPBOUND_FUZZ_SEED=$(SEED) $(SUITE) offload::graphs

# make mutate [SECONDS=60] [SEED=0]
mutate: setup
	WARPBOUND_MUTATE_SECONDS=$(or $(SECONDS),60) WARPBOUND_MUTATE_SEED=$(SEED) $(SUITE) mutation::damaged_input

# With BLESS=1, this writes the tables of docs/ops.md.
conformance: setup
	$(SUITE) conformance:: -- --include-ignored

# make memcheck [TESTS=library::]
memcheck: setup
	tools/memcheck.sh $(TESTS)

# make bench [PARTS="programs gpu"]. The rivals of `programs` need: pip install torch triton
bench: setup $(if $(CUDA_HOME)$(CUDA_BIN)$(shell command -v nvdisasm),,cuda-tools)
	tools/stage-python.sh
	CUDA_HOME=$(or $(CUDA_HOME),$(CUDA_TOOLS)) $(WITH_PACKAGE) cargo bench --bench bench -- $(PARTS)

# It needs: pip install torch torchvision transformers torch-mlir iree-base-compiler
bench-models: build $(if $(CUDA_HOME),,cuda-tools)
	python3 tools/bench/models/export.py $(TARGET)/models
	CUDA_HOME=$(or $(CUDA_HOME),$(CUDA_TOOLS)) python3 tools/bench/models/compare.py $(TARGET)/models $(WARPBOUND)

cuda-tools:
	@echo "Installing NVIDIA's ptxas, disassemblers and libdevice into .tools"
	python3 -m pip install --quiet --no-deps --upgrade --target .tools 'nvidia-cuda-nvcc==13.*' \
		'nvidia-cuda-nvdisasm==13.*' 'nvidia-cuda-cuobjdump==13.*' 'nvidia-nvvm==13.*'

CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
rocm-libs:
	$(if $(CONDA),,$(error This needs micromamba, mamba or conda on the PATH))
	@echo "Installing AMD's device libraries into .tools/rocm"
	$(CONDA) create --quiet --yes --no-deps --prefix $(CURDIR)/.tools/rocm --channel conda-forge 'rocm-device-libs=6'
