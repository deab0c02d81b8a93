PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(shell command -v python$(PYTHON_VERSION) || echo python3)
BIN := .venv/bin
READ_VERSION := -c "import sys; print(*sys.version_info[:2], sep='.')"
CAN_INSTALL := [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release
export DENO_NO_UPDATE_CHECK := 1

.PHONY: run test lint browser nginx always

run: .venv/.run
	$(BIN)/python app.py $(ARGS)

test: lint browser nginx
	$(BIN)/deno test
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/deno lint
	$(BIN)/deno fmt --check
	$(BIN)/deno check viewer/static tests/js
	$(BIN)/mypy
	$(BIN)/lint-imports

# The system's Chromium where there is one, or where root can install one; else Playwright's own.
browser: .venv/.dev
	@command -v chromium >/dev/null \
	|| { $(CAN_INSTALL) && apt-get update -qq && apt-get install -y -qq chromium; } \
	|| $(BIN)/playwright install --with-deps chromium

# The reverse-proxy tests skip without it.
nginx:
	@PATH="$$PATH:/usr/sbin"; command -v nginx >/dev/null || ! { $(CAN_INSTALL); } \
	|| { apt-get update -qq && apt-get install -y -qq nginx-light; }

# Rebuilds a .venv whose interpreter is missing, or has neither the project's version nor $(PYTHON)'s.
.venv/pyvenv.cfg: always
	@case "$$($(BIN)/python $(READ_VERSION) 2>/dev/null)" in \
	$(PYTHON_VERSION) | "$$($(PYTHON) $(READ_VERSION))") ;; \
	*) $(PYTHON) -m venv --clear .venv ;; \
	esac

.venv/.run: requirements.txt pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --editable .
	touch $@

.venv/.dev: requirements.txt pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --editable ".[train,dev]"
	touch $@ .venv/.run
