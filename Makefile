# make demo       trace the sample solver and show the results
# make test       formatting, lints and every test
# make dist       a tarball for glibc 2.28 and later, in target/dist
# make bench      measure the speed targets; GROUPS="calls hpcc" picks some
# make fuzz       fuzz the parsers; TARGETS="otf2 table" picks some
# make test-mpis  the end-to-end tests on MPIs from conda-forge and PyPI

.PHONY: demo test dist lint bench fuzz test-mpis release
.NOTPARALLEL:

SAMPLES := $(addprefix -p ,$(notdir $(wildcard sample_apps/*)))
NOT_SAMPLES := --workspace $(addprefix --exclude ,$(notdir $(wildcard sample_apps/*)))

# It fetches the glibc that the tarball is linked with.
export CONDA_EXE ?= $(or $(MAMBA_EXE),$(shell command -v micromamba || command -v mamba || command -v conda))
NO_CONDA := there is no micromamba, mamba or conda to fetch the old glibc

release:
	cargo build --locked --release -p ptrace-run -p ptrace-view

demo:
	@scripts/setup demo
	@$(MAKE) --no-print-directory release
	cargo build --locked --release -p mt2d
	@scripts/demo

test:
	@scripts/setup test
	@$(MAKE) --no-print-directory lint
	cargo test --locked $(NOT_SAMPLES) --exclude ptrace-tests
	cargo test --locked --release $(SAMPLES)
	cargo test --locked -p ptrace-tests -- --test-threads=1 $(if $(CONDA_EXE),,--skip glibc_2_28)
	@$(if $(CONDA_EXE),,echo "NOT TESTED: the tarball on glibc 2.28, as $(NO_CONDA).")

dist:
	@$(if $(CONDA_EXE),,$(error $(NO_CONDA). For this system's glibc, run: CONDA_EXE= scripts/dist))
	@scripts/setup dist
	@scripts/dist

# Otherwise each kind of build of ptrace-run would compile a library of its own.
test lint: export PTRACE_PRELOAD_LIBRARY := $(CURDIR)/target/preload/libptrace_preload.so

lint: fuzz/Cargo.lock
	cargo build --locked --target-dir target --profile preload -p ptrace-preload
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	cargo fmt --manifest-path fuzz/Cargo.toml --check
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target --no-default-features -- -D warnings
	scripts/lint

fuzz: fuzz/Cargo.lock
	scripts/fuzz $(TARGETS)

# The fuzzers run the versions of the libraries that are shipped.
fuzz/Cargo.lock: Cargo.lock
	cp Cargo.lock $@

bench:
	@scripts/setup bench
	@$(MAKE) --no-print-directory release
	cargo build --locked --release $(SAMPLES)
	PTRACE_RUN=target/release/ptrace-run cargo run --locked --release -p ptrace-bench -- $(GROUPS)

test-mpis:
	@scripts/setup test
	scripts/test-mpis $(MPIS)
