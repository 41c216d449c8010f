SHELL := bash
.SHELLFLAGS := -eo pipefail -c
.DELETE_ON_ERROR:
.PHONY: demo install test lint man clean

PYTHON ?= python3
BIN := .venv/bin
PMTOOLS := $(BIN)/pmtools
PIP_INSTALL := $(BIN)/pip install --constraint constraints.txt
# On Linux, PyPI's torch brings about 3 GB of CUDA libraries. For a GPU, take it with `make install TORCH_INDEX=`.
TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

# The sample is of 2022. A bulletin exits 3 if it warns.
DEMO_NOW := 2022-12-30T07:20
DEMO_BULLETIN := $(PMTOOLS) bulletin demo/latest.csv --observations demo/obs.parquet --standard th-2023 \
	--title 'Synthetic City' --now $(DEMO_NOW)

demo: .venv/installed
	mkdir -p demo
	$(PMTOOLS) sample | $(PMTOOLS) split --test 20% -o demo/obs.parquet
	$(PMTOOLS) train auto --horizon 1,3,6,12,24 --effort quick demo/obs.parquet -o demo/pm25.model
	$(PMTOOLS) predict demo/pm25.model demo/obs.parquet -o demo/forecast.parquet
	$(PMTOOLS) plot forecast demo/forecast.parquet -o demo/forecast.png
	$(PMTOOLS) evaluate demo/forecast.parquet --metrics rmse,skill,coverage
	$(PMTOOLS) predict pretrained demo/obs.parquet --horizon 1..72 --latest --now $(DEMO_NOW) -o demo/latest.csv
	$(DEMO_BULLETIN) -o demo/www/ || test $$? = 3
	$(DEMO_BULLETIN) || test $$? = 3
	@echo "The data is synthetic, so none of this says anything of real air. See demo/www/index.html and demo/forecast.png."

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
ifneq ($(TORCH_INDEX),)
	@echo "Looking for torch's CPU build. If it cannot be had, torch comes with the other packages."
	@$(PIP_INSTALL) --no-deps --retries 0 --timeout 10 --index-url '$(TORCH_INDEX)' torch 2>/dev/null || true
endif
	$(PIP_INSTALL) --editable '.[dev]'
	touch $@

# The tests start thousands of processes. Where Python may not cache bytecode, each would compile the package again.
# Files run in their own order: sorted by their number of tests, the longest single tests would come last.
test: .venv/installed
	$(BIN)/python -m compileall -q pmtools
	$(BIN)/pytest -q -rfEs --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

man: .venv/installed
	$(BIN)/python -m tools.manpages

clean:
	rm -rf demo build dist .mypy_cache .pytest_cache .ruff_cache
