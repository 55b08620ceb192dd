# make demo: encode and decode the photos in images/.
# make test: run the tests. PYTEST_ARGS="--corpus DIR" passes options on.
# make lint: check style and types.
# make fuzz: fuzz the decoder under AddressSanitizer and UBSan for FUZZ_SECONDS.
# Each installs what it needs into a virtual environment first.

PYTHON ?= python3
VENV ?= .venv
FUZZ_SECONDS ?= 1800
BIN := $(VENV)/bin

# PyCUDA is built from source, and finds the CUDA toolkit by its nvcc.
export PATH := $(PATH):$(or $(CUDA_HOME),/usr/local/cuda)/bin
ifneq ($(shell PATH="$(PATH)"; { nvidia-smi -L && nvcc --version; } >/dev/null 2>&1 && echo yes),)
  PACKAGE := .[cuda]
  TOOLS := .[cuda,lint,test]
else
  PACKAGE := .
  TOOLS := .[lint,test]
endif

INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --editable
BUILD_INPUTS := setup.cfg setup.py $(wildcard cu/*.h cu/cpu/*)

.PHONY: demo test lint fuzz clean

demo: $(VENV)/package.installed
	$(BIN)/python -m benchmarks.demo

test: $(VENV)/tools.installed
	$(BIN)/python -m pytest tests $(PYTEST_ARGS)

lint: $(VENV)/tools.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

SANITISERS := -fsanitize=address,undefined -fno-sanitize-recover=all

fuzz: $(VENV)/tools.installed
	CXXFLAGS="$(SANITISERS) -g1 -DDCTCODEC_ONE_TARGET" LDFLAGS="$(SANITISERS)" \
	  $(BIN)/python setup.py --quiet build --force --build-base build/fuzz --build-lib build/fuzz/lib
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc PYTHONPATH=build/fuzz/lib \
	  $(BIN)/python tests/damage.py $(FUZZ_SECONDS)

clean:
	rm -rf $(VENV) build dist *.egg-info dctcodec/*.so

$(VENV)/package.installed: $(BUILD_INPUTS) | $(BIN)/pip
	$(INSTALL) "$(PACKAGE)"
	touch $@

$(VENV)/tools.installed: $(BUILD_INPUTS) | $(BIN)/pip
	$(INSTALL) "$(TOOLS)"
	touch $@ $(VENV)/package.installed

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
