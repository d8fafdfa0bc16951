PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test lint docs

install: .venv/installed

# The scene extra asks for opencv-python, which cannot be imported without a display library.
.venv/installed: pyproject.toml setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e ".[dev]"
	$(BIN)/python -m pip uninstall -y opencv-python
	$(BIN)/python -m pip install --force-reinstall --no-deps opencv-python-headless
	touch $@

demo: install
	$(BIN)/mv3dmae demo

test: install
	$(BIN)/python -m pytest -n 2 --dist worksteal

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: install
	$(BIN)/sphinx-build --quiet --fail-on-warning --conf-dir docs . build/site
