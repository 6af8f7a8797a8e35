# Every target does its own set-up, and leaves both of samebits's distributions installed in .venv/.

# The search waits until it is run, by when the system's packages have been installed.
PYTHON ?= tools/python.sh
WERROR ?= OFF

# PoCL would otherwise compile each program a second time, at its first launch.
export POCL_WORK_GROUP_SPECIALIZATION ?= 0

BIN := .venv/bin
BUILD := build/main
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
# Both distributions share a build folder, so that the engine is compiled once. Debian 12's pip has
# no -C for --config-settings.
PIP_BUILD := $(PIP) --no-build-isolation --no-deps --config-settings=build-dir=$(abspath $(BUILD))
PACKAGES := tools/system_packages.sh
SOURCES := $(shell find src python cmake -type f -not -name '*.pyc') CMakeLists.txt pyproject.toml \
	onnxruntime-ep/pyproject.toml
NATIVE := $(shell find src tests bench examples -name '*.cc' -o -name '*.h' -o -name '*.c')
MAC := $(filter Darwin,$(shell uname))
GPU := $(or $(SAMEBITS_GPU),$(if $(MAC),metal,opencl:pocl))
STAND_INS := $(if $(filter Linux,$(shell uname)),cuda metal)
CONFORMANCE := samebits-conformance --gtest_brief=1
HIGHWAY = -DSAMEBITS_HIGHWAY_DIR=$(abspath $(wildcard .venv/lib/*/site-packages/tensorflow/include/external/*highway))
# ThreadSanitizer fails to start under the address randomisation of newer kernels.
TSAN := TSAN_OPTIONS=halt_on_error=1 $(if $(shell command -v setarch),setarch -R)
# With the limits of Apple's GPUs.
OCLGRIND := SAMEBITS_OPENCL_LIBRARY=/usr/lib/oclgrind/liboclgrind-rt.so \
	oclgrind --data-races --uniform-writes --check-api --max-wgsize 256 \
	--local-mem-size 32768 --log build/oclgrind.log

.PHONY: demo test test-slow test-large test-targets test-threads test-exhaustive test-keras \
	test-installs test-macos test-onnx bench lint lint-workflows docs clean install test-programs
.NOTPARALLEL:

demo: install
	@$(PACKAGES) demo
	$(BIN)/samebits demo

install: .venv/installed

# A Mac has Metal and no PoCL, and Homebrew keeps clang-tidy off the PATH.
ifneq ($(MAC),)
test test-threads bench: export SAMEBITS_GPU := $(GPU)
lint: export PATH := $(PATH):$(shell brew --prefix 2>/dev/null)/opt/llvm/bin
endif

.venv/requirements: requirements-dev.txt
	@$(PACKAGES) build
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --no-compile -r requirements-dev.txt
	@# It would bring TensorFlow's CUDA build, over the files of the CPU's.
	$(PIP) --no-compile --no-deps tf-keras==2.21.0
	@# As pip would, but on every core. It too passes over files that are not valid Python.
	@$(BIN)/python -m compileall -qq -j 0 .venv/lib || true
	@touch $@

.venv/installed: .venv/requirements $(SOURCES)
	@$(PACKAGES) build
	@echo "Building samebits; the first build takes a few minutes."
	$(PIP_BUILD) --config-settings=cmake.define.SAMEBITS_WERROR=$(WERROR) \
		--config-settings=cmake.define.SAMEBITS_TENSORFLOW=installed .
	$(PIP_BUILD) ./onnxruntime-ep
	@touch $@

# They share the plug-in's build folder, so that the library is compiled once.
test-programs: install
	@$(PACKAGES) demo test
	cmake -S . -B $(BUILD) -DSAMEBITS_PLUGIN=ON -DSAMEBITS_TESTS=ON -DSAMEBITS_WERROR=$(WERROR) >/dev/null
	cmake --build $(BUILD) --target samebits-conformance samebits-unit-tests faulty-opencl
	@for driver in $(STAND_INS); do tools/with_driver.sh $$driver true || exit; done

test: test-programs
	@echo "/GPU:0 is $${SAMEBITS_GPU:-PoCL, which is OpenCL on the CPU; SAMEBITS_GPU=auto tests a real GPU}."
	$(BUILD)/samebits-unit-tests --gtest_brief=1 --gtest_filter='-Exhaustive*'
	$(BUILD)/$(CONFORMANCE) --cases=50
	$(BUILD)/$(CONFORMANCE) --device=$(GPU) --cases=2 --small
	$(BUILD)/$(CONFORMANCE) --device=$(GPU) --cases=1 --small --gpu-tiles --gtest_filter='Dot*'
	$(BIN)/pytest -n 2 --dist worksteal

# Long runs of the op tests and the workloads, large models, and installs from a wheel and from git.
test-slow: test-programs
	$(BIN)/pytest -n 2 --dist worksteal -m slow

# Plain installs beside each TensorFlow, and one wheel with the oldest and newest of everything.
test-installs: test-programs
	$(BIN)/pytest -m installs

# Tensors of more than 2^31 elements.
test-large: test-programs
	$(BIN)/pytest -s -m large

# The conformance suite on every target that can be had without the hardware.
test-targets: test-programs
	@$(PACKAGES) targets
	$(BUILD)/$(CONFORMANCE)
	$(BUILD)/$(CONFORMANCE) --device=opencl:pocl --cases=12
	$(BUILD)/$(CONFORMANCE) --device=opencl:pocl --cases=4 --hostile
	for driver in $(STAND_INS); do \
		tools/with_driver.sh $$driver $(BUILD)/$(CONFORMANCE) --device=$$driver --cases=12 && \
		tools/with_driver.sh $$driver $(BUILD)/$(CONFORMANCE) --device=$$driver --cases=4 --hostile && \
		tools/with_driver.sh $$driver $(BUILD)/samebits-unit-tests --gtest_brief=1 \
			--gtest_filter='SelfTest*:GpuMemory*:GpuReplay*:ManyCallers*' || exit; \
	done
	STAND_IN_REFUSE=' v4 = ' tools/with_driver.sh metal $(BUILD)/$(CONFORMANCE) --device=metal --cases=4 --small
	RUSTICL_ENABLE=llvmpipe $(BUILD)/$(CONFORMANCE) --device=opencl:rusticl --cases=8 --small
	$(OCLGRIND) $(BUILD)/$(CONFORMANCE) --device=opencl --cases=4 --small --hostile
	@! grep -m20 . build/oclgrind.log
	cmake -S . -B build/sanitized -GNinja -DSAMEBITS_TESTS=ON $(HIGHWAY) \
		-DSAMEBITS_SANITIZE=address,undefined >/dev/null
	cmake --build build/sanitized --target samebits-conformance
	build/sanitized/$(CONFORMANCE) --cases=30
	ASAN_OPTIONS=detect_leaks=0 build/sanitized/$(CONFORMANCE) --device=opencl:pocl --cases=12
	cmake -S . -B build/arm64 -GNinja -DSAMEBITS_TESTS=ON $(HIGHWAY) -DCMAKE_SYSTEM_NAME=Linux \
		-DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ >/dev/null
	cmake --build build/arm64 --target samebits-conformance
	qemu-aarch64 -L /usr/aarch64-linux-gnu build/arm64/$(CONFORMANCE) --cases=60 --small

test-threads: test-programs
	cmake -S . -B build/threads -GNinja -DSAMEBITS_TESTS=ON $(HIGHWAY) -DSAMEBITS_SANITIZE=thread >/dev/null
	cmake --build build/threads --target samebits-conformance samebits-unit-tests
	$(TSAN) build/threads/samebits-unit-tests --gtest_brief=1 --gtest_filter='ManyCallers*:GpuMemory*:GpuReplay.*'
	$(TSAN) build/threads/$(CONFORMANCE) --cases=20

# Keras's own tests, on stock TensorFlow and on /GPU:0.
test-keras: install
	@$(PACKAGES) demo
	SAMEBITS_GPU=$(GPU) $(BIN)/python tools/keras_suite.py

# Each math function on all 2^32 inputs.
test-exhaustive: test-programs
	$(BUILD)/samebits-unit-tests --gtest_filter='Exhaustive*'

test-macos: .venv/requirements
	@$(PACKAGES) targets
	$(PIP) ziglang==0.14.1
	$(BIN)/python tools/check_macos_build.py

build/bench/packages/%: bench/requirements-%.txt .venv/requirements
	rm -rf $@
	$(PIP) --no-deps --target $@ -r $<

# PyTorch and Transformers, which only export the models of bench/onnx_workloads.py.
build/onnx-models/exported: tools/export_onnx_models.py tools/requirements-export.txt | .venv/requirements
	test -x build/export/bin/pip || $(BIN)/python -m venv build/export
	build/export/bin/pip install --quiet -r tools/requirements-export.txt
	build/export/bin/python $< $(@D)
	@touch $@

# Published ONNX models, and all of ONNX's node tests on the GPU.
test-onnx: test-programs build/onnx-models/exported
	$(BIN)/pytest -n 2 --dist worksteal -m onnx

# BENCH takes bench/run.py's arguments, as in BENCH='steps models --chart'.
# PoCL's default, so that neither side is held back.
bench: POCL_WORK_GROUP_SPECIALIZATION = 1
bench: test-programs build/bench/packages/jax build/bench/packages/hub \
	$(if $(BENCH),$(if $(filter onnx,$(BENCH)),build/onnx-models/exported),build/onnx-models/exported)
	@$(PACKAGES) bench
	$(PIP) scipy-openblas32
	$(BIN)/python bench/run.py --program $(BUILD)/samebits-conformance \
		--gpu $${SAMEBITS_GPU:-opencl} $(BENCH)

.PHONY: gpu-report gpu-kit
WITH_TOOLS = PYTHONPATH=tools$${PYTHONPATH:+:$$PYTHONPATH}

# Checks and times this machine's GPUs, with no TensorFlow and no network; see docs/gpu-report.md.
# SIZE is small or full. REPORT takes other arguments, as in REPORT='--only replays'.
gpu-report:
	@$(WITH_TOOLS) python3 -m gpu_report $(if $(SIZE),--size $(SIZE)) $(REPORT)

# It records through Metal, whose limits on a kernel are the tightest, so the kit suits any driver.
gpu-kit: test-programs
	$(WITH_TOOLS) SAMEBITS_GPU=metal $(if $(MAC),,tools/with_driver.sh metal) \
		$(BIN)/python -m gpu_report.packing $(BUILD)

.PHONY: kernel-report flush-report

# Counts the instructions of the kernels that an H100 would be given; see docs/kernels.md.
kernel-report: test-programs
	tools/with_driver.sh cuda $(BIN)/python tools/kernel_report.py $(BUILD)/samebits-report

# Counts the tile steps of the six workloads that take the flushing path.
flush-report: test-programs
	$(BIN)/python tools/flush_report.py $(BUILD)/samebits-report

lint: test-programs
	@$(PACKAGES) lint
	clang-format --dry-run --Werror $(NATIVE)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/python tools/tidy.py $(BUILD) $(addprefix build/stand-ins/,$(STAND_INS))

# Debian has no actionlint.
lint-workflows: export PATH := $(PATH):$(abspath build/actionlint/bin)
lint-workflows:
	command -v actionlint >/dev/null || \
		micromamba create -y -q -p $(abspath build/actionlint) -c conda-forge actionlint shellcheck
	env actionlint

docs: install
	$(BIN)/python tools/op_page.py > docs/ops.md

clean:
	rm -rf .venv build dist
