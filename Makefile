# make demo: encode and decode the photos in images/.
# make test: run the tests. PYTEST_ARGS="--corpus DIR" passes options on.
# make lint: check style and types.
# Each installs what it needs into a virtual environment first.

PYTHON ?= python3
VENV ?= .venv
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

.PHONY: demo test lint clean

demo: $(VENV)/package.installed
	$(BIN)/python -m benchmarks.demo

test: $(VENV)/tools.installed
	$(BIN)/python -m pytest $(PYTEST_ARGS)

lint: $(VENV)/tools.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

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
