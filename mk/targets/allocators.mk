# make bench-allocators: the table in docs/allocators.md.

.PHONY: bench-allocators
BENCHES += bench-allocators

bench-allocators: $(GENERATED_TRACES) $(HOST)/tests/programs/jsonget
	@$(ROOT)bench/allocators.sh $(abspath $(HOST)/tests/programs/jsonget) CC=$(call quote,$(CC)) \
	    EDITION=$(EDITION) ALIGNMENT=$(ALIGNMENT) BITS=$(BITS)
