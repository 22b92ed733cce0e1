# make bench: every benchmark in turn. Each is also a target of its own, bench-NAME, which its .mk
# adds to BENCHES.

SCRIPTED_BENCHES := bench-commands bench-repeatability bench-ladder bench-allocators bench-advice
BENCHES += $(SCRIPTED_BENCHES) bench-loop
##make bench          every benchmark, on an idle machine

.PHONY: bench $(SCRIPTED_BENCHES) bench-loop

# One at a time, since each needs the machine to itself.
bench:
	@set -e; for name in $(BENCHES); do printf '\n## %s\n\n' $$name; $(MAKE) -s $$name; done

BENCH_TOOLS := $(HOST)/bench/stopwatch $(HOST)/bench/memory_load
$(BENCH_TOOLS): %: %.o $(HOST_LIBRARY)
	$(Q)$(HOST_LINK)

bench-allocators: SETTINGS = CC=$(call quote,$(CC)) EDITION=$(EDITION) ALIGNMENT=$(ALIGNMENT) BITS=$(BITS)

$(SCRIPTED_BENCHES): bench-%: $(BENCH_TOOLS) test-programs
	@TOOLS="$$PWD/$(HOST)" $(ROOT)bench/$*.sh $(SETTINGS)

$(TARGET)/bench/timed_loop: $(TARGET)/bench/timed_loop.o $(TARGET)/harness.a
	$(Q)$(TARGET_LINK)

bench-loop: $(TARGET)/bench/timed_loop all
	@$< $(ROOT)traces
