# `make` builds pcadec. For a program that runs on other processors too: make CFLAGS=-O3
CFLAGS ?= -O3 -march=native
WARNINGS = -std=c99 -Wall -Wextra -pedantic
DICTIONARY ?= $(abspath ../imgpca/codec/blocks/data/dictionary1.npz)
LIBRARY = $(filter-out pcadec.c wasm.c,$(wildcard *.c))
PROGRAM ?= pcadec

$(PROGRAM): pcadec.c $(LIBRARY) $(wildcard *.h)
	$(CC) $(WARNINGS) $(CFLAGS) -DPCA_DICTIONARY='"$(DICTIONARY)"' -o $@ pcadec.c $(LIBRARY) -lm

clean:
	rm -f $(PROGRAM)

.PHONY: clean
