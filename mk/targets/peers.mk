# make bench-peers: mm.c beside libc, mimalloc, tcmalloc and jemalloc.

.PHONY: bench-peers
BENCHES += bench-peers

# Optimized as a submission is.
$(TARGET)/mm.o: EXTRA_FLAGS := -O2 -fno-strict-aliasing -DDRIVER

# The script asks for one at each alignment, in its own scratch folder.
peers-$(ALIGNMENT): $(TARGET)/bench/peers.o $(TARGET)/mm.o $(TARGET)/harness.a
	$(Q)$(TARGET_LINK) -ldl

bench-peers: test-programs
	@TOOLS="$$PWD/$(HOST)" $(ROOT)bench/peers.sh
