# Short names for the CMake build. Each goal first installs the packages that it lacks; to look
# after them yourself, add INSTALL=true.
INSTALL = scripts/install-packages
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING $(if $(CI),-DLEAKRANK_WERROR=ON)
CTEST = ctest -j$(shell nproc) --output-on-failure --no-tests=error --timeout 900 --test-dir
PREFIX = /usr/local
TESTS = -DLEAKRANK_TESTS=ON -DLEAKRANK_PYTHON="$(CURDIR)/build/test-venv/bin/python"

.PHONY: all install deb wheel demo figures test-tools test-build test test-install \
    test-install-git test-wheel test-fresh sanitize-build sanitize fuzz portable lint bench clean
.NOTPARALLEL:

all:
	@$(INSTALL) build
	$(CONFIGURE) -B build
	cmake --build build

install: all
	cmake --install build --prefix "$(PREFIX)"

deb: all
	@$(INSTALL) deb
	cpack --config build/CPackConfig.cmake -B build

wheel:
	@$(INSTALL) build wheel
	scripts/make-wheel

demo: all
	build/leakrank simulate jitter --traces 150 --quiet -o build/demo.npz
	@echo; echo 'The textbook attack, on traces with jitter, offsets and noise:'
	build/leakrank attack build/demo.npz --with cpa --search off | sed -n 1,2p
	@echo; echo 'The same traces, with the search:'
	build/leakrank attack build/demo.npz --report build/demo.html
	@echo 'The report is build/demo.html; open it in a browser.'

figures: demo
	build/docs/figures/draw_figures docs/figures
	build/leakrank attack build/demo.npz --with all --report build/demo.html >/dev/null
	sed -n '/^<svg/,/^<\/svg>/p; /^<\/svg>/q' build/demo.html >docs/demo-rank.svg

# Ubuntu's Chromium is a snap, which cannot read the tests' files.
test-tools:
	@$(INSTALL) build test $(if $(shell grep -is ubuntu /etc/os-release),,browser)
	scripts/make-venv build/test-venv tests/requirements.txt --system-site-packages
	scripts/make-venv build/writer-venv tests/writer-requirements.txt

test-build: test-tools
	$(CONFIGURE) -B build $(TESTS)
	cmake --build build

test: test-build
	$(CTEST) build

test-install: test-tools deb
	@$(INSTALL) test-install
	build/test-venv/bin/python -m pytest tests/install -k 'not git_url'

# This installs the last commit, and builds it afresh.
test-install-git: test-tools
	@$(INSTALL) test-install
	build/test-venv/bin/python -m pytest tests/install -k git_url

# These two need root. Each makes a minimal Debian under build/.
test-wheel: wheel
	@$(INSTALL) root
	scripts/debian-root make build/root-wheel python3 python3-venv
	cp -r build/wheelhouse tests/wheel build/root-wheel/root
	scripts/debian-root run build/root-wheel wheel/run

# This clones the last commit. For example: make test-fresh FRESH='demo test-build'
FRESH = demo test
test-fresh:
	@$(INSTALL) root
	scripts/debian-root make build/root-fresh git make
	git clone --quiet --no-hardlinks . build/root-fresh/root/leakrank
	scripts/debian-root run build/root-fresh make -C leakrank $(FRESH)

sanitize-build: test-tools
	$(CONFIGURE) -B build-sanitize $(TESTS) -DLEAKRANK_SANITIZE=ON
	cmake --build build-sanitize

sanitize: sanitize-build
	$(CTEST) build-sanitize

# For example: make fuzz FUZZ='trs npy' FUZZ_SECONDS=300
FUZZ_SECONDS = 20
fuzz:
	@$(INSTALL) build test fuzz
	$(CONFIGURE) -B build-fuzz -DCMAKE_C_COMPILER=clang-14 -DLEAKRANK_TESTS=ON \
	    -DLEAKRANK_SANITIZE=ON -DLEAKRANK_FUZZ=ON
	cmake --build build-fuzz --target fuzzers
	scripts/fuzz $(FUZZ_SECONDS) $(FUZZ)

lint: test-build
	@$(INSTALL) lint
	scripts/lint

portable: test-build
	@$(INSTALL) portable
	scripts/check-portability

# For example: make bench BENCH='cpa-* --threads 2'
bench: test-build
	@$(INSTALL) bench
	scripts/make-venv build/bench-venv bench/requirements.txt
	set -f; build/bench-venv/bin/python bench/run.py $(BENCH)

clean:
	rm -rf build build-sanitize build-fuzz build-wheel build-manylinux
