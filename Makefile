LLVM := /usr/lib/llvm-22
PACKAGES := g++ libmlir-22-dev mlir-22-tools llvm-22-dev llvm-22-tools libpolly-22-dev libclang-22-dev \
	libclang-common-22-dev libzstd-dev zlib1g-dev libz3-dev pkg-config yosys
VENV := target/venv
CAMPAIGN := PATH="$(CURDIR)/target/release:$$PATH" python3 -B -m bench.mismatch

.PHONY: demo packages setup cores build test lint unit lit bench faults fuzz mismatch manual deb tarball

demo: build
	target/release/cgra-tv compile examples/harris.mlir -o out/harris
	target/release/cgra-tv run out/harris/design.bs --in examples/shapes.png --out out/harris-corners.png

packages:
	@sh scripts/setup.sh $(PACKAGES)

setup: packages cores

cores: target/cores/installed target/slang/bin/yosys

target/cores/installed: scripts/cores-requirements.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --no-compile --upgrade --target target/cores -r $<
	@touch $@

target/slang/bin/yosys: | $(VENV)/bin/pip
	@sh scripts/slang.sh target/slang

build: packages
	cargo build --release --locked

test: lint unit lit

lint: packages $(VENV)/lint
	python3 -B scripts/trusted.py
	cargo fmt --all --check
	cargo clippy --profile quick --locked --all-targets -- -D warnings
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

unit: packages
	@sh scripts/setup.sh cvc5 berkeley-abc
	cargo test --profile quick --locked

lit: setup
	cargo build --profile quick --locked --lib --bins --examples
	@sh scripts/setup.sh clang-22 iverilog verilator cvc5 berkeley-abc chromium-headless-shell fonts-dejavu-core
	$(LLVM)/bin/lit --succinct --verbose --show-unsupported --no-progress-bar --param tools=$(CURDIR)/target/quick test-mlir

bench: build cores $(VENV)/bench
	@sh scripts/setup.sh cvc5 berkeley-abc yosys verilator time
	$(VENV)/bin/python -m bench $(BENCH)

faults: build
	@sh scripts/setup.sh iverilog
	python3 -B -m bench.faults $(FAULTS)

manual: build cores
	@sh scripts/setup.sh iverilog
	python3 -B -m bench.manual

fuzz: build
	python3 -B -m bench.formats $(FUZZ)

mismatch: build target/slang/bin/yosys
	@sh scripts/setup.sh iverilog
	rm -rf target/mismatch
	$(CAMPAIGN) target/mismatch/debian $(MISMATCH)
	CGRA_TV_YOSYS=target/slang/bin/yosys $(CAMPAIGN) target/mismatch/current $(MISMATCH)
	CGRA_TV_YOSYS=target/slang/bin/yosys $(CAMPAIGN) target/mismatch/slang --slang $(MISMATCH)

setup bench manual: $(VENV)/halide
deb tarball: build
	@sh scripts/setup.sh binutils patchelf
	@bash scripts/package.sh $@ target/release $(LLVM) target/dist

$(VENV)/bin/pip:
	@sh scripts/setup.sh python3-venv
	/usr/bin/python3 -m venv $(VENV)

$(VENV)/%: scripts/%-requirements.txt | $(VENV)/bin/pip
	$(VENV)/bin/pip install --quiet --disable-pip-version-check -r $<
	@touch $@
