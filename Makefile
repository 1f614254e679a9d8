# A thin front for CMake and scripts/. Each target first installs what it lacks.
CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/stackweave
PYTHON := $(CACHE)/venv/bin/python

PREFIX ?= /usr/local

.PHONY: all install wheel demo test lint format bench agreement fuzz foreign musl clean
.NOTPARALLEL:

all:
	@scripts/setup.sh build
	@test -f build/build.ninja || cmake -S . -B build -GNinja
	@cmake --build build

install: all
	@DESTDIR="$(DESTDIR)" cmake --install build --prefix "$(PREFIX)"

wheel:
	@scripts/setup.sh wheel
	@scripts/wheel.sh

demo: all
	@scripts/setup.sh demo
	build/stackweave record -o build/demo.html -- "$(PYTHON)" examples/job.py
	@echo "The page is $(CURDIR)/build/demo.html"
	@if [ -n "$$DISPLAY$$WAYLAND_DISPLAY" ] && command -v xdg-open >/dev/null; then \
		xdg-open build/demo.html >/dev/null 2>&1 & fi

test:
	@scripts/setup.sh test
	@scripts/test.sh $(ARGS)

lint:
	@scripts/setup.sh lint
	@scripts/lint.sh

format:
	@scripts/setup.sh lint
	@scripts/lint.sh --fix

bench: all
	@scripts/setup.sh bench
	@cmake --build build --target floor signal_floor bpf_floor layers
	@"$(PYTHON)" -m bench $(ARGS)

agreement: all
	@scripts/setup.sh agreement
	@"$(PYTHON)" -m bench.agreement $(ARGS)

fuzz: all
	@scripts/setup.sh fuzz
	@scripts/fuzz.sh $(ARGS)

foreign:
	@scripts/setup.sh foreign
	@scripts/foreign.sh $(ARGS)

musl: all
	@scripts/setup.sh tools
	@scripts/musl.sh $(ARGS)

clean:
	rm -rf build
