PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup test lint demo wheel ship

setup: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --upgrade pip
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: setup
	rm -rf demo
	$(BIN)/cimtnet simulate n=60 seed=0 out=demo/phantoms
	$(BIN)/cimtnet train experiment=demo data.root=demo/phantoms out=demo/run
	$(BIN)/cimtnet predict model=demo/run input=demo/phantoms out=demo/results/ribbon || test $$? -eq 1
	$(BIN)/cimtnet predict input=demo/phantoms out=demo/results/shipped || test $$? -eq 1
	$(BIN)/cimtnet report data.root=demo/phantoms runs=demo/run out=demo/report \
		results=[demo/results/ribbon,demo/results/shipped,demo/run/results/dual_dp,demo/run/results/calex]
	@echo "To check and correct the tracings in the editor: $(BIN)/cimtnet review results=demo/results/shipped"

wheel: setup
	$(BIN)/python -m build --wheel

# Needs the traced frames in data/cyprus, and the cross-sections in data/transverse.
ship: setup
	$(BIN)/cimtnet train experiment=shipped out=runs/shipped
	rm -r cimtnet/shipped
	$(BIN)/cimtnet export run=runs/shipped out=cimtnet/shipped trainable=true
