# Every target installs what it needs. docs/development.md describes them.
PYTHON ?= python3

BIN := .venv/bin
export USER_PATH := $(PATH)
export PATH := $(CURDIR)/$(BIN):$(PATH)
export npm_config_update_notifier := false
VERSION := $(shell sed -n 's/^__version__ = "\(.*\)"/\1/p' mycelium/__init__.py)
EXTENSION := extensions/pi-mycelium
LOCK := requirements-dev.txt

VENV := .venv/.ready
NODE_MODULES := $(EXTENSION)/node_modules/.package-lock.json
WORK := dist/work
WHEEL := dist/python/mycelium-$(VERSION)-py3-none-any.whl
SDIST := dist/python/mycelium-$(VERSION).tar.gz
NPM_PACKAGE := dist/npm/pi-mycelium-$(VERSION).tgz
FOLDER := dist/folder/mycelium/mycelium
FLOOR := dist/floor/floor/floor

# Folders count too, so that deleting a file is a change.
under = $(shell find $(1) -name __pycache__ -prune -o -print 2>/dev/null)
SOURCES := $(call under,mycelium $(addprefix $(EXTENSION)/,package.json schema skills src))
INSTALL := $(BIN)/uv pip install --quiet --python .venv --constraints $(LOCK)
FREEZE := build/require.sh strip:binutils objdump:binutils && \
	$(BIN)/pyinstaller --log-level ERROR --noconfirm --distpath $(WORK)/frozen

.DELETE_ON_ERROR:
.PHONY: dist binary folder floor tools setup lock demo install
.PHONY: lint lint-shell programs test test-extension test-slow bench clean

dist: binary $(WHEEL) $(SDIST) $(NPM_PACKAGE)
binary: dist/mycelium
folder: $(FOLDER)
floor: $(FLOOR)
tools: dist/tools/go-mycelium
setup: $(VENV) $(NODE_MODULES)

# What the build needs

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint $(LOCK) uv

$(VENV): pyproject.toml $(LOCK) | $(BIN)/uv
	$(INSTALL) --editable . --group dev
	touch $@

$(NODE_MODULES): $(EXTENSION)/package-lock.json | $(VENV)
	cd $(EXTENSION) && npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	touch $@

lock: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --output-file $(LOCK) pyproject.toml $(ARGS)

# The program

$(WHEEL): $(SOURCES) pyproject.toml README.md | $(VENV)
	rm -rf $(@D)
	$(BIN)/hatchling build --target wheel --directory $(@D)

$(SDIST): $(WHEEL)
	$(BIN)/hatchling build --target sdist --directory $(@D)

$(WORK)/imports.txt: $(WHEEL) build/outside_imports.py $(wildcard build/frozen/*.py)
	@$(BIN)/python build/outside_imports.py $@

$(WORK)/mycelium.frozen: $(WORK)/imports.txt build/frozen.spec build/frozen/entry.py $(LOCK)
	$(FREEZE) --workpath $(WORK)/mycelium build/frozen.spec -- mycelium frozen/entry.py $<
	touch $@

$(FOLDER): $(WORK)/mycelium.frozen $(WHEEL) $(addprefix build/,assemble.py quick_imports.py frozen/old_builds.py NOTICE)
	$(BIN)/python build/assemble.py $(WORK)/frozen/mycelium $(@D) $(WHEEL)

dist/mycelium: $(FOLDER) build/launcher.sh build/single_file.py
	$(BIN)/python build/single_file.py $(<D) $@

$(NPM_PACKAGE): $(FOLDER) $(NODE_MODULES) build/npm_packages.py $(call under,$(EXTENSION)/examples $(EXTENSION)/README.md)
	$(BIN)/python build/npm_packages.py $(<D) $(@D)

demo: dist/mycelium
	@build/demo.sh $<

install: dist/mycelium
	@build/install.sh $< "$$USER_PATH" "$$PREFIX"

# What it is compared with

$(FLOOR): build/frozen.spec build/frozen/floor.py build/assemble.py $(LOCK) | $(VENV)
	$(FREEZE) --workpath $(WORK)/floor build/frozen.spec -- floor frozen/floor.py
	$(BIN)/python build/assemble.py $(WORK)/frozen/floor $(@D)

dist/tools/go-mycelium: | $(VENV)
	build/fetch-go-oracle.sh $@

# Checks

lint: $(VENV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-shell: dist/tools/linters/bin/actionlint
	$(<D)/actionlint -shellcheck $(<D)/shellcheck .github/workflows/*.yml
	$(<D)/shellcheck build/*.sh .ci/run

dist/tools/linters/bin/actionlint:
	micromamba create --quiet --yes --prefix "$(CURDIR)/dist/tools/linters" --channel conda-forge actionlint shellcheck

programs:
	@build/require.sh git strace tmux rg:ripgrep chromium

test-extension: $(NODE_MODULES) $(FOLDER)
	cd $(EXTENSION) && npm run --silent check && npm test

test: programs lint dist tools test-extension
	$(BIN)/pytest --numprocesses auto $(ARGS)

test-slow: programs dist tools
	@build/require.sh zsh fish
	$(INSTALL) --editable '.[semantic]'
	$(BIN)/pytest --numprocesses auto -m slow $(ARGS)

bench: programs dist floor tools
	$(BIN)/python -m tests.benchmarks $(ARGS)

clean:
	rm -rf dist
