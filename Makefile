BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=

MAKEFLAGS += --no-print-directory

.PHONY: all demo test sanitized test-sanitize test-threads test-gpu test-rdma test-arm64 test-packaging \
	test-mpi test-python package bench soak fuzz lint format install clean

all:
	@cmake -S . -B $(BUILD) $(CMAKE_FLAGS) --log-level=WARNING >/dev/null
	@cmake --build $(BUILD) -j $(JOBS)

demo:
	@scripts/packages build
	@$(MAKE) all
	@scripts/demo $(BUILD)

# Many tests mostly wait, so one more runs than there are cores.
test:
	@scripts/packages build test
	@$(MAKE) all
	@ctest --test-dir $(BUILD) -j $$(($(JOBS) + 1)) --output-on-failure --no-tests=error $(CTEST_FLAGS)

SANITIZED = BUILD=$(BUILD)-sanitize \
	CMAKE_FLAGS="$(CMAKE_FLAGS) -DSIDEWIRE_SANITIZE=address,undefined \
	-DCMAKE_C_FLAGS_RELWITHDEBINFO='-O1 -g1' -DCMAKE_CXX_FLAGS_RELWITHDEBINFO='-O1 -g1'"

sanitized:
	@$(MAKE) all $(SANITIZED)

test-sanitize:
	@$(MAKE) test $(SANITIZED)

test-threads:
	@scripts/test-threads $(BUILD)

test-gpu: all
	@scripts/test-gpu $(BUILD)

test-rdma: all
	@scripts/test-rdma $(BUILD)

test-python:
	@scripts/packages build python
	@scripts/test-python

test-mpi: all
	@scripts/test-mpi $(BUILD)

test-arm64:
	@scripts/test-arm64 $(BUILD)-arm64

test-packaging: all
	@scripts/abi $(BUILD)
	@scripts/test-packaging $(BUILD)

package: all
	@scripts/packages packaging
	@cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)

bench:
	@scripts/packages build bench
	@$(MAKE) all
	@bench/run $(BUILD)
	@bench/steps/fetch $(BUILD)
	@bench/steps/run $(BUILD) --suites step overlap small idle
	@bench/page.py $(BUILD)/steps.json $(BUILD)/bench/results.json
	@bench/gpu/compare $(BUILD) || [ $$? = 77 ]

soak: all
	@scripts/soak $(BUILD)

fuzz:
	@scripts/fuzz $(BUILD) $(TARGETS)

lint: all
	@scripts/lint $(BUILD)

format:
	@git ls-files -z '*.[ch]' '*.cu' '*.cuh' '*.cpp' | xargs -0 clang-format -i

install: all
	@cmake --install $(BUILD) --prefix $(abspath $(PREFIX))

clean:
	rm -rf $(BUILD) $(BUILD)-*
