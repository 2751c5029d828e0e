.PHONY: demo deb test test-slow test-deb test-crates bench fuzz

TARGET := $(or $(CARGO_TARGET_DIR),target)

demo:
	@scripts/setup.sh build
	cargo build --bin sigilo --example hr_server
	@scripts/demo.sh

# `make deb BINARY=path` packs a binary that is built already.
deb:
	@scripts/setup.sh build deb
	$(if $(BINARY),,cargo build --release --locked --bin sigilo)
	@rm -f "$(TARGET)"/deb/*.deb
	packaging/deb/build.sh "$(or $(BINARY),$(TARGET)/release/sigilo)" "$(TARGET)/deb"

test:
	@scripts/setup.sh build test
	cargo test --workspace

# Checks that build the project again or call outside tools. With --workspace, tests share the build of `make test`.
test-slow:
	@scripts/setup.sh build test peers
	tests/install.sh
	cargo build --bin sigilo
	python3 -B tests/peers/test_peers.py
	python3 -B tests/peers/test_dates.py
	tests/agents/install.sh
	cargo test --workspace --test netns -- --ignored real_agents
	@scripts/setup.sh browser
	cargo test --workspace --test report -- --ignored
	@scripts/setup.sh pdfa
	cargo test --workspace --test documents -- --ignored verapdf
	python3 -B tests/peers/test_bundle.py

test-deb: deb
	@scripts/setup.sh test-deb
	python3 -B tests/packaging/test_deb.py "$(TARGET)"/deb/*.deb

# The crates as others get them: their licences, advisories, documentation, archives and other systems.
test-crates:
	@scripts/setup.sh build licences cross
	target/cargo-deny/bin/cargo-deny --locked check licenses sources
	scripts/advisories.sh
	scripts/cross-check.sh
	tests/packaging/crates.sh

fuzz:
	@scripts/setup.sh build fuzz
	fuzz/run 300

# `SIGILO_SIMD=avx512 make bench` times the widest vectors.
bench:
	@scripts/setup.sh build bench
	SIGILO_SIMD=$(or $(SIGILO_SIMD),avx2) cargo bench --no-fail-fast --workspace --bench '*'
