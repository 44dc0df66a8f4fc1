# `make` builds pcadec. For a program that runs on other processors too: make CFLAGS=-O3
CFLAGS ?= -O3 -march=native
WARNINGS = -std=c99 -Wall -Wextra -pedantic
DICTIONARY ?= $(abspath ../imgpca/codec/blocks/data/dictionary1.npz)
LIBRARY = $(filter-out pcadec.c wasm.c,$(wildcard *.c))
PROGRAM ?= pcadec

$(PROGRAM): pcadec.c $(LIBRARY) $(wildcard *.h)
	$(CC) $(WARNINGS) $(CFLAGS) -DPCA_DICTIONARY='"$(DICTIONARY)"' -o $@ pcadec.c $(LIBRARY) -lm

# The module that browsers run. It is committed, and this rebuilds it: pip install ".[wasm]"
MODULE ?= ../imgpca/web/viewer/static/imgpca.wasm
ZIG ?= python3 -m ziglang
wasm:
	$(ZIG) cc -target wasm32-wasi -mexec-model=reactor -O3 -msimd128 -s $(WARNINGS) -Werror \
		-ffp-contract=off -o $(MODULE) wasm.c $(sort $(LIBRARY))

clean:
	rm -f $(PROGRAM)

.PHONY: clean wasm
