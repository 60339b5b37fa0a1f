PYTHON ?= python3
VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
READY := $(VENV)/ready

export AWS_EC2_METADATA_DISABLED := true
export CHECKPOINT_DISABLE := 1

.PHONY: demo test lint faults parity bench test-aws golden pins programs

demo: programs
	$(BIN)/python demo/run.py

test: lint programs
	$(BIN)/pytest -n auto --dist worksteal

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Kills apply and destroy at every writing call, where make test takes a sample.
faults: programs
	KUBEWRIGHT_FAULTS=all $(BIN)/pytest -n auto tests/faults

# Needs the real programs' paths in EKSCTL and KOPS.
parity: programs
	$(BIN)/pytest parity

bench: programs
	$(BIN)/python -m bench $(BENCH)

golden: $(READY)
	$(BIN)/python -m tests.golden.refresh

pins:
	{ head -1 requirements-dev.txt; $(BIN)/pip freeze --exclude-editable; } > requirements-dev.new
	mv requirements-dev.new requirements-dev.txt

programs: $(READY)
	@$(BIN)/python -m kubewright.sandbox.kubernetes.programs > /dev/null

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt -e '.[sandbox]'
	touch $@
