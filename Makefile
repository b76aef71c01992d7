PYTHON ?= python$(shell cat .python-version)
# Stages call `python`, so the environment must come first on the path.
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: run test benchmark benchmark-attacks benchmark-defenses benchmark-runways benchmark-weather \
	benchmark-onboard benchmark-stock

run: .venv/installed
	.venv/bin/dvc repro

test: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
	OMP_NUM_THREADS=1 .venv/bin/pytest --numprocesses 2 --dist worksteal

benchmark: .venv/installed
	.venv/bin/python -m benchmarks.everything $(ARGS)

# torchattacks asks for old versions of libraries that it does not need.
benchmark-attacks: .venv/installed
	.venv/bin/pip install --quiet --constraint constraints.txt foolbox==3.3.4
	.venv/bin/pip install --quiet --no-deps torchattacks==3.5.1
	.venv/bin/python -m benchmarks.attacks $(ARGS)

benchmark-runways: .venv/installed
	.venv/bin/python -m benchmarks.runways $(ARGS)

benchmark-defenses: .venv/installed
	.venv/bin/pip install --quiet --no-deps pyautoattack==0.2.0
	.venv/bin/python -m benchmarks.defenses $(ARGS)

benchmark-weather: .venv/installed
	.venv/bin/python -m benchmarks.weather

benchmark-onboard: .venv/installed
	.venv/bin/python -m benchmarks.onboard $(ARGS)

benchmark-stock: .venv/installed
	.venv/bin/python -m benchmarks.stock_yolo $(ARGS)

# ultralytics asks for the OpenCV build that needs libGL, which servers often lack.
.venv/installed: pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	.venv/bin/pip install --constraint constraints.txt --editable '.[test]'
	.venv/bin/pip install --constraint constraints.txt --force-reinstall --no-deps opencv-python-headless
	touch $@
