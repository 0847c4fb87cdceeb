# make demo       trace the sample solver and show the results
# make test       formatting, lints and every test
# make bench      measure the speed targets; GROUPS="calls hpcc" picks some
# make test-mpis  the end-to-end tests on MPIs from conda-forge and PyPI

.PHONY: demo test lint bench test-mpis release
.NOTPARALLEL:

SAMPLES := $(addprefix -p ,$(notdir $(wildcard sample_apps/*)))
NOT_SAMPLES := --workspace $(addprefix --exclude ,$(notdir $(wildcard sample_apps/*)))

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
	cargo test --locked -p ptrace-tests -- --test-threads=1

lint:
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	scripts/lint

bench:
	@scripts/setup bench
	@$(MAKE) --no-print-directory release
	cargo build --locked --release $(SAMPLES)
	PTRACE_RUN=target/release/ptrace-run cargo run --locked --release -p ptrace-bench -- $(GROUPS)

test-mpis:
	@scripts/setup test
	scripts/test-mpis $(MPIS)
