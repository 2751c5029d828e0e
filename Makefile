.PHONY: demo test test-slow bench

demo:
	@scripts/setup.sh build
	cargo build --bin sigilo --example hr_server
	@scripts/demo.sh

test:
	@scripts/setup.sh build test
	cargo test --workspace

# Checks that build the project again or call outside tools.
test-slow:
	@scripts/setup.sh build test peers
	tests/install.sh
	cargo build --bin sigilo
	python3 -B tests/peers/test_peers.py
	python3 -B tests/peers/test_dates.py
	@scripts/setup.sh browser
	cargo test --test report -- --ignored
	@scripts/setup.sh pdfa
	cargo test -p sigilo-report --test documents -- --ignored verapdf
	python3 -B tests/peers/test_bundle.py

bench:
	@scripts/setup.sh build bench
	cargo bench --no-fail-fast --workspace --bench '*'
