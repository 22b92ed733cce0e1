# make bench-mutants: how well the failures of mutated allocators are explained.

BENCHES += bench-mutants
.PHONY: bench-mutants

bench-mutants: all test-programs
	@TOOLS="$$PWD/$(HOST)" $(ROOT)bench/mutants.sh CC=$(call quote,$(CC)) EDITION=$(EDITION) ALIGNMENT=$(ALIGNMENT) BITS=$(BITS)
